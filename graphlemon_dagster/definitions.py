"""The code location. Its jobs and assets come from the store."""

import logging
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.definitions import build_assets, skills_of
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.catalog import STATIC_JOBS, job_named
from graphlemon_dagster.jobs.listing import listed
from graphlemon_dagster.jobs.sweep_job import build_schedule
from graphlemon_dagster.jobs.tags import REPOSITORY
from graphlemon_dagster.jobs.task_job import build_task_job
from graphlemon_dagster.jobs.wiring import RESOURCES
from graphlemon_dagster.sensors.rejections import task_rejections
from graphlemon_dagster.sensors.rounds import task_rounds
from graphlemon_dagster.sensors.skill_lineage import build_skill_sensor
from graphlemon_dagster.store.journal import CorruptTask
from graphlemon_dagster.store.store import Store, open_store

logger = logging.getLogger("graphlemon")


class StoredDefinitions(dg.RepositoryData):
    """Lists the newest tasks, and builds any task's job by name, so a run needs no reload."""

    def get_job(self, job_name: str) -> dg.JobDefinition:
        return job_named(job_name) or self._listed[0].get_job(job_name)

    def has_job(self, job_name: str) -> bool:
        return bool(job_named(job_name)) or self._listed[0].has_job(job_name)

    def load_all_definitions(self) -> None:
        """Loads nothing.

        A run's process needs one job, and must not wait for a hundred to be built.
        """

    def get_all_jobs(self) -> Sequence[dg.JobDefinition]:
        return [*self._listed[0].get_all_jobs(), *self._listed[1]]

    def get_all_schedules(self) -> Sequence[dg.ScheduleDefinition]:
        return self._listed[0].schedule_defs

    def get_all_sensors(self) -> Sequence[dg.SensorDefinition]:
        return self._listed[0].sensor_defs

    def get_assets_defs_by_key(self) -> Mapping[dg.AssetKey, dg.AssetsDefinition]:
        return self._listed[0].assets_defs_by_key

    def get_asset_checks_defs_by_key(self) -> Mapping[dg.AssetCheckKey, Any]:
        return self._listed[0].asset_checks_defs_by_key

    def get_top_level_resources(self) -> Mapping[str, dg.ResourceDefinition]:
        return self._listed[0].get_top_level_resources()

    def get_env_vars_by_top_level_resource(self) -> Mapping[str, Set[str]]:
        return {}

    @cached_property
    def _listed(self) -> tuple[dg.RepositoryDefinition, list[dg.JobDefinition]]:
        """The listed definitions.

        Tasks' jobs are kept outside `Definitions`, which would refuse their ops' shared names.
        """
        store = open_store()
        jobs = dict(filter(None, (_with_its_job(store, brief["task"]) for brief in listed(store))))
        definitions = dg.Definitions(
            assets=build_assets(list(jobs)),
            jobs=STATIC_JOBS.values(),
            schedules=[build_schedule(store.settings.sweep)],
            sensors=[task_rounds, task_rejections, build_skill_sensor(skills_of(list(jobs)))],
            resources=RESOURCES,
            executor=dg.in_process_executor,
        )
        return definitions.get_repository_def(), list(jobs.values())


def _with_its_job(store: Store, task_id: TaskId) -> tuple[Task, dg.JobDefinition] | None:
    try:
        return (task := store.journal(task_id).read()), build_task_job(task)
    except (CorruptTask, LookupError, dg.DagsterError) as error:
        logger.warning("Cannot list %s: %s", task_id, error)
        return None


@dg.repository(name=REPOSITORY)
def graphlemon() -> Any:
    return StoredDefinitions()
