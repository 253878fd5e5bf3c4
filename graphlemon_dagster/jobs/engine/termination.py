"""Lets a run notice that somebody has pressed Terminate, whichever process started the run."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

Stop = Callable[[], object]

LOOK_SECONDS = 0.5
TERMINATING = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)

logger = logging.getLogger("graphlemon")


def interrupt_this_process() -> None:
    """Stops a run that is on the main thread, where Dagster listens for Ctrl-C."""
    os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def on_termination(instance: dg.DagsterInstance, run_id: str, stop: Stop) -> Iterator[None]:
    """Calls `stop` once, from another thread, if the run is terminated during the block."""
    over = threading.Event()
    # The run is counted and not read, since reading it takes longer the more steps it has.
    terminated = dg.RunsFilter(run_ids=[run_id], statuses=TERMINATING)

    def watch() -> None:
        while not over.wait(LOOK_SECONDS):
            try:
                if instance.get_runs_count(terminated):
                    stop()
                    return
            except Exception as error:  # such as a database that is restarting
                logger.debug("Cannot tell whether %s was terminated: %s", run_id, error)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
