"""Projection: what waits for a person's approval?"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import PLAN_NODE, REVIEW
from graphlemon_dagster.core.names import NodeId, digest
from graphlemon_dagster.core.settings import ApprovalSubject
from graphlemon_dagster.core.task import Task


def due_approval(task: Task) -> ev.Approved | None:
    """The approval that a person can give now. It covers exactly what they were shown."""
    return next(filter(None, (_approval(task, subject) for subject in _unapproved(task))), None)


def held_nodes(task: Task) -> set[NodeId]:
    """The nodes that must wait for an approval."""
    last = [node for subject in _unapproved(task) for node in _last_nodes(task, subject)]
    return task.graph.descendants(last) if last else set()


def nodes_to_approve(task: Task) -> list[NodeId]:
    """The nodes whose output a person should read before they give the approval that is due."""
    if not (approval := due_approval(task)) or task.is_small:
        return []
    if approval.subject == "documents":
        return [node.id for node in task.graph.planned("planner")]
    return _last_nodes(task, approval.subject)


def _unapproved(task: Task) -> list[ApprovalSubject]:
    given = {(approval.subject, approval.digest) for approval in task.all(ev.Approved)}
    return [
        subject
        for subject in task.settings.approve
        if _last_nodes(task, subject)
        and not ((approval := _approval(task, subject)) and (subject, approval.digest) in given)
    ]


def _last_nodes(task: Task, subject: ApprovalSubject) -> list[NodeId]:
    """The nodes after which the task pauses for this approval."""
    # A small goal's interface replaces both documents and plans, so it is approved only once.
    if task.is_small:
        return [PLAN_NODE["planner"]] if subject == min(task.settings.approve) else []
    nodes = [REVIEW] if subject == "documents" else [PLAN_NODE["coder"], PLAN_NODE["validator"]]
    return [node for node in nodes if node in task.graph]


def _approval(task: Task, subject: ApprovalSubject) -> ev.Approved | None:
    settled = task.freshness.settled
    if not all(node in settled for node in _last_nodes(task, subject)):
        return None
    if task.is_small:
        shown = [task.interface]
    elif subject == "documents":
        shown = [settled[node.id] for node in task.graph.planned("planner")]
    else:
        planned = (*task.graph.planned("coder"), *task.graph.planned("validator"))
        shown = [node.definition for node in planned]
    return ev.Approved(subject=subject, digest=digest(shown))


def approval_request(task: Task, subject: ApprovalSubject) -> str:
    then = f"run `graphlemon approve {task.id}`, or send a node back."
    if task.is_small:
        return f"This small goal's interface awaits approval:\n{task.interface}\nTo go on, {then}"
    return (
        f"The {subject} await approval. Read them with `graphlemon export {task.id}`, then {then}"
    )
