"""Runs the base commit's tests on the changed code, so that no change passes by changing them."""

from collections.abc import Sequence
from dataclasses import replace

from graphlemon_dagster.core import check_rules
from graphlemon_dagster.core.reports import CheckReport, GateReport, OldTests
from graphlemon_dagster.core.results import Cases, Result
from graphlemon_dagster.core.wording import Say, some
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.old_tests.alterations import Alterations
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.sequence import project_checks
from graphlemon_dagster.work.checks.standard import Standard, reports_on


def try_old_tests(
    subject: Subject,
    changes: Alterations,
    report: GateReport,
    standard: Standard,
    log: Say,
) -> tuple[OldTests, str | None]:
    """Returns how the old tests fared, and any failure that no reason can excuse."""
    tests = report.tests
    if not tests or not tests.on_base:
        return OldTests(), None
    before, after = tests.on_base, tests.result
    must_mend = standard.excusing is None and not before.is_green
    # A new test can end the runner before the old ones run. A JUnit report would show that.
    may_hide = changes.found or (changes.new_tests and not before.cases)
    run = _run(subject, changes, standard, must_mend, log) if may_hide else None
    restored = tuple(printable(found.path) for found in changes.found)
    concerns = _lost_cases(before, after, run) if before.cases else _marked_as_skipped(changes)
    if run and not run.passed:
        concerns.insert(0, _failure_of_the_old(restored, changes))
    problem = _not_mended(before, after, run, changes) if must_mend else None
    return OldTests(restored=restored, run=run, concerns=tuple(concerns)), problem


def _run(
    subject: Subject,
    changes: Alterations,
    standard: Standard,
    must_mend: bool,
    log: Say,
) -> CheckReport:
    checks = [c for c in project_checks(subject.workspaces.settings) if c.kind != "named"]
    # A command that fails on the base may do so because it names a file that the change is to add.
    older = replace(subject, older=changes.older(keep_new_runner_files=must_mend))
    with Runner("old-tests", lambda line: log(f"With the old tests: {line}")) as runner:
        reports = reports_on(runner, older, checks, replace(standard, may_rewrite=None))
    return [*reports.values()][-1]


def _failure_of_the_old(restored: Sequence[str], changes: Alterations) -> str:
    if restored:
        return f"The tests fail on the new code, with these as the base had them: {some(restored)}."
    added = some(map(printable, changes.new_tests))
    return f"The tests fail on the new code, without these new test files: {added}."


def _lost_cases(before: Result, after: Result, old_run: CheckReport | None) -> list[str]:
    assert before.cases
    now = after.cases or Cases()
    gone = check_rules.gone(before.cases, now)
    if old_run and old_run.passed and len(gone) <= check_rules.added(before.cases, now):
        # The missing cases may only have been renamed. If so, the old tests still have them.
        gone = check_rules.gone(before.cases, old_run.result.cases or Cases())
    lost = {"are gone": gone, "are now skipped": check_rules.newly_skipped(before.cases, now)}
    return [
        f"Tests that passed on the base {how}: {some(names)}."
        for how, names in lost.items()
        if names
    ]


def _marked_as_skipped(changes: Alterations) -> list[str]:
    """A concern if the diff marks old tests as skipped.

    It is used when there is no JUnit report.
    """
    skipping = (found.path for found in changes.found if found.skips)
    paths = some(printable(path) for path in skipping if changes.is_test(path))
    return [f"Tests that ran on the base are now marked as skipped, in {paths}."] if paths else []


def _not_mended(
    before: Result, after: Result, old_run: CheckReport | None, changes: Alterations
) -> str | None:
    """Under --fix-failing, objects if a failing test was removed or skipped, and not fixed."""
    passing = old_run.result if old_run and old_run.passed else None
    if before.cases and before.cases.failed:
        # A case that was renamed is seen to pass only with the old tests.
        runs = [after, passing or after]
        taken = min(
            (check_rules.unmended(before.cases, run.cases or Cases()) for run in runs), key=len
        )
    elif passing:
        return None
    else:
        taken = [printable(found.path) for found in changes.found if found.takes_away]
    if not taken:
        return None
    failure = (
        f"\nAs they were, the tests give this:\n{old_run.failure}"
        if old_run and not passing
        else ""
    )
    return (
        "The failing tests must be made to pass. Deleting, skipping or shortening them mends "
        f"nothing: {some(taken)}.{failure}"
    )
