"""What jurors and Fix-Skill are shown of a node, and of the project's past."""

from collections import Counter
from dataclasses import dataclass, field

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.names import NodeId, headline
from graphlemon_dagster.core.stats import author
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import fate
from graphlemon_dagster.work.authoring import own_diff
from graphlemon_dagster.work.inputs import content, given_to
from graphlemon_dagster.work.workshop import Workshop

MOST_TASKS_LOOKED_BACK_ON = 200
MOST_EXAMPLES = 8


@dataclass(frozen=True)
class Exhibit:
    node: Node
    role: str
    skill: str
    given: list[Node]
    asked: str
    produced: str
    diff: str | None


@dataclass
class TrackRecord:
    """How one role has fared with one Skill, over the project's tasks."""

    role: str
    skill: str
    loops: Counter[str] = field(default_factory=Counter)  # by task
    examples: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def exhibit(shop: Workshop, node_id: NodeId) -> Exhibit:
    task = shop.task
    node, role = task.graph[node_id], task.graph[node_id].role or "coder"
    if node_id == INTEGRATE:
        asked = "Merge the coder nodes' work, and resolve their conflicts."
    else:
        asked = f"Plan the {node.stage} stage." if node.kind == "plan" else node.prompt
    skill = node.skill or shop.team.role(role).file.default_skill
    produced = content(shop.store, task, node_id)
    return Exhibit(node, role, skill, given_to(task, node), asked, produced, own_diff(shop, node))


def track_records(shop: Workshop, exhibits: list[Exhibit]) -> list[TrackRecord]:
    records = {(e.role, e.skill): TrackRecord(e.role, e.skill) for e in exhibits}
    project = shop.task.launch.project
    for task in shop.store.tasks(project, ev.LoopBackTriggered, MOST_TASKS_LOOKED_BACK_ON):
        for loop in reversed(task.all(ev.LoopBackTriggered)):
            for target in loop.targets:
                if (key := author(task, target)) and (record := records.get(key)):
                    record.loops[task.id] += 1
                    record.examples.append(_example(task, loop, target))
                    del record.examples[MOST_EXAMPLES:]
        for record in records.values():
            repairs = (r for r in task.all(ev.SkillIterated) if r.skill == record.skill)
            record.repairs += [f"{task.id}: {r.summary} ({fate(task, r)})" for r in repairs]
    return list(records.values())


def _example(task: Task, loop: ev.LoopBackTriggered, target: NodeId) -> str:
    cause = headline(" ".join((loop.diagnosis or " ".join(loop.feedback)).split()), 400)
    return f"{task.id}: {loop.source} sent {target} back: {cause}"
