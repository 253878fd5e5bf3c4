"""The `validation_sweep` job, and the schedule that runs it each night."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.keys import SWEEP_CHECK, artifacts_of
from graphlemon_dagster.assets.links import task_link
from graphlemon_dagster.assets.sweep_check import sweep_check
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attention import BAD_SWEEPS
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import INTEGRATE
from graphlemon_dagster.core.names import TaskId, underscored
from graphlemon_dagster.core.settings import Sweep
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.jobs.engine.instance import open_instance
from graphlemon_dagster.jobs.engine.internals import RunOptions, run_here
from graphlemon_dagster.jobs.engine.termination import interrupt_this_process
from graphlemon_dagster.jobs.tags import SWEEP_TAG
from graphlemon_dagster.jobs.wiring import QUIET, RESOURCES
from graphlemon_dagster.operations.sweep import Sweeper, is_swept, sweep_summary, tasks_to_sweep
from graphlemon_dagster.store.files import home_settings
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.store import Store


@dg.resource(required_resource_keys={"store"})
@contextmanager
def sweeper(context: dg.InitResourceContext) -> Iterator[Sweeper]:
    """The resource that a sweep's steps share.

    It outlasts failed steps, and so can log the summary.
    """
    assert context.instance and context.run and context.log
    with closing(Sweeper(context.resources.store)) as shared:
        try:
            yield shared
        finally:
            summary = sweep_summary(swept.result for swept in shared.results.values())
            context.log.info(f"The sweep is over: {summary}.")
            context.instance.add_run_tags(context.run.run_id, {SWEEP_TAG: summary})


class TaskFromStepName(dg.IOManager):
    """Reads a step's task from its name, so that a re-execution needs no earlier output."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        pass

    def load_input(self, context: dg.InputContext) -> str:
        assert context.upstream_output and context.upstream_output.mapping_key
        return context.upstream_output.mapping_key.replace("_", "-")


@dg.op(out=dg.DynamicOut(str), required_resource_keys={"store", "sweeper"})
def finished_tasks(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[str]]:
    """The tasks that are done, not retired, and not too old."""
    for task in tasks_to_sweep(context.resources.store):
        yield dg.DynamicOutput(task, underscored(task))


@dg.op(out=dg.Out(dg.Nothing, is_required=False))
def sweep(
    context: dg.OpExecutionContext,
    task: str,
    store: dg.ResourceParam[Store],
    sweeper: dg.ResourceParam[Sweeper],
) -> Iterator[Any]:
    """Runs a task's checks on the head of its base branch.

    Fails on a regression, or if they cannot run.
    """
    journal = store.journal(TaskId(task))
    if not is_swept(store, journal.read()):
        context.log.info(f"{task} has left the sweep since this run's tasks were listed.")
        return
    swept = sweeper.sweep(journal.task_id)
    if outcome := sweep_check(journal.read()):
        diff = artifacts_of(journal.read())[INTEGRATE].key
        yield dg.AssetCheckEvaluation(diff, SWEEP_CHECK, **outcome)
    facts = task_link(journal.task_id) | {"result": swept.result}
    if swept.result in BAD_SWEEPS:
        raise dg.Failure(_meaning(swept), metadata=facts, allow_retries=False)
    context.log.info(_meaning(swept))
    yield dg.Output(None, metadata=facts)


def _meaning(swept: ev.TaskSwept) -> str:
    match swept.result:
        case "pass":
            return f"Its checks pass on the head of {swept.branch}. {swept.detail}"
        case "unmerged":
            return f"It has not been merged into {swept.branch}, so there is nothing to guard."
        case "error":
            return f"Its checks could not be run, so nothing is known. {swept.detail}"
        case "regression":
            culprit = swept.first_bad_commit or "unknown"
            where = f"Regression on {swept.branch}, in {some(swept.failing, 5)}"
            return f"{where}. The first bad commit is {culprit}.\n{swept.detail}"


@dg.job(
    resource_defs={**RESOURCES, "sweeper": sweeper, "io_manager": TaskFromStepName()},
    executor_def=dg.in_process_executor,
)
def validation_sweep() -> None:
    """Checks that finished work still works, with no model call."""
    finished_tasks().map(sweep)


def sweep_now(store: Store) -> dict[TaskId, ev.TaskSwept]:
    """Runs the sweep in this process. A task whose step broke off is reported as an error."""
    seen = {task: store.journal(task).read().seq for task in tasks_to_sweep(store)}
    options = RunOptions(str(uuid.uuid4()), QUIET)
    with open_instance(store) as instance:
        run_here(instance, validation_sweep.name, options, interrupt_this_process)
    detail = f"The sweep broke off. See Dagster's run {options.run_id}."
    broken = ev.TaskSwept(commit="", head=None, result="error", detail=detail)
    newest = {task: store.journal(task).read().last(ev.TaskSwept) for task in seen}
    return {task: s if s and s.seq > seen[task] else broken for task, s in newest.items()}


def build_schedule(settings: Sweep) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="nightly_validation",
        description="Sweeps finished tasks. `[sweep]` in the home's settings says when. "
        "`graphlemon up` takes up a change by itself; under `dagster dev`, reload the definitions.",
        job=validation_sweep,
        cron_schedule=settings.cron,
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def require_valid_schedule(home: Home) -> None:
    try:
        build_schedule(home_settings(home).sweep)
    except dg.DagsterInvalidDefinitionError:
        raise BadInput(f'{home.settings_file}: sweep.cron must be like "0 2 * * *".') from None
