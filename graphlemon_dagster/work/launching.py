"""Turns a request into a task's first event, or refuses it before anything is spent."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphlemon_dagster.agent.credentials import claude_binary
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import Stage
from graphlemon_dagster.core.names import TaskId, headline, task_id
from graphlemon_dagster.sandbox.jail import require_sandbox
from graphlemon_dagster.store.files import read_text, task_settings
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.git import require_git
from graphlemon_dagster.work.bench import private_clone
from graphlemon_dagster.work.plan_file import read_plans
from graphlemon_dagster.work.planning import vocabulary
from graphlemon_dagster.work.team import Team
from graphlemon_dagster.work.texts import MOST_TEXT_BYTES, usable_text

Say = Callable[[str], None]


@dataclass(frozen=True)
class Launch:
    goal: str
    repo: Path
    base: str = "HEAD"
    # Settings that outrank the files, and loop limits that do. None is a flag that was not given.
    flags: dict[str, Any] = field(default_factory=dict)
    limits: dict[str, Any] = field(default_factory=dict)
    quick: bool = False
    check: str | None = None
    behaviour_preserving: bool = False
    fix_failing: bool = False
    plan: Path | None = None


def prepare(store: Store, request: Launch, say: Say) -> ev.TaskLaunched:
    """The task does not exist until the caller appends this, so it can lock the task first."""
    goal = usable_text(request.goal, "The goal")
    require_git()
    claude_binary()
    checkout, team = Checkout.containing(request.repo), Team(store.home)
    terms, notices = _terms(store, checkout, request)
    plans = _plans(team, terms, request)
    _check_set_up(team, checkout, terms)
    base = usable_text(request.base, "The base")
    commit = private_clone(store.home, checkout).pin(base)
    launched = ev.TaskLaunched(
        task=new_task_id(store, goal),
        title=headline(goal),
        goal=store.put(goal)[0],
        checkout=str(checkout.root),
        project=str(checkout.git_folder),
        base_commit=commit,
        base_branch=checkout.branch_of(base),
        terms=terms,
        plans=plans,
    )
    for line in (*_announcement(launched, checkout), *notices, *_set_aside(team, launched)):
        say(line)
    return launched


def goal_from(text: str | None, file: Path | None) -> str:
    if file and text:
        raise BadInput("Give a goal or a goal file, not both.")
    return read_text(file, MOST_TEXT_BYTES) if file else text or ""


def new_task_id(store: Store, goal: str) -> TaskId:
    while store.journal(chosen := task_id(goal, secrets.token_hex(3))).read().seq:
        pass
    return chosen


def _terms(store: Store, checkout: Checkout, request: Launch) -> tuple[ev.Terms, list[str]]:
    flags = {name: value for name, value in request.flags.items() if value is not None}
    settings, notices = task_settings(store.home, checkout.root, flags, request.limits)
    terms = ev.Terms(
        settings=settings,
        flags=tuple(flags),
        check=None if request.check is None else usable_text(request.check, "The check", 100_000),
        behaviour_preserving=request.behaviour_preserving,
        fix_failing=request.fix_failing,
    )
    if settings.sandbox.mode == "off":
        notices.append("The sandbox is off: agents and checks can do whatever you can.")
    return terms, notices


def _plans(team: Team, terms: ev.Terms, request: Launch) -> dict[Stage, Plan]:
    words = vocabulary(team, terms.settings)
    plans = read_plans(request.plan, words) if request.plan else {}
    replaced: list[tuple[Stage, str, object]] = [
        ("planner", "--quick", request.quick),
        ("validator", "--check", terms.check),
    ]
    for stage, flag, given in replaced:
        if given and plans.setdefault(stage, Plan()).nodes:
            raise BadInput(f"{flag} replaces the {stage} stage, but {request.plan} gives one.")
    has_scripts = any(stage not in plans or plans[stage].nodes for stage, _, _ in replaced)
    if not (has_scripts or terms.check or terms.settings.test_command):
        raise BadInput("Nothing would check the work. Give --check or --test-command.")
    return plans


def _check_set_up(team: Team, checkout: Checkout, terms: ev.Terms) -> None:
    settings = terms.settings
    if terms.fix_failing and not settings.test_command:
        raise BadInput("--fix-failing needs a test command.")
    if unknown := settings.models.keys() - {*team.roles, "judge", "juror"}:
        known = ", ".join([*team.roles, "judge", "juror"])
        raise BadInput(f"models.{min(unknown)}: unknown key; choose from {known}.")
    for key in settings.loop_limits.by_key:
        if key.partition(":")[0] not in team.roles:
            raise BadInput(f'loop_limits."{key}": it must start with a role, as in "coder:*".')
    if settings.sandbox.mode == "required":
        require_sandbox()
    checkout.files_matching(settings.copy_files)


def _announcement(launched: ev.TaskLaunched, checkout: Checkout) -> list[str]:
    settings = launched.terms.settings
    base = " ".join(filter(None, [launched.base_branch, launched.base_commit[:12]]))
    lines = [
        f"Task {launched.task}, on {base}, with a budget of ${settings.budget_usd:g}.",
    ]
    if checkout.has_uncommitted_changes():
        lines.append("Your uncommitted changes are left out, and left alone.")
    if not settings.test_command:
        lines.append("There is no test command, so no existing test runs. See `graphlemon init`.")
    return lines


def _set_aside(team: Team, launched: ev.TaskLaunched) -> list[str]:
    library = team.library(launched.project)
    adopted = library.adopted()
    return [
        f"The repair {repair.id} of {name} no longer fits that Skill, and is set aside."
        for name in library.installed
        for repair in library.skill(name, adopted).set_aside
    ]
