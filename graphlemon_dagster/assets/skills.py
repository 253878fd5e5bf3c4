"""A Skill as an asset. Its latest materialization is the text that a new task would get."""

from typing import Any

import dagster as dg

from graphlemon_dagster.assets.keys import skill_key
from graphlemon_dagster.assets.links import task_page
from graphlemon_dagster.assets.versions import SHORT, latest_tags, version_tags
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.skill_edits import body_of
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.skill_history import RepairStory, library_of, repairs_of
from graphlemon_dagster.store.store import Store, text_ref
from graphlemon_dagster.work.markdown import fenced, inert, plain

MOST_REPAIRS_SHOWN = 20
# This tag changes with a repair's state, which can change while the Skill's text does not.
_STATE_TAG = "graphlemon/state"


def skill_in_use(store: Store, task: Task, skill: str) -> dg.AssetMaterialization | None:
    """The Skill as it is on the task's base branch now, or None if it no longer exists."""
    library = library_of(store, task)
    if skill not in library.skills.texts:
        return None
    text = library.skill(skill, library.adopted()).text
    version = text_ref(text)[:SHORT]
    repairs = repairs_of(store, task.launch.project, library, skill)[:MOST_REPAIRS_SHOWN]
    metadata: dict[str, Any] = {"version": version}
    if repairs:
        metadata["latest_repair"] = f"{repairs[0].state}: {repairs[0].summary}"
        metadata["repairs"] = dg.MetadataValue.md("\n\n".join(map(_told, repairs)))
    state = digest(version, [(repair.at, repair.state) for repair in repairs])[:SHORT]
    return dg.AssetMaterialization(
        skill_key(task, skill),
        description=f"Version {version} is in use.",
        # Markdown would take the frontmatter for a heading.
        metadata=metadata | {"text": dg.MetadataValue.md(inert(body_of(text)))},
        tags=version_tags(version) | {_STATE_TAG: state},
    )


def is_news(instance: dg.DagsterInstance, event: dg.AssetMaterialization) -> bool:
    return latest_tags(instance, event.asset_key).get(_STATE_TAG) != (event.tags or {})[_STATE_TAG]


def _told(repair: RepairStory) -> str:
    source = f"From [{repair.task}]({task_page(repair.task)})."
    heading = f"### {repair.state.capitalize()}: {plain(repair.summary)}"
    return f"{heading}\n\n{source} Why: {plain(repair.why)}\n\n{fenced(repair.diff, 'diff')}"
