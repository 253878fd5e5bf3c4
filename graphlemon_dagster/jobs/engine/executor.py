"""The executor of a task's runs. It wraps the configured engine, and records each run's end."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.settings import Settings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.engine import internals
from graphlemon_dagster.jobs.engine.threads import ThreadExecutor
from graphlemon_dagster.jobs.tags import RUN_TAG, TASK_TAG
from graphlemon_dagster.operations.steer import interrupt
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store, open_store
from graphlemon_dagster.work.calls.dead_calls import settle_dead_calls

# Steps beyond `max_parallel`, so that checks and merges do not keep calls waiting.
SPARE_STEPS = 2
TERMINATED = "Its run was terminated"
# A run that is cut short by one of these statuses is shown as canceled, and not as failed.
_INTERRUPTED = ("paused", "cancelled", "waiting", "queued")


@dg.executor(name="graphlemon", config_schema={})
def task_executor(_: dg.InitExecutorContext) -> dg.Executor:
    """Threads, processes or Celery workers, as `executor` in the home's settings says."""
    return TaskExecutor(_engine(open_store().settings))


def _engine(settings: Settings) -> dg.Executor:
    steps = settings.max_parallel + SPARE_STEPS
    match settings.executor:
        case "threads":
            return ThreadExecutor(steps)
        case "multiprocess":
            return internals.multiprocess_executor(steps)
        case "celery":
            from graphlemon_dagster.jobs.engine.workers import celery_executor  # an optional extra

            return celery_executor(settings)


class TaskExecutor(dg.Executor):
    def __init__(self, engine: dg.Executor) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        """Forwards to the engine, which looks for its own methods on the run's executor."""
        return getattr(self._engine, name)

    @property
    def retries(self) -> Any:
        return self._engine.retries

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        run, store = plan_context.dagster_run, open_store()
        journal = store.journal(TaskId(run.tags.get(TASK_TAG, "")))
        errors: list[str] = []
        # While this lock is held, drivers know that the run is alive.
        with Locks(store.home).held("run", run_id := run.tags.get(RUN_TAG, run.run_id)):
            try:
                for event in self._engine.execute(plan_context, execution_plan):
                    if internals.is_interruption(event):
                        interrupt(journal, TERMINATED)
                    errors += internals.failure_messages(event)
                    yield event
                status = journal.read().status
            except Exception as error:
                errors.append(str(error))
                raise
            finally:
                end_run(store, journal, run_id, errors[0] if errors else None)
            # The run's end is in the journal by now, so no driver takes this for a Terminate.
            if errors and status in _INTERRUPTED:
                internals.cancel_own_run(plan_context, f"The task is {status}.")


def end_run(store: Store, journal: Journal, run_id: str, error: str | None) -> None:
    def decide(task: Task) -> list[ev.Event]:
        is_open = (run := open_run(task)) and run.run_id == run_id
        return [ev.RunEnded(run_id=run_id, error=error and error[-2000:])] if is_open else []

    settle_dead_calls(store, journal)
    journal.update(decide)
