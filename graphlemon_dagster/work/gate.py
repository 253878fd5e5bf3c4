"""The `acceptance` node: runs every check on the integrated commit. A pass is an exit code."""

from collections.abc import Sequence

from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.reports import CheckReport, GateReport
from graphlemon_dagster.vcs.altered_tests import altered_tests
from graphlemon_dagster.work.checks import Check, Tests, frozen_checks, on_base, run_check
from graphlemon_dagster.work.inputs import baseline_of
from graphlemon_dagster.work.installing import describe_set_up
from graphlemon_dagster.work.products import Product
from graphlemon_dagster.work.workshop import Workshop


def run_gate(shop: Workshop, node: Node) -> Product:
    task = shop.task
    base, commit = task.launch.base_commit, task.output(INTEGRATE).commit
    assert commit
    outcome = _run_checks(shop, commit)
    report = GateReport(
        commit=commit,
        problem=outcome if isinstance(outcome, str) else None,
        checks=() if isinstance(outcome, str) else tuple(outcome),
        altered_tests=altered_tests(shop.site.clone, base, commit),
        behaviour_preserving=task.preserves_behaviour,
    )
    passed = sum(check.passed for check in report.checks)
    return Product(
        report.model_dump_json(),
        summary=report.problem or f"{passed} of {len(report.checks)} checks pass",
        parent=commit,
        commit=commit,
        failing=bool(report.failures),
        essence=digest(report.essence, node.facts),
    )


def _run_checks(shop: Workshop, commit: str) -> list[CheckReport] | str:
    """A report for each check, or why none could run."""
    task = shop.task
    checks = frozen_checks(shop.store, task, bool(task.settings.test_command))
    if commit == task.launch.base_commit:
        return "The diff is empty: no file was changed."
    if not checks:
        return "There is no check to run: no test command, no --check and no script."
    with shop.site.bench("gate", commit) as bench:
        if not (set_up := bench.set_up()).ok:
            return f"Set-up fails on the changed code. {describe_set_up(set_up)}"
        reports = []
        for check in checks:
            reports.append(run_check(bench, check))
            shop.log(f"Check `{check.name}` {reports[-1].result.ending}.")
    # The base matters only to a gate that otherwise passes.
    return _with_base(shop, checks, reports) if all(r.passed for r in reports) else reports


def _with_base(
    shop: Workshop, checks: Sequence[Check], reports: Sequence[CheckReport]
) -> list[CheckReport]:
    others = iter(on_base(shop, [check for check in checks if not isinstance(check, Tests)]))
    tests = baseline_of(shop.store, shop.task).tests
    return [
        report.model_copy(update={"on_base": tests if isinstance(check, Tests) else next(others)})
        for check, report in zip(checks, reports, strict=True)
    ]
