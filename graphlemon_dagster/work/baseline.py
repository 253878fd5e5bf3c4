"""The `baseline` node: tries the project's commands on the base commit, before any spending."""

from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.reports import Baseline, Result, judge_tests
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.bench import Bench
from graphlemon_dagster.work.checks import OwnCheck, conditions, on_base, run_on_base, run_tests
from graphlemon_dagster.work.installing import set_up_base
from graphlemon_dagster.work.products import Product
from graphlemon_dagster.work.workshop import Workshop


def measure(shop: Workshop, _: Node) -> Product:
    task = shop.task
    key = digest("baseline", conditions(shop.site, task.launch.base_commit))
    found = shop.store.recall(key, Baseline)
    if not found or _objection(task, found.tests):
        found = _measure(shop)
        if objection := _objection(task, found.tests):
            raise Blocked(objection)
        shop.store.remember(key, found)
    _require_a_check_that_can_show(shop, found)
    summary = f"The tests {found.tests.ending} on the base" if found.tests else "No test command"
    return Product(found.model_dump_json(), summary)


def try_commands(bench: Bench) -> Baseline:
    set_up_base(bench)
    tests = run_tests(bench) if bench.site.settings.test_command else None
    if tests and tests.exit_code:
        tests = run_tests(bench)  # it may be flaky
    litter = set(bench.worktree.untracked()) - set(bench.copied)
    return Baseline(tests=tests, litter=tuple(sorted(litter)))


def _measure(shop: Workshop) -> Baseline:
    task = shop.task
    if not task.settings.setup_command and not task.settings.test_command:
        return Baseline()
    with shop.site.bench("baseline", task.launch.base_commit) as bench:
        found = try_commands(bench)
        if task.terms.check:  # while a worktree is set up for it
            run_on_base(shop, bench, OwnCheck(task.terms.check))
        return found


def _objection(task: Task, tests: Result | None) -> str | None:
    if tests is None or task.terms.fix_failing:
        return None
    passed, _, note = judge_tests(tests, tests)
    if passed:
        return None
    return (
        f"The tests fail before any change: test_command {tests.ending} on the base commit. "
        f"{note or ''}\n{tests.output[-3000:].rstrip()}\n"
        "Nothing was spent. The ways on: `graphlemon init` finds and tries commands; "
        "a narrower --test-command; junit_report in graphlemon.toml, which excuses the tests "
        "that already fail; or --fix-failing, if mending them is the goal."
    )


def _require_a_check_that_can_show(shop: Workshop, baseline: Baseline) -> None:
    """When no model will write a check, it is known now whether any can show the change."""
    task = shop.task
    given = [task.launch.plans.get(stage) for stage in ("planner", "validator")]
    if task.preserves_behaviour or any(plan is None or plan.nodes for plan in given):
        return
    results = [baseline.tests] if baseline.tests else []
    if task.terms.check:
        results += on_base(shop, [OwnCheck(task.terms.check)])
    if all(result.ok for result in results):
        raise Blocked(
            "Every check already passes on the base commit, so none could show the change. "
            "Nothing was spent. Choose a --check that fails today, or --behaviour-preserving "
            "if the goal changes no behaviour."
        )
