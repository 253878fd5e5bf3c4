"""Tries the proposed commands the way that a task would, and writes down those that work."""

import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from graphlemon_dagster.core.check_rules import objection
from graphlemon_dagster.core.errors import BadInput, Blocked
from graphlemon_dagster.core.reports import TEST_COMMAND, Baseline
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.operations.init.linters import PRE_COMMIT, repeated_by_pre_commit
from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.operations.init.proposal import Proposal
from graphlemon_dagster.operations.init.proposing import MANIFESTS, propose, report_of
from graphlemon_dagster.operations.init.writing import write_settings
from graphlemon_dagster.operations.packages import checkout_at, pin_with_package
from graphlemon_dagster.store.files import task_settings, written_keys
from graphlemon_dagster.store.home import SETTINGS_FILE, Home
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.git import require_git
from graphlemon_dagster.work.checks.base import measure_baseline
from graphlemon_dagster.work.checks.runner import Runner
from graphlemon_dagster.work.checks.sequence import project_checks
from graphlemon_dagster.work.workspace.clones import private_clone
from graphlemon_dagster.work.workspace.set_up import SANDBOX_HINT
from graphlemon_dagster.work.workspace.workspaces import Workspaces

Values = dict[str, Any]


@dataclass(frozen=True)
class InitResult:
    file: Path
    settings: Values
    # The proposed checks that fail today, which are written as comments.
    red_checks: dict[str, str]
    problem: str | None


@dataclass(frozen=True)
class _Trial:
    written: Values
    baseline: Baseline | None  # None if set-up failed
    problem: str | None  # with set-up or the tests


def init_repository(home: Home, repo: Path, given: dict[str, str], say: Say) -> InitResult:
    """Finds, tries and writes the commands.

    Values that the file has are kept, unless `given` replaces them.
    """
    require_git()
    checkout = _checkout(repo)
    clone = private_clone(home, checkout)
    files = ProjectFiles(checkout.folder, len(Path(checkout.package).parts))
    commit = pin_with_package(clone, "HEAD")
    settled = written_keys(home, checkout.folder) | given.keys()

    def attempt(written: Values) -> _Trial:
        settings = task_settings(home, checkout.folder, written)[0]
        for check in project_checks(settings):
            say(f"Trying {check.name}: {check.text}")
        owner = f"init-{secrets.token_hex(4)}"
        return _tried(Workspaces(home, clone, settings, owner, commit), written)

    set_ups, tests, checks = _choices(propose(files), given, settled, checkout.folder)
    trial = _best(attempt, set_ups, tests, checks)
    written, red, problem = _sorted_out(trial, files)
    write_settings(file := checkout.folder / SETTINGS_FILE, written, red)
    if trial.baseline and (ran := trial.baseline.tests) and not ran.is_green and not problem:
        say("Some tests fail today. With junit_report they are excused, by name.")
    return InitResult(file, written, red, problem)


def _checkout(repo: Path) -> Checkout:
    """A folder becomes a package if it has a manifest of its own, and no settings govern it yet."""
    checkout = checkout_at(repo)
    is_governed = (checkout.folder / SETTINGS_FILE).exists()
    is_package = not is_governed and ProjectFiles(repo).has(*MANIFESTS)
    return checkout.in_package(repo.resolve()) if is_package else checkout


def _choices(
    proposal: Proposal, given: dict[str, str], settled: Collection[str], root: Path
) -> tuple[list[Values], list[Values], Values]:
    """The settings to try for set-up, the tests and the checks.

    An empty command means that none is wanted.
    """
    if not (proposal.tests or "test_command" in settled):
        raise BadInput(
            f"Nothing in {root} says how its tests run. "
            "Give --test-command, and --setup-command if they need an install."
        )

    def options(key: str, proposed: Sequence[str]) -> list[Values]:
        commands = [given[key]] if key in given else [] if key in settled else proposed
        return [{key: text} if text or key in given else {} for text in commands] or [{}]

    tests = options("test_command", proposal.tests)
    for option in tests:
        if "junit_report" not in settled and (report := report_of(option.get("test_command", ""))):
            option["junit_report"] = report
    checks = {"checks": proposal.checks} if proposal.checks and "checks" not in settled else {}
    return options("setup_command", proposal.set_ups), tests, checks


def _best(
    attempt: Callable[[Values], _Trial], set_ups: list[Values], tests: list[Values], checks: Values
) -> _Trial:
    """The first set-up that works, with the first test command that does."""
    for set_up in set_ups:
        if (first := attempt(set_up | tests[0] | checks)).baseline:
            trials = chain([first], (attempt(set_up | other | checks) for other in tests[1:]))
            return next((trial for trial in trials if not trial.problem), first)
    return first


def _tried(workspaces: Workspaces, written: Values) -> _Trial:
    try:
        with Runner("trial", purpose="baseline") as runner:
            baseline = measure_baseline(runner, workspaces)
    except Blocked as error:
        return _Trial(written, None, str(error))
    problem, report = None, workspaces.settings.junit_report
    if (tests := baseline.tests) and (cause := objection(tests, tests)) is not None:
        problem = f"test_command {tests.ending} on HEAD. {cause}\n{tests.tail}"
        problem += f"\n{SANDBOX_HINT}"
    elif tests and report and not tests.cases:
        problem = f"test_command wrote no JUnit report at {report}."
    return _Trial(written, baseline, problem)


def _sorted_out(trial: _Trial, files: ProjectFiles) -> tuple[Values, dict[str, str], str | None]:
    """The settings to write, the proposed checks that fail, and any problem to be fixed."""
    written = {key: value for key, value in trial.written.items() if key != "checks"}
    if not trial.baseline:
        return written, {}, trial.problem
    proposed, results = trial.written.get("checks", {}), trial.baseline.results
    failing = [n for n, result in results.items() if n != TEST_COMMAND and not result.ok]
    repeated = repeated_by_pre_commit(files, proposed) if PRE_COMMIT not in failing else ()
    kept = {name: command for name, command in proposed.items() if name not in repeated}
    red = {name: command for name, command in kept.items() if name in failing}
    green = {name: command for name, command in kept.items() if name not in failing}
    problems = (
        f"The check `{name}` {results[name].ending} on HEAD:\n{results[name].tail}"
        for name in failing
        if name not in proposed
    )
    return (
        written | ({"checks": green} if green else {}),
        red,
        trial.problem or next(problems, None),
    )
