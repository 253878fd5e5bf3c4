"""The `acceptance` node: runs the gate on the integrated commit. A pass is an exit code."""

from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.reports import SET_UP, GateReport
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.checks.gate import run_gate
from graphlemon_dagster.work.checks.gate_warnings import gate_warnings
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import NodeResult
from graphlemon_dagster.work.outputs import gate_report


def check_commit(step: StepContext, task: Task, node: Node) -> NodeResult:
    commit = task.commit(INTEGRATE)
    report = run_gate(step.store, step.workspaces, task, commit, step.log)
    return NodeResult(
        report.model_dump_json(),
        summary=report.problem or _in_short(report),
        parent=commit,
        commit=commit,
        failing=bool(report.failures),
        warnings=gate_warnings(step.workspaces.clone, task, report),
        is_a_repeat=_fails_as_before(step.store, task, node, report),
    )


def _in_short(report: GateReport) -> str:
    checks = [check for check in report.checks if check.name != SET_UP or not check.passed]
    passing = f"{sum(check.passed for check in checks)} of {len(checks)} checks pass"
    if failing := [check.name for check in checks if not check.passed]:
        return f"{passing}, but not: {some(failing)}"
    if (faults := report.faults) and faults.planted:
        return f"{passing}, and notice {faults.noticed} of {faults.planted} planted faults"
    return passing


def _fails_as_before(store: Store, task: Task, node: Node, report: GateReport) -> bool:
    """Whether a rerun failed in the same way.

    The earlier rejection then stands, and no new jury is paid.
    """
    *earlier, now = task.attempts[node.id]
    is_rerun = bool(earlier) and earlier[-1].started.fingerprint == now.started.fingerprint
    return is_rerun and report.fails_like(gate_report(store, task))
