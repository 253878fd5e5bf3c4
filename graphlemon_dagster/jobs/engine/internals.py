"""The calls to parts of Dagster that are not public, for creating, running and closing runs.

`tests/jobs/test_ui.py` checks what is assumed of each here, against a real daemon.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository
from dagster._core.events import EngineEventData
from dagster._core.execution.api import execute_run
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.multiprocess import MultiprocessExecutor
from dagster._core.remote_origin import RemoteRepositoryOrigin

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.jobs.engine.termination import Stop, on_termination
from graphlemon_dagster.jobs.tags import LOCATION, REPOSITORY

# What a run imports. A process that forks runs or steps imports these once, for all of them.
PRELOADED = (
    "graphlemon_dagster.definitions",
    "graphlemon_dagster.agent.claude.call",
    "dagster._core.storage.event_log.sqlite",
    "dagster._core.storage.runs.sqlite",
    "alembic.command",
)


@dataclass(frozen=True)
class RunOptions:
    run_id: str
    config: Mapping[str, Any]
    tags: Mapping[str, str] = field(default_factory=dict)
    ops: Sequence[str] = ()  # none is all
    # The runs that this one follows. The instance may have lost some of them.
    earlier: Sequence[str] = ()


def run_here(instance: dg.DagsterInstance, name: str, options: RunOptions, stop: Stop) -> None:
    """Executes a job in this process, as a run that the UI shows like any other.

    `stop` is called if somebody terminates the run there.
    """
    # Dagster caches a job by these arguments, and a task's graph grows between its runs.
    job = dg.build_reconstructable_job(
        "graphlemon_dagster.jobs.catalog", "job_for_run", (name,), {"_run_id": options.run_id}, "/"
    )
    placed = {".dagster/repository": f"{REPOSITORY}@{LOCATION}"}
    run = _create(
        instance, job.get_definition(), options, placed, job_code_origin=job.get_python_origin()
    )
    with on_termination(instance, run.run_id, stop):
        execute_run(job.get_subset(op_selection=options.ops), run, instance)


def submit(context: dg.SensorEvaluationContext, job: dg.JobDefinition, options: RunOptions) -> None:
    """Queue a run of a job that the sensor could not have declared, as it did not exist yet."""
    assert context.code_location_origin and context.repository_name
    repository = RemoteRepositoryOrigin(context.code_location_origin, context.repository_name)
    code = ReconstructableRepository.for_module("graphlemon_dagster.definitions", REPOSITORY)
    _create(
        context.instance,
        job,
        options,
        {"dagster/sensor_name": context.sensor_name},
        remote_job_origin=repository.get_job_origin(job.name),
        job_code_origin=ReconstructableJob(code, job.name).get_python_origin(),
    )
    context.instance.submit_run(options.run_id, workspace=None)  # type: ignore[arg-type]


def _create(
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    options: RunOptions,
    tags: dict[str, str],
    **origins: Any,
) -> dg.DagsterRun:
    root = parent = None
    if options.earlier and all(map(instance.has_run, (options.earlier[0], options.earlier[-1]))):
        root, parent = options.earlier[0], options.earlier[-1]
        tags = tags | {"dagster/root_run_id": root, "dagster/parent_run_id": parent}
    return instance.create_run_for_job(
        job,
        run_id=options.run_id,
        run_config=options.config,
        op_selection=list(options.ops) or None,
        resolved_op_selection=set(options.ops) or None,
        tags={**job.run_tags, **options.tags, **tags},
        root_run_id=root,
        parent_run_id=parent,
        **origins,
    )


def require_queue(instance: dg.DagsterInstance) -> None:
    """Raises unless runs are queued.

    `submit` has no workspace to pass, and only the queue needs none.
    """
    if not isinstance(instance.run_coordinator, dg.QueuedRunCoordinator):
        raise BadInput("The instance in DAGSTER_HOME must use Dagster's QueuedRunCoordinator.")


def close_dead_run(instance: dg.DagsterInstance, run: dg.DagsterRun, reason: str) -> None:
    """Close a run whose process is gone or will never come, and free its pool slots."""
    if run.status in (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.CANCELING):
        instance.report_run_canceled(run, reason)
    elif not run.is_finished:
        instance.report_run_failed(run, reason)
    if instance.event_log_storage.supports_global_concurrency_limits:
        instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)


def last_changed_at(record: dg.RunRecord) -> float:
    return record.update_timestamp.timestamp()


def multiprocess_executor(most_steps: int) -> dg.Executor:
    return MultiprocessExecutor(
        RetryMode.ENABLED,
        most_steps,
        start_method="forkserver",
        explicit_forkserver_preload=PRELOADED,
    )


def is_interruption(event: dg.DagsterEvent) -> bool:
    """Whether this is the event that every executor emits when it is told to terminate."""
    return event.is_engine_event and "steps_interrupted" in event.engine_event_data.metadata


def failure_messages(event: dg.DagsterEvent) -> list[str]:
    error = event.step_failure_data.error if event.is_step_failure else None
    return [(error.cause or error).message.strip()] if error else []


def cancel_own_run(context: Any, reason: str) -> NoReturn:
    """Lets an executor end its own run as canceled, as the Terminate button would."""
    context.instance.report_run_canceling(context.dagster_run, reason)
    raise dg.DagsterExecutionInterruptedError


def note_on_run(
    instance: dg.DagsterInstance, run_id: str, message: str, metadata: Mapping[str, Any]
) -> None:
    """Adds a line to the log of a run, also of one that has ended."""
    if run := instance.get_run_by_id(run_id):
        instance.report_engine_event(message, run, EngineEventData(metadata=metadata))
