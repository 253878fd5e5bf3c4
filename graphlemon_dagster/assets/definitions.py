"""Asset definitions for the listed tasks. Materializing one publishes it again, for free."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.keys import (
    JUDGMENT_CHECK,
    SWEEP_CHECK,
    Artifact,
    artifacts_of,
    skill_key,
)
from graphlemon_dagster.assets.links import task_page
from graphlemon_dagster.assets.publishing import Publisher, judgment
from graphlemon_dagster.assets.skills import skill_in_use
from graphlemon_dagster.assets.sweep_check import sweep_check
from graphlemon_dagster.assets.versions import SHORT, VERSION_TAG
from graphlemon_dagster.core.names import TaskId, digest, underscored
from graphlemon_dagster.core.standing import standing_of
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.sweep import Sweeper, is_swept
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.markdown import plain

Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]

_CHECK_MEANINGS = {
    JUDGMENT_CHECK: "Whether the latest attempt was accepted. The change is judged by the gate.",
    SWEEP_CHECK: "Whether the task's checks still pass on the head of its base branch. "
    "To execute it is to run them.",
}


def skills_of(tasks: Sequence[Task]) -> dict[dg.AssetKey, Task]:
    """Maps each Skill's asset to the newest task that used it.

    That task's repository may override the Skill.
    """
    return {
        skill_key(task, skill): task
        for task in sorted(tasks, key=lambda task: task.launch.at)
        for artifact in artifacts_of(task).values()
        for skill in artifact.skills
    }


def build_assets(tasks: Sequence[Task]) -> list[dg.AssetsDefinition]:
    return [*map(_task_assets, tasks), *(_skill_asset(*item) for item in skills_of(tasks).items())]


def _task_assets(task: Task) -> dg.AssetsDefinition:
    artifacts, task_id, name = artifacts_of(task), task.id, underscored(task.id)

    def spec(artifact: Artifact) -> dg.AssetSpec:
        return dg.AssetSpec(
            artifact.key,
            deps=[artifacts[source].key for source in artifact.sources]
            + [skill_key(task, skill) for skill in artifact.skills],
            description=f"{artifact.type.meaning}, from {plain(artifact.node.id)}. "
            f"The task: [{plain(task.title)}]({task_page(task_id)})",
            group_name=name,
            code_version=artifact.node.definition[:SHORT],
            metadata={"node": artifact.node.id, "role": artifact.node.role or "engine"},
            skippable=True,
        )

    @dg.multi_asset(
        name=f"publish_{name}",
        specs=[spec(artifact) for artifact in artifacts.values()],
        check_specs=[
            dg.AssetCheckSpec(check, asset=artifact.key, description=_CHECK_MEANINGS[check])
            for artifact in artifacts.values()
            for check in artifact.checks
        ],
        can_subset=True,
    )
    def publish(context: dg.AssetExecutionContext, store: dg.ResourceParam[Store]):  # type: ignore[no-untyped-def]
        yield from _published_again(context, store, task_id)

    return publish


def _published_again(context: dg.AssetExecutionContext, store: Store, task_id: TaskId) -> Results:
    task = store.journal(task_id).read()
    publisher, wanted = Publisher(context.instance, store, task), context.selected_asset_check_keys
    for node, artifact in publisher.artifacts.items():
        if not task.last_output(node):
            continue
        key, standing = artifact.key, standing_of(task, node)
        if key in context.selected_asset_keys and standing.passed:
            version, metadata = dg.DataVersion(publisher.version(node)), publisher.metadata(node)
            yield dg.MaterializeResult(
                asset_key=key,
                metadata=metadata,
                data_version=version,
                tags=publisher.provenance(artifact),
            )
        if dg.AssetCheckKey(key, JUDGMENT_CHECK) in wanted and standing.passed is not None:
            passed, facts = judgment(standing)
            yield dg.AssetCheckResult(
                asset_key=key, check_name=JUDGMENT_CHECK, passed=passed, metadata=facts
            )
        if dg.AssetCheckKey(key, SWEEP_CHECK) in wanted and (outcome := _swept_now(store, task)):
            yield dg.AssetCheckResult(asset_key=key, check_name=SWEEP_CHECK, **outcome)


def _swept_now(store: Store, task: Task) -> dict[str, Any] | None:
    """Sweeps the task now, so that an old result is never shown as a new one."""
    if not is_swept(store, task):
        return None
    with closing(Sweeper(store)) as sweeper:
        sweeper.sweep(task.id)
    return sweep_check(store.journal(task.id).read())


def _skill_asset(key: dg.AssetKey, task: Task) -> dg.AssetsDefinition:
    description = "The method that a role works by, as it is in use, with this project's repairs."

    @dg.multi_asset(
        name=f"publish_skill_{digest(key.path)[:10]}",
        specs=[dg.AssetSpec(key, group_name="skills", description=description)],
    )
    def publish(store: dg.ResourceParam[Store]) -> dg.MaterializeResult[None]:
        if not (found := skill_in_use(store, task, key.path[-1])):
            raise dg.Failure("That Skill is gone.", allow_retries=False)
        version = dg.DataVersion((found.tags or {})[VERSION_TAG])
        return dg.MaterializeResult(metadata=found.metadata, data_version=version, tags=found.tags)

    return publish
