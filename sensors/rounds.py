"""The sensor that carries each task through its rounds."""

import logging

import dagster as dg

from graphlemon_dagster.agent.claude.billing import billing_notice
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.driver import Driver, run_options
from graphlemon_dagster.jobs.engine import internals
from graphlemon_dagster.jobs.engine.executor import end_run
from graphlemon_dagster.jobs.task_job import build_task_job
from graphlemon_dagster.sensors.watching import looks
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store, open_store

logger = logging.getLogger("graphlemon")


@dg.sensor(
    description="Starts queued tasks in order, submits rounds, and notices dead runs.",
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def task_rounds(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    store = open_store()
    store.home.mark_sensors_seen(billing_notice())
    submitted: list[TaskId] = []
    troubled: dict[TaskId, str] = {}
    for _ in looks():
        submitted += reconcile(context, store, troubled)
    # Dagster shows a tick as skipped unless it returns runs, and it cannot return runs of jobs this
    # new.
    news = [f"Submitted a round of {task}." for task in submitted]
    news += [f"Cannot serve {task}: {error}" for task, error in troubled.items()]
    return dg.SkipReason(" ".join(news) or "No round is due.")


def reconcile(
    context: dg.SensorEvaluationContext, store: Store, troubled: dict[TaskId, str]
) -> list[TaskId]:
    """Advances each task that is due.

    Running tasks go first, and queued ones get the places left.
    """
    due, submitted = store.due(), []
    is_open = due and not Locks(store.home).is_held("stopping")
    places = store.settings.max_active_tasks if is_open else 0
    for task_id in sorted(due, key=lambda task_id: due[task_id] == "queued"):
        if task_id in troubled or (due[task_id] == "queued" and places <= 0):
            continue
        with Locks(store.home).if_free("driver", task_id) as ours:
            try:
                journal = store.journal(task_id)
                submitted += [task_id] if ours and _serve(context, store, journal) else []
                places -= ours and journal.read().status in ("running", "waiting")
            except Exception as error:  # one bad task must not stop the others
                troubled[task_id] = str(error)
                logger.warning("Cannot serve %s: %s", task_id, error)
    return submitted


def _serve(context: dg.SensorEvaluationContext, store: Store, journal: Journal) -> bool:
    run = Driver(store, context.instance, journal, detached=True).advance()
    if not run or run.job == "retry":  # the other sensor requests that
        return False
    _submit(context, store, journal, run)
    return True


def _submit(
    context: dg.SensorEvaluationContext, store: Store, journal: Journal, run: ev.RunStarted
) -> None:
    task = journal.read()
    try:
        internals.submit(context, build_task_job(task), run_options(task, run))
    except Exception as error:
        end_run(store, journal, run.run_id, f"The round could not be submitted: {error}")
        raise
