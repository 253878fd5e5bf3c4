"""Steps on Celery workers, through `dagster-celery`."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from typing import Any

import dagster as dg
from celery import signals
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from graphlemon_dagster.core.next_step import is_interrupted
from graphlemon_dagster.core.settings import Settings
from graphlemon_dagster.jobs.engine.internals import PRELOADED
from graphlemon_dagster.jobs.tags import TASK_TAG
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import open_store

_CONFIG = {
    "task_track_started": True,
    # A step that waits inside a busy worker would be lost with that worker.
    "worker_disable_prefetch": True,
    "worker_prefetch_multiplier": 1,
    # Dagster caches a job by name, and a task's graph grows, so each step gets a new process.
    "worker_max_tasks_per_child": 1,
    "broker_connection_retry_on_startup": True,
}


class NoWorker(Exception):
    pass


class _WatchedStep:
    """A step's result that notices a killed or absent worker, which Celery would await."""

    def __init__(self, result: Any, journal: Journal) -> None:
        self._result, self._journal, self.revoke = result, journal, result.revoke

    def ready(self) -> bool:
        state = self._result.state
        if state == "PENDING" and is_interrupted(self._journal.read()):
            self.revoke()
            return True
        is_lost = state == "STARTED" and not _locks().is_held("step", self._result.id)
        return bool(is_lost or self._result.ready())

    def get(self) -> Any:
        if not self._result.ready():
            raise NoWorker("No Celery worker saw this step through.")
        return self._result.get()


class _WatchfulExecutor(CeleryExecutor):
    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        journal = open_store().journal(plan_context.dagster_run.tags[TASK_TAG])

        def submit(*arguments: Any) -> _WatchedStep:
            return _WatchedStep(_submit_task(*arguments), journal)

        yield from core_celery_execution_loop(plan_context, execution_plan, submit)


def celery_executor(settings: Settings) -> dg.Executor:
    assert settings.broker_url
    url = settings.broker_url.get_secret_value()
    return _WatchfulExecutor(RetryMode.ENABLED, url, url, None, _CONFIG)  # type: ignore[no-untyped-call]


def run_worker(settings: Settings, steps: int) -> None:
    """Serve steps until told to stop."""
    app = make_app(celery_executor(settings).app_args())  # type: ignore[attr-defined]
    create_task(app)
    for module in PRELOADED:
        import_module(module)
    held = ExitStack()

    def hold_lock(task_id: str, **_: Any) -> None:
        held.enter_context(_locks().held("step", task_id))

    signals.task_prerun.connect(hold_lock, weak=False)
    signals.task_postrun.connect(lambda **_: held.close(), weak=False)
    name = f"graphlemon-{secrets.token_hex(2)}@{socket.gethostname()}"
    options = [f"--concurrency={steps}", f"--hostname={name}", "--loglevel=WARNING"]
    app.worker_main(["worker", *options, "--without-gossip", "--without-mingle"])


def _locks() -> Locks:
    return Locks(Home.current())
