"""Finds the node that a person has named."""

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.jury import can_be_blamed
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task


def find_node(task: Task, name: str) -> Node:
    """Finds a node by its id, its op's name in Dagster, or its name in its plan."""
    found = [n for n in task.graph if name in (n.id, safe_name(n.id))]
    found = found or [n for n in task.graph if n.name == name]
    if len(found) != 1:
        known = ", ".join(node.id for node in (found or list(task.graph))[:60])
        raise BadInput(f"{name!r} does not name one node of {task.id}. Choose from: {known}.")
    return found[0]


def node_to_redo(task: Task, name: str) -> Node:
    node = find_node(task, name)
    if not can_be_sent_back(task, node):
        raise BadInput(f"{node.id} is run by the engine. Name a node that a model works on.")
    return node


def can_be_sent_back(task: Task, node: Node) -> bool:
    """Whether a person may send the node back.

    Unlike a jury, they may name the review or the verdict.
    """
    return node.traits.calls_model or can_be_blamed(task, node)
