"""The one runner of checks, for the baseline, the gate, `tests_pass`, `init` and the sweep."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, Self

from graphlemon_dagster.core.check_rules import outcome_of
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.work.checks.execution import execute
from graphlemon_dagster.work.checks.sequence import Check
from graphlemon_dagster.work.workspace.downloads import Purpose
from graphlemon_dagster.work.workspace.workspace import Workspace
from graphlemon_dagster.work.workspace.workspaces import Workspaces

Passes = Callable[[Check, Result], bool]


class OlderFiles(NamedTuple):
    """Files to take from another tree, in place of the commit's."""

    tree: str
    # These are restored only after set-up, which needs the new ones to install the change's
    # dependencies.
    after_set_up: tuple[str, ...]
    # Set-up may compile or copy these, so they are put in place before it too.
    before_set_up: tuple[str, ...]


@dataclass(frozen=True)
class Subject:
    """What checks run on: a commit, perhaps with older files in place of some."""

    workspaces: Workspaces
    commit: str
    older: OlderFiles | None = None

    def key(self, checks: Sequence[Check]) -> str:
        """A digest of all that the last check's result depends on, the others included."""
        return digest(self.workspaces.conditions, self.commit, self.older, [c.key for c in checks])

    def keys(self, checks: Sequence[Check]) -> dict[Check, str]:
        """Each check's key.

        Only the project's checks leave files, and so affect those after them.
        """
        project = [check for check in checks if check.is_the_projects]
        return {check: self.key([*project[:n], check]) for n, check in enumerate(checks)}


@dataclass(frozen=True)
class Runs:
    """One check's results, each on a clean tree, and whether each passed."""

    results: tuple[Result, ...] = ()
    passes: tuple[bool, ...] = ()

    @property
    def passed(self) -> bool:
        return outcome_of(self.passes) == "passed"

    @property
    def flaky(self) -> bool:
        return self.passed and not all(self.passes)

    @property
    def telling(self) -> Result:
        """The last result that agrees with the outcome."""
        judged = zip(reversed(self.results), reversed(self.passes), strict=False)
        return next((result for result, ok in judged if ok == self.passed), self.results[-1])


class Runner:
    """Runs checks.

    It remembers results, and keeps its last workspace open for a task's own checks.
    """

    def __init__(self, name: str, log: Say = lambda _: None, purpose: Purpose = "checks") -> None:
        self._name, self._log, self._purpose = name, log, purpose
        self._known: dict[tuple[str, int], Result] = {}
        self._open: tuple[str, Workspace] | None = None
        # The number of the run that the open workspace belongs to.
        self._number = 0
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._open = None
        self._stack.close()

    def decide(
        self,
        subject: Subject,
        checks: Sequence[Check],
        passes: Passes,
        failed_before: Collection[str] = (),
    ) -> dict[Check, Runs]:
        """Runs the checks, and again on clean trees for as long as any is undecided.

        `failed_before` holds the keys of checks that have failed on this commit already. If set-up
        fails, the checks that it kept from running are left out.
        """
        found = {
            check: Runs(passes=(False,) * (key in failed_before))
            for check, key in subject.keys(checks).items()
        }
        wanted, number = list(checks), 0
        while wanted:
            again = [check for check in checks if check.is_the_projects or check in wanted]
            for check, result in self.run(subject, again, number).items():
                runs = found[check]
                found[check] = Runs((*runs.results, result), (*runs.passes, passes(check, result)))
            if _set_up_has_failed(found):
                break
            wanted = [check for check in checks if outcome_of(found[check].passes) == "undecided"]
            number += 1
        return {check: runs for check, runs in found.items() if runs.results}

    def run(
        self, subject: Subject, checks: Sequence[Check], number: int = 0
    ) -> dict[Check, Result]:
        """One run of each check. Runs with different numbers never share a workspace."""
        project = [check for check in checks if check.is_the_projects]
        keys = {check: (key, number) for check, key in subject.keys(checks).items()}
        set_up = [check for check in project if check.kind == "set_up"]

        def is_set_up() -> bool:
            return all(self._known[keys[c]].ok for c in set_up if keys[c] in self._known)

        if number and not self._known.keys() >= {*keys.values()}:
            # A repeated run gets a new workspace, in which no other task's check has run.
            self.close()
        for check in checks:
            if keys[check] not in self._known and is_set_up():
                workspace = self.workspace(subject, project, number)
                if not check.is_the_projects and is_set_up():
                    self._known[keys[check]] = self._execute(workspace, check)
        return {check: self._known[keys[check]] for check in (checks if is_set_up() else set_up)}

    def workspace(
        self, subject: Subject, project: Sequence[Check], number: int | None = None
    ) -> Workspace:
        """A workspace in which the project's checks have run.

        With no `number`, that of any run will do.
        """
        state = subject.key(project)
        if not self._open or self._open[0] != state or number not in (None, self._number):
            self.close()
            opening = subject.workspaces.open(self._name, subject.commit, self._purpose)
            self._open, self._number = (state, self._stack.enter_context(opening)), number or 0
            self._run_project_checks(self._open[1], subject, project)
        return self._open[1]

    def _run_project_checks(
        self, workspace: Workspace, subject: Subject, project: Sequence[Check]
    ) -> None:
        for index, check in enumerate(project):
            if older := subject.older:
                paths = older.before_set_up if check.kind == "set_up" else older.after_set_up
                workspace.worktree.restore(older.tree, paths)
            result = self._execute(workspace, check)
            self._known[subject.key(project[: index + 1]), self._number] = result
            if check.kind == "set_up" and not result.ok:
                return

    def _execute(self, workspace: Workspace, check: Check) -> Result:
        result = execute(workspace, check)
        self._log(f"Check `{check.name}` {result.ending}.")
        return result


def _set_up_has_failed(found: Mapping[Check, Runs]) -> bool:
    return any(
        c.kind == "set_up" and outcome_of(runs.passes) == "failed" for c, runs in found.items()
    )
