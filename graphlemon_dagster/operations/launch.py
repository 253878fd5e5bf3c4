"""Turns a request into a task's first event, or refuses it before anything is spent."""

import secrets
from typing import Any

from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.claude.proof import require_proof
from graphlemon_dagster.agent.claude.provider import users_provider
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.agent.skills import Skills
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import STAGES, Stage
from graphlemon_dagster.core.names import TaskId, task_id
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.shape import CURRENT_SHAPE
from graphlemon_dagster.core.stock_plans import stock_plans
from graphlemon_dagster.core.wording import Say, headline, without_issue_header
from graphlemon_dagster.operations.launch_notices import launch_notices
from graphlemon_dagster.operations.options import Launch
from graphlemon_dagster.operations.packages import checkout_at, pin_with_package
from graphlemon_dagster.operations.plan_file import read_plans
from graphlemon_dagster.operations.terms import first_terms
from graphlemon_dagster.operations.texts import MOST_TEXT_BYTES, usable_text
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.git import require_git
from graphlemon_dagster.vcs.remotes import push_remote, remote_head
from graphlemon_dagster.work.branch.pushing import require_remote
from graphlemon_dagster.work.nodes.plan import vocabulary
from graphlemon_dagster.work.workspace.clones import private_clone
from graphlemon_dagster.work.workspace.copied_secrets import require_searchable


def prepare(store: Store, request: Launch, say: Say, **overrides: Any) -> ev.TaskLaunched:
    """Checks the request, and returns the launch event.

    The caller appends it, and so can lock the task first.
    """
    goal = _goal(request)
    require_git()
    claude_binary()
    checkout, registry = checkout_at(request.repo), RoleRegistry(store.home)
    terms, notices = first_terms(store.home, checkout.folder, request, overrides)
    clone = private_clone(store.home, checkout)
    commit, base_branch, after = _base(store, clone, request)
    library = registry.library(clone, commit)
    words = vocabulary(registry, library.skills, terms.settings)
    plans = _plans(words, terms, request)
    _check_set_up(registry, checkout, terms)
    _check_skills(registry, library.skills, plans)
    users_provider()
    if terms.settings.sandbox.mode == "required":
        require_proof(store.home)
    launched = ev.TaskLaunched(
        task=new_task_id(store, without_issue_header(goal)),
        title=headline(without_issue_header(goal)),
        goal=store.put(goal)[0],
        checkout=str(checkout.root),
        project=str(checkout.git_folder),
        package=checkout.package,
        base_commit=commit,
        base_branch=base_branch,
        terms=terms,
        plans=plans,
        shape=CURRENT_SHAPE.model_copy(update={"stock_plans": stock_plans(words)}),
        after=after,
        branch=None if request.branch is None else _new_branch(checkout, request.branch),
        pull_request="draft" if request.draft else "ready" if request.pr else None,
    )
    if launched.pull_request:
        require_remote(clone, launched.branch or launched.task)
    for line in (*launch_notices(registry, library, checkout, launched), *notices):
        say(line)
    return launched


def new_task_id(store: Store, goal: str) -> TaskId:
    while store.journal(chosen := task_id(goal, secrets.token_hex(3))).read().seq:
        pass
    return chosen


def _base(store: Store, clone: Clone, request: Launch) -> tuple[str, str | None, TaskId | None]:
    """The commit, the branch that the work is for, and the task to wait for."""
    base = usable_text(request.base, "The base")
    if request.after is None:
        return pin_with_package(clone, base), clone.checkout.branch_of(base), None
    earlier = store.find(request.after).read()
    if base != Launch.base:
        raise BadInput("Give `--base` or `--after`, not both.")
    if earlier.launch.project != str(clone.checkout.git_folder):
        raise BadInput(f"{earlier.id} is a task of another repository, {earlier.launch.checkout}.")
    return earlier.base, earlier.base_branch, earlier.id


def _new_branch(checkout: Checkout, given: str) -> str:
    name = usable_text(given, "The branch", 200)
    is_a_name = checkout.git.maybe("check-ref-format", f"refs/heads/{name}") is not None
    if not is_a_name or name.startswith("-") or name in ("HEAD", "@"):
        raise BadInput(f"{name!r} cannot be a branch's name.")
    # Git cannot have both a branch and one below its name.
    listed = checkout.git("for-each-ref", "--format=%(refname:lstrip=2)/", "refs/heads").split()
    if taken := [b for b in listed if b.startswith(f"{name}/") or f"{name}/".startswith(b)]:
        raise BadInput(f"The branch {taken[0][:-1]} exists already. Choose another name.")
    remote = push_remote(checkout, name)
    if remote and remote_head(checkout.git, remote, name):
        raise BadInput(f"The branch {name} exists already, on {remote}. Choose another name.")
    return name


def _plans(words: Vocabulary, terms: ev.Terms, request: Launch) -> dict[Stage, Plan]:
    plans = read_plans(request.plan, words) if request.plan else {}
    replaced: list[tuple[Stage, str, object]] = [
        ("planner", "--quick", request.quick),
        ("validator", "--check", terms.check),
    ]
    for stage, flag, given in replaced:
        if given and plans.setdefault(stage, Plan()).nodes:
            raise BadInput(f"`{flag}` replaces the {stage} stage, but {request.plan} gives one.")
    has_scripts = any(stage not in plans or plans[stage].nodes for stage, _, _ in replaced)
    if not (has_scripts or terms.check or terms.settings.test_command):
        raise BadInput("Nothing would check the work. Give `--check` or `--test-command`.")
    return plans


def _check_set_up(registry: RoleRegistry, checkout: Checkout, terms: ev.Terms) -> None:
    settings = terms.settings
    if terms.fix_failing and not settings.test_command:
        raise BadInput("`--fix-failing` needs a test command.")
    known = [*registry.roles, "judge", "juror"]
    for table, by_role in (("models", settings.models), ("effort", settings.effort)):
        if unknown := by_role.keys() - known:
            raise BadInput(f"{table}.{min(unknown)}: unknown key; choose from {', '.join(known)}.")
    for key in settings.loop_limits.by_key:
        if key.partition(":")[0] not in registry.roles:
            raise BadInput(f'loop_limits."{key}": it must start with a role, as in "coder:*".')
    require_searchable(checkout, settings.copy_files)


def _check_skills(registry: RoleRegistry, skills: Skills, plans: dict[Stage, Plan]) -> None:
    """Checks the Skills that the task is sure to use. Any other is checked when a call needs it."""
    planned = (node.role for plan in plans.values() for node in plan.nodes)
    of_the_engine = (part.role for part in CURRENT_SHAPE.parts.values())
    for name in filter(None, dict.fromkeys((*STAGES, *of_the_engine, *planned))):
        role = registry.role(name).file
        for skill in (*role.skills, role.default_skill):
            if skill not in skills.broken and skill not in skills.texts:
                raise BadInput(f"The role {name} names an unknown Skill: {skill}.")
            skills.text(skill)


def _goal(request: Launch) -> str:
    if request.goal_file and request.goal:
        raise BadInput("Give a goal or a goal file, not both.")
    text = read_text(request.goal_file, MOST_TEXT_BYTES) if request.goal_file else request.goal
    return usable_text(text or "", "The goal")
