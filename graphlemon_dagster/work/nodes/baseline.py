"""The `baseline` node: tries the project's commands on the base commit, before any spending."""

from collections.abc import Mapping

from graphlemon_dagster.core.branch_state import may_have_merged
from graphlemon_dagster.core.check_rules import fails_reliably, objection
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.task_warnings import flake_warning
from graphlemon_dagster.work.checks.base import Base, require_named_checks_pass
from graphlemon_dagster.work.checks.sequence import Check, own_checks, project_checks
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import NodeResult


def measure(step: StepContext, task: Task, _: Node) -> NodeResult:
    base = Base(step.store, step.workspaces, task)
    own = [] if may_have_merged(task) else own_checks(task)
    results = base.results([*project_checks(task.settings), *own])
    require_named_checks_pass(results)
    for check, result in results.items():
        if reason := _objection(task, check, result):
            raise Blocked(reason)
    if not may_have_merged(task):
        _require_a_check_that_can_show(task, results)
    baseline = base.baseline()
    summary = (
        f"The tests {baseline.tests.ending} on the base" if baseline.tests else "No test command"
    )
    warnings = tuple(flake_warning(name, "on the base commit") for name in baseline.flaky)
    return NodeResult(baseline.model_dump_json(), summary, warnings=warnings)


def _objection(task: Task, check: Check, result: Result) -> str | None:
    if check.kind != "tests" or task.terms.fix_failing:
        return None
    if (cause := objection(result, excusing=result)) is None:
        return None
    return (
        f"The tests fail before any change: test_command {result.ending} on the base commit. "
        f"{cause}\n{result.tail}\n"
        "Nothing was spent. Your options: `graphlemon init` finds and tries commands; "
        "a narrower `--test-command`; junit_report in graphlemon.toml, which excuses the tests "
        "that already fail; or `--fix-failing`, if fixing them is the goal."
    )


def _require_a_check_that_can_show(task: Task, results: Mapping[Check, Result]) -> None:
    """Blocks early if no model will write a check, and no existing one fails on the base."""
    given = [task.launch.plans.get(stage) for stage in ("planner", "validator")]
    if task.preserves_behaviour or any(plan is None or plan.nodes for plan in given):
        return
    telling = {check: result for check, result in results.items() if check.tests_behaviour}
    if any(fails_reliably(result) for result in telling.values()):
        return
    unsteady = [check.name for check, result in telling.items() if not result.is_green]
    cause = (
        f"On the base commit `{unsteady[0]}` hits its deadline or fails only now and then, so "
        "no check"
        if unsteady
        else "Every check already passes on the base commit, so none"
    )
    raise Blocked(
        f"{cause} could show the change. Nothing was spent. Choose a `--check` that fails today, "
        "or `--behaviour-preserving` if the goal changes no behaviour."
    )
