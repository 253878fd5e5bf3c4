"""Projection: what has become of a node's last output?"""

from dataclasses import dataclass

from graphlemon_dagster.core.attempts import Attempt
from graphlemon_dagster.core.branch_state import deliveries
from graphlemon_dagster.core.graph import FINAL_VERDICT, INTEGRATE
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task


@dataclass(frozen=True)
class Standing:
    words: str
    passed: bool | None  # None until it has been judged
    issues: tuple[str, ...] = ()


def standing_of(task: Task, node: NodeId) -> Standing:
    """The state of the last output of a node that has one."""
    attempt = next(attempt for attempt in reversed(task.attempts[node]) if attempt.output)
    name = f"Attempt {attempt.number}"
    if not attempt.judgment:
        return Standing(f"{name}, which has not been judged yet", None)
    if not attempt.judgment.ok:
        return Standing(f"{name}, REJECTED", False, attempt.judgment.issues)
    if node == INTEGRATE:
        return _of_the_change(task, attempt, name)
    if task.output(node).failing:
        return Standing(
            f"{name}, in which a check FAILS", False, issues=(task.output(node).summary,)
        )
    return Standing(f"{name}, accepted", True)


def _of_the_change(task: Task, attempt: Attempt, name: str) -> Standing:
    """The state of `integrate`'s output, which the verdict judges and a delivery makes final."""
    verdict, made_at = task.freshness.current.get(FINAL_VERDICT), attempt.started.seq
    if later := [stored.output for stored in deliveries(task) if stored.seq > made_at]:
        branch, commit = later[-1].branch, later[-1].commit or ""
        return Standing(f"{name}, DELIVERED as {commit[:12]} on {branch}", True)
    if verdict and verdict.judgment and not verdict.judgment.ok:
        return Standing(f"{name}, REJECTED by the gate", False, verdict.judgment.issues)
    return Standing(f"{name}, not checked yet", None)
