"""The sensor that republishes a Skill's asset when the library changes, as by a rollback."""

from collections.abc import Mapping

import dagster as dg

from graphlemon_dagster.assets.skills import is_news, skill_in_use
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import open_store


def build_skill_sensor(skills: Mapping[dg.AssetKey, Task]) -> dg.SensorDefinition:
    @dg.sensor(
        description="Materializes a Skill when a repair is tried, adopted, dropped or rolled back.",
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def skill_lineage(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        store = open_store()
        found = (skill_in_use(store, task, key.path[-1]) for key, task in skills.items())
        news = [event for event in found if event and is_news(context.instance, event)]
        return dg.SensorResult(asset_events=[*news])

    return skill_lineage
