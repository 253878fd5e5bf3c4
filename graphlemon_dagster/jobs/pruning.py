"""Removes runs from Dagster's storage. A task's journal does not need them."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.engine.instance import open_instance
from graphlemon_dagster.jobs.tags import LOCATION, REPOSITORY, TASK_TAG
from graphlemon_dagster.store.store import Store

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
# The instance may be the user's own, and hold other projects' runs.
_OURS = {".dagster/repository": f"{REPOSITORY}@{LOCATION}"}


def delete_runs_of(store: Store, task: Task) -> None:
    with open_instance(store) as instance:
        _delete(instance, dg.RunsFilter(tags={TASK_TAG: task.id}))
        instance.wipe_assets(instance.get_asset_keys(prefix=[task.id]))


def prune_runs(store: Store) -> int:
    """Deletes the runs that ended more than `sweep.days` ago, and returns their number."""
    before = datetime.now(UTC) - timedelta(days=store.settings.sweep.days)
    with open_instance(store) as instance:
        return _delete(instance, dg.RunsFilter(statuses=_ENDED, updated_before=before, tags=_OURS))


def _delete(instance: dg.DagsterInstance, which: dg.RunsFilter) -> int:
    runs = instance.get_run_records(which)
    for record in runs:
        instance.delete_run(record.dagster_run.run_id)
    return len(runs)
