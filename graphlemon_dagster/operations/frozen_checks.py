"""Runs a finished task's checks, as they were at its delivery, on any later commit."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphlemon_dagster.core.check_rules import with_renames
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.reports import CheckReport
from graphlemon_dagster.core.results import Cases, Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.sequence import Check, all_checks
from graphlemon_dagster.work.checks.standard import Standard
from graphlemon_dagster.work.outputs import gate_report
from graphlemon_dagster.work.workspace.set_up import describe_set_up
from graphlemon_dagster.work.workspace.workspaces import Workspaces

# By name, each check that fails, or each test case of it where those are known.
Failures = dict[str, tuple[Check, CheckReport]]


class _CannotSetUp(Blocked):
    pass


@dataclass(frozen=True)
class FrozenChecks:
    store: Store
    runner: Runner
    workspaces: Workspaces
    task: Task

    @property
    def judged(self) -> list[Check]:
        """The checks whose failure is a regression. A linter's is not."""
        return [check for check in self._sequence if check.tests_behaviour]

    @property
    def showing_the_change(self) -> list[Check]:
        """The checks that failed on the task's base, and passed in its gate."""
        reports = gate_report(self.store, self.task).checks
        names = {report.name for report in reports if report.shows_change}
        return [check for check in self.judged if check.name in names]

    def failures(self, commit: str, checks: Sequence[Check]) -> Failures:
        """The failures of these checks on the commit.

        The project's other checks run too, as in the gate, but are not judged.
        """

        def passes(check: Check, result: Result) -> bool:
            is_judged = check in checks or check.kind == "set_up"
            return not is_judged or self._standard(result).passes(check, result)

        subject, failures = Subject(self.workspaces, commit), Failures()
        for check, runs in self.runner.decide(subject, self._ending_with(checks), passes).items():
            if runs.passed:
                continue
            if check.kind == "set_up":
                raise _CannotSetUp(f"On {commit[:12]}: {describe_set_up(runs.telling)}")
            standard = self._standard(runs.telling)
            names = _failed_names(check, runs.telling, standard.excusing)
            failures |= dict.fromkeys(names, (check, standard.report(check, runs)))
        return failures

    def is_free_of(self, commit: str, failures: Failures, names: Collection[str]) -> bool | None:
        """Whether none of the named failures occurs there. None if the commit cannot be tested."""
        checks = [*{failures[name][0] for name in names}]
        try:
            found = self.failures(commit, checks)
        except _CannotSetUp:
            return None
        # A check that fails as a whole may hide any of its cases.
        return found.keys().isdisjoint([*names, *(check.name for check in checks)])

    def all_pass(self, commit: str, checks: Sequence[Check]) -> bool:
        results = self.runner.run(Subject(self.workspaces, commit), self._ending_with(checks))
        return all(
            check in results and self._standard(results[check]).passes(check, results[check])
            for check in checks
        )

    def _standard(self, result: Result) -> Standard:
        """What a result must meet.

        The base is measured only if there is a failing case that it might excuse.
        """
        if self.task.terms.fix_failing or not (result.cases and result.cases.failed):
            return Standard(excusing=None)
        on_base = Base(self.store, self.workspaces, self.task).baseline().tests
        return Standard(on_base and with_renames(on_base, result.cases, self._delivered_cases))

    def _ending_with(self, checks: Sequence[Check]) -> list[Check]:
        return [check for check in self._sequence if check.is_the_projects or check in checks]

    @cached_property
    def _sequence(self) -> list[Check]:
        return all_checks(self.store, self.task, self.workspaces.settings)

    @cached_property
    def _delivered_cases(self) -> Cases:
        tests = gate_report(self.store, self.task).tests
        return (tests and tests.result.cases) or Cases()


def _failed_names(check: Check, result: Result, excusing: Result | None) -> list[str]:
    failed, excused = (Counter(r.cases.failed if r and r.cases else ()) for r in (result, excusing))
    return [f"{check.name}: {case}" for case in failed - excused] or [check.name]
