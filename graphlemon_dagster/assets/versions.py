"""The tags by which Dagster knows an asset's version, and what it was made from."""

from collections.abc import Mapping

import dagster as dg

SHORT = 12
VERSION_TAG = "dagster/data_version"
# How far back an input's version is looked for.
MOST_LOOKED_AT = 50


def version_tags(version: str) -> dict[str, str]:
    return {VERSION_TAG: version, f"{VERSION_TAG}_is_user_provided": "true"}


def latest_tags(instance: dg.DagsterInstance, key: dg.AssetKey) -> Mapping[str, str]:
    records = instance.fetch_materializations(key, limit=1).records
    return _tags(records[0]) if records else {}


def input_tags(instance: dg.DagsterInstance, key: dg.AssetKey, version: str) -> dict[str, str]:
    """The tags that record one input's version.

    A version that was never published, such as a Skill's on trial, points to no event.
    """
    name = key.to_user_string()
    records = instance.fetch_materializations(key, limit=MOST_LOOKED_AT).records
    same = [record for record in records if _tags(record).get(VERSION_TAG) == version]
    return {
        f"dagster/input_data_version/{name}": version,
        f"dagster/input_event_pointer/{name}": str(same[0].storage_id) if same else "NULL",
    }


def _tags(record: dg.EventLogRecord) -> Mapping[str, str]:
    return (record.asset_materialization and record.asset_materialization.tags) or {}
