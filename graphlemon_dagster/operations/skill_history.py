"""Which texts of a Skill made a node's work, and what became of a project's repairs of it."""

from dataclasses import dataclass
from math import inf

from graphlemon_dagster.agent.library import Library
from graphlemon_dagster.agent.registry import RoleRegistry, as_repair
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.spending import calls
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import fate
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.outputs import repair_diff
from graphlemon_dagster.work.workspace.clones import task_clone


@dataclass(frozen=True)
class RepairStory:
    task: str
    at: float
    summary: str
    why: str
    diff: str
    state: str


def skills_behind(
    store: Store, task: Task, node: NodeId, before: float = inf
) -> list[tuple[str, ev.TextRef]]:
    """The Skill versions behind a node's work, oldest first.

    Earlier attempts count, a parent task's too, since each builds on the last.
    """
    parent = store.parent_of(task)
    copied = skills_behind(store, parent, node, task.launch.at) if parent else []
    own = [
        (call.skill, call.skill_versions[call.skill])
        for call, end in calls(task)
        if (call.kind, call.node) == ("work", node) and call.at < before
        if end and (end.answer or end.usage.replies)
    ]
    return list(dict.fromkeys([*copied, *own]))


def repairs_of(store: Store, project: str, library: Library, skill: str) -> list[RepairStory]:
    """The project's repairs of one Skill, newest first."""
    tasks = store.tasks(project, having=ev.SkillIterated)
    made = [(t, r) for t in tasks for r in t.all(ev.SkillIterated) if r.skill == skill]
    stories = (
        RepairStory(
            task.id,
            repair.at,
            repair.summary,
            next((v.diagnosis for v in task.all(ev.VotesTallied) if v.case == repair.case), ""),
            repair_diff(store, repair),
            repair_state(library, task, repair),
        )
        for task, repair in made
    )
    return sorted(stories, key=lambda story: -story.at)


def library_of(store: Store, task: Task) -> Library:
    """The Skill library that a new task on the same branch would get."""
    checkout = task_clone(store.home, task).checkout
    return RoleRegistry(store.home).library_at(checkout, task.base_branch or "HEAD")


def repair_state(library: Library, task: Task, repair: ev.SkillIterated) -> str:
    """What became of a repair.

    The journal has the end of its trial, and the library any later rollback.
    """
    if (state := fate(task, repair)) != "adopted" or repair.skill not in library.skills.texts:
        return state
    text, edits = library.skill(repair.skill, library.adopted()), as_repair(task, repair).edits
    if any(other.edits == edits for other in text.applied):
        return "adopted"
    return "set aside" if any(other.edits == edits for other in text.set_aside) else "rolled back"
