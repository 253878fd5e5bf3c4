"""Every job, by name. A task's is built from the store when it is asked for."""

import dagster as dg

from graphlemon_dagster.jobs.launch_job import launch_task
from graphlemon_dagster.jobs.retry_job import retry
from graphlemon_dagster.jobs.steer_job import steer_task
from graphlemon_dagster.jobs.sweep_job import validation_sweep
from graphlemon_dagster.jobs.tags import task_of
from graphlemon_dagster.jobs.task_job import build_task_job
from graphlemon_dagster.store.store import open_store

STATIC_JOBS = {job.name: job for job in (launch_task, steer_task, retry, validation_sweep)}


def job_named(name: str) -> dg.JobDefinition | None:
    if task_id := task_of(name):
        task = open_store().journal(task_id).read()
        return build_task_job(task) if task.seq else None
    return STATIC_JOBS.get(name)


def job_for_run(name: str, _run_id: str) -> dg.JobDefinition | None:
    """How a step in another process rebuilds the job of a foreground run."""
    return job_named(name)
