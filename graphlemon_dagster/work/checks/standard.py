"""Judges checks' results on changed code against their results on the base."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from graphlemon_dagster.core.check_rules import objection, rewriting_objection
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.reports import CheckReport
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.checks.runner import Runner, Runs, Subject
from graphlemon_dagster.work.checks.sequence import Check


@dataclass(frozen=True)
class Standard:
    """What a result must meet."""

    # The base's test run, whose failing cases are excused. With None, nothing is excused.
    excusing: Result | None
    # The tracked files that a check may change. None if it may change any.
    may_rewrite: Collection[str] | None = None

    @staticmethod
    def of(task: Task, on_base: Mapping[Check, Result]) -> "Standard":
        tests = (result for check, result in on_base.items() if check.kind == "tests")
        rewritten = {path for result in on_base.values() for path in result.rewritten}
        return Standard(None if task.terms.fix_failing else next(tests, None), rewritten)

    def passes(self, check: Check, result: Result) -> bool:
        return self._objections(check, result) == []

    def report(self, check: Check, runs: Runs, key: str = "") -> CheckReport:
        result = runs.telling
        return CheckReport(
            name=check.name,
            key=key,
            node=NodeId(check.name) if check.kind == "script" else None,
            result=result,
            passed=runs.passed,
            flaky=runs.flaky,
            excused=result.cases.failed if result.cases and runs.passed else (),
            note="\n".join(filter(None, self._objections(check, result))) or None,
            may_show=check.tests_behaviour,
        )

    def _objections(self, check: Check, result: Result) -> list[str]:
        found = [objection(result, self.excusing if check.kind == "tests" else None)]
        if self.may_rewrite is not None:
            found.append(rewriting_objection(result, self.may_rewrite))
        return [text for text in found if text is not None]


def reports_on(
    runner: Runner,
    subject: Subject,
    checks: Sequence[Check],
    standard: Standard,
    failed_before: Collection[str] = (),
) -> dict[Check, CheckReport]:
    found = runner.decide(subject, checks, standard.passes, failed_before)
    keys = subject.keys(checks)
    return {check: standard.report(check, runs, keys[check]) for check, runs in found.items()}
