"""Projection: which rejections are open, and whom do they send back?"""

from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.manifest import Action
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task


@dataclass(frozen=True)
class Rejection:
    case: str
    source: NodeId
    action: Action
    feedback: tuple[str, ...]
    targets: tuple[NodeId, ...] | None  # None until the jury has chosen
    ruling: ev.VotesTallied | None = None


def open_rejections(task: Task) -> list[Rejection]:
    """The rejections that await an answer: nodes' in graph order, and then people's."""
    found = []
    for node_id, attempt in task.freshness.current.items():
        judgment = attempt.judgment
        if judgment and not judgment.ok and attempt.case not in task.answered:
            node = task.graph[node_id]
            targets = judgment.targets if judgment.targets is not None else _fixed_targets(node)
            # If the judgment names the node itself, the node retries, whatever its plan says to do
            # on a failure.
            action = "retry_self" if targets == (node_id,) else node.action
            found.append(_ruled(task, attempt.case, node_id, action, judgment.issues, targets))
    for bug in task.all(ev.BugRecorded):
        case = report_case(bug.seq)
        if bug.origin == "person" and case not in task.answered:
            feedback = (bug.description,)
            found.append(_ruled(task, case, ev.PERSON, "dynamic_loop_back", feedback, None))
    return found


def report_case(seq: int) -> str:
    return f"{ev.PERSON}#{seq}"


def _fixed_targets(node: Node) -> tuple[NodeId, ...] | None:
    match node.action:
        case "retry_self":
            return (node.id,)
        case "loop_back" | "hard_fail":
            return (node.loop_target,) if node.loop_target else ()
        case "dynamic_loop_back":
            return None


def _ruled(
    task: Task,
    case: str,
    source: NodeId,
    action: Action,
    feedback: tuple[str, ...],
    targets: tuple[NodeId, ...] | None,
) -> Rejection:
    ruling = next((ruling for ruling in task.all(ev.VotesTallied) if ruling.case == case), None)
    if ruling:
        # A newer plan may have dropped the node that was blamed.
        targets = (ruling.target,) if ruling.target and ruling.target in task.graph else ()
    return Rejection(case, source, action, feedback, targets, ruling)
