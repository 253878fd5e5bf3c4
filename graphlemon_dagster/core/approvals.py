"""Projection: what waits for a person's approval?"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import PLAN_NODE, REVIEW
from graphlemon_dagster.core.names import NodeId, digest
from graphlemon_dagster.core.settings import Gate
from graphlemon_dagster.core.task import Task


def due_approval(task: Task) -> ev.GateApproved | None:
    """The approval that a person can give now. It covers exactly what they were shown."""
    return next(filter(None, (_approval(task, gate) for gate in _closed_gates(task))), None)


def held_nodes(task: Task) -> set[NodeId]:
    """The nodes behind a gate that is not approved."""
    keepers = [node for gate in _closed_gates(task) for node in _keepers(task, gate)]
    return task.graph.descendants(keepers) if keepers else set()


def _closed_gates(task: Task) -> list[Gate]:
    given = {(approval.gate, approval.digest) for approval in task.all(ev.GateApproved)}
    return [
        gate
        for gate in task.settings.approve
        if _keepers(task, gate)
        and not ((approval := _approval(task, gate)) and (gate, approval.digest) in given)
    ]


def _keepers(task: Task, gate: Gate) -> list[NodeId]:
    nodes = [REVIEW] if gate == "documents" else [PLAN_NODE["coder"], PLAN_NODE["validator"]]
    return [node for node in nodes if node in task.graph]


def _approval(task: Task, gate: Gate) -> ev.GateApproved | None:
    settled = task.freshness.settled
    if not all(node in settled for node in _keepers(task, gate)):
        return None
    if gate == "documents":
        shown = [settled[node.id] for node in task.graph.planned("planner")]
    else:
        planned = (*task.graph.planned("coder"), *task.graph.planned("validator"))
        shown = [node.definition for node in planned]
    return ev.GateApproved(gate=gate, digest=digest(shown))
