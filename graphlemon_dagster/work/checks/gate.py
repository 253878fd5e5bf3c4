"""The gate: all that a commit must pass to be delivered."""

from collections.abc import Mapping, Sequence

from graphlemon_dagster.core.graph import ACCEPTANCE
from graphlemon_dagster.core.reports import CheckReport, GateReport
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.checks.base import Base, require_named_checks_pass
from graphlemon_dagster.work.checks.faults.planting import plant_faults
from graphlemon_dagster.work.checks.old_tests.alterations import Alterations
from graphlemon_dagster.work.checks.old_tests.trial import try_old_tests
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.sequence import Check, all_checks
from graphlemon_dagster.work.checks.standard import Standard, reports_on
from graphlemon_dagster.work.workspace.copied_secrets import leak_in
from graphlemon_dagster.work.workspace.workspaces import Workspaces


def run_gate(store: Store, workspaces: Workspaces, task: Task, commit: str, log: Say) -> GateReport:
    checks = all_checks(store, task, task.settings)
    changes = Alterations(workspaces.clone, task.base, commit, task.settings.test_command)
    report = GateReport(
        commit=commit,
        problem=_obstacle(workspaces, commit, checks),
        altered_tests=changes.described(),
        behaviour_preserving=task.preserves_behaviour,
    )
    if report.problem:
        return report
    base, subject = Base(store, workspaces, task), Subject(workspaces, commit)
    on_base = base.results([check for check in checks if check.is_the_projects])
    require_named_checks_pass(on_base)
    first = Base.first(store, workspaces, task)
    on_base |= first.results([check for check in checks if check.kind == "own"])
    standard = Standard.of(task, on_base)
    with Runner("gate", log) as runner:
        found = reports_on(runner, subject, checks, standard, _failed_before(store, task, commit))
        # The remaining steps cost more runs, so they are skipped once the gate has failed.
        report = _with_bases(report, found, on_base, on_first=on_base)
        if report.failures:
            return report
        report = _with_bases(report, found, on_base, first.results(checks))
        if report.hides_change:
            return report
        old_tests, problem = try_old_tests(subject, changes, report, standard, log)
        faults = None if problem else plant_faults(runner, subject, found, changes)
        return report.model_copy(
            update={"old_tests": old_tests, "problem": problem, "faults": faults}
        )


def _obstacle(workspaces: Workspaces, commit: str, checks: Sequence[Check]) -> str | None:
    if commit == workspaces.base:
        return "The diff is empty: no file was changed."
    if not any(check.tests_behaviour for check in checks):
        return "There is no check to run: no test command, no `--check` and no script."
    return leak_in(workspaces.clone, commit, workspaces.secrets)


def _failed_before(store: Store, task: Task, commit: str) -> set[str]:
    """The checks that failed on this commit in an earlier gate. A flaky one gets no fresh start."""
    outputs = (attempt.output for attempt in task.attempts.get(ACCEPTANCE, ()))
    texts = (store.text(output.content) for output in outputs if output and output.commit == commit)
    earlier = (check for text in texts for check in GateReport.model_validate_json(text).checks)
    return {check.key for check in earlier if check.flaky or not check.passed}


def _with_bases(
    report: GateReport,
    found: Mapping[Check, CheckReport],
    on_base: Mapping[Check, Result],
    on_first: Mapping[Check, Result],
) -> GateReport:
    """Adds each check's result on the base. The task's own checks run only on its first base."""

    def results(check: Check) -> dict[str, Result | None]:
        first = on_first.get(check)
        now = on_base.get(check, first)
        return {"on_base": now, "on_first_base": None if first == now else first}

    checks = [seen.model_copy(update=results(check)) for check, seen in found.items()]
    return report.model_copy(update={"checks": tuple(checks)})
