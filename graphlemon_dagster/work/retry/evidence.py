"""What jurors and Fix-Skill are shown of a node, and of the project's past."""

import platform
from collections import Counter
from dataclasses import dataclass, field

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import ACCEPTANCE, BASELINE, Node
from graphlemon_dagster.core.loops import sender
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.reports import GateReport
from graphlemon_dagster.core.stats import author
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import fate
from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.calls.inputs import given_to
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.plan import plan_request
from graphlemon_dagster.work.outputs import content, gate_report, own_diff

MOST_TASKS_LOOKED_BACK_ON = 200
MOST_EXAMPLES = 8


@dataclass(frozen=True)
class Evidence:
    node: Node
    role: str
    skill: str
    given: list[Node]
    asked: str
    produced: str
    diff: str | None


@dataclass(frozen=True)
class Scene:
    """What surrounds a failure: the checks that ran, and the machine that they ran on."""

    baseline: ev.Output | None
    gate: GateReport | None
    system: str


@dataclass
class TrackRecord:
    """How one role has fared with one Skill, over the project's tasks."""

    role: str
    skill: str
    loops: Counter[str] = field(default_factory=Counter)  # by task
    examples: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def evidence_of(step: StepContext, task: Task, node_id: NodeId) -> Evidence:
    node = task.graph[node_id]
    return Evidence(
        node,
        role=node.acting_role,
        skill=node.skill or step.registry.role(node.acting_role).file.default_skill,
        given=given_to(task, node),
        asked=_request_to(task, node),
        produced=content(step.store, task, node_id),
        diff=own_diff(step.workspaces.clone, task, node),
    )


def _request_to(task: Task, node: Node) -> str:
    if node.stage and node.traits.makes_plan:
        return plan_request(task, node.stage)
    return node.prompt or node.traits.duty


def scene_of(store: Store, task: Task, *, with_the_gate: bool) -> Scene:
    return Scene(
        task.last_output(BASELINE),
        gate_report(store, task) if with_the_gate and task.last_output(ACCEPTANCE) else None,
        f"{platform.system()} on {platform.machine()}",
    )


def track_records(store: Store, project: str, candidates: list[Evidence]) -> list[TrackRecord]:
    records = {(e.role, e.skill): TrackRecord(e.role, e.skill) for e in candidates}
    for task in store.tasks(project, ev.LoopBackTriggered, MOST_TASKS_LOOKED_BACK_ON):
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
    return f"{task.id}: {sender(loop.source, loop.targets)} sent {target} back: {cause}"
