"""Starts the daemon's runs, by forking a process that has made their imports already.

Dagster's own launcher starts a new Python for each run, which takes longer than a small round. The
parts that a launcher needs are not public.
"""

import gc
import multiprocessing
import threading
from collections.abc import Mapping
from multiprocessing import forkserver
from multiprocessing.context import ForkServerContext
from multiprocessing.process import BaseProcess
from typing import Any, Self

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._grpc.impl import core_execute_run
from dagster._serdes import ConfigurableClass, ConfigurableClassData
from dagster._utils.hosted_user_process import recon_job_from_origin
from dagster._utils.interrupts import capture_interrupts

from graphlemon_dagster.jobs.engine.internals import PRELOADED, close_dead_run
from graphlemon_dagster.jobs.engine.termination import (
    TERMINATING,
    interrupt_this_process,
    on_termination,
)


class ForkingLauncher(RunLauncher[dg.DagsterInstance], ConfigurableClass):
    def __init__(self, inst_data: ConfigurableClassData | None = None) -> None:
        self._inst_data = inst_data
        super().__init__()  # type: ignore[no-untyped-call]

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]
    ) -> Self:
        return cls(inst_data)

    def launch_run(self, context: LaunchRunContext) -> None:
        run_id = context.dagster_run.run_id
        worker = ready_forks().Process(target=_work, args=(self._instance.get_ref(), run_id))
        worker.start()
        threading.Thread(target=self._see_out, args=(worker, run_id), daemon=True).start()

    def terminate(self, run_id: str) -> bool:
        """Marks the run. Its own process watches for that."""
        if not (run := self._instance.get_run_by_id(run_id)) or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        return True

    def _see_out(self, worker: BaseProcess, run_id: str) -> None:
        """Closes the run if its process ends without doing so."""
        worker.join()
        if (run := self._instance.get_run_by_id(run_id)) and not run.is_finished:
            close_dead_run(self._instance, run, f"Its process exited {worker.exitcode}.")


def ready_forks() -> ForkServerContext:
    """Starts the process that runs are forked from, unless it is running."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([*PRELOADED, __name__])
    forkserver.ensure_running()
    return forks


def _work(ref: InstanceRef, run_id: str) -> None:
    # The garbage collector would otherwise touch, and so copy, the memory of every import.
    gc.freeze()
    with (
        capture_interrupts(),
        dg.DagsterInstance.from_ref(ref) as instance,
        on_termination(instance, run_id, interrupt_this_process),
    ):
        run = instance.get_run_by_id(run_id)
        if run and run.job_code_origin and run.status not in TERMINATING:
            job = recon_job_from_origin(run.job_code_origin)
            for _ in core_execute_run(job, run, instance, inject_env_vars=False):
                pass
