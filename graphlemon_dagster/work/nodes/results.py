"""What running a node gives, and what judging it gives."""

from dataclasses import dataclass

from graphlemon_dagster.core.events import CommitsTakenUp, GoalCorrected
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task


@dataclass(frozen=True)
class NodeResult:
    content: str
    summary: str = ""
    parent: str | None = None
    commit: str | None = None
    left_out: tuple[str, ...] = ()
    failing: bool = False
    branch: str | None = None
    dropped: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The output means the same as the node's last one, so its dependents need not run again.
    is_a_repeat: bool = False
    behaviour_preserving: bool = False


@dataclass(frozen=True)
class Finding:
    ok: bool
    issues: tuple[str, ...] = ()
    targets: tuple[NodeId, ...] | None = None
    plan: Plan | None = None
    warnings: tuple[str, ...] = ()
    for_planted_faults: bool = False


ACCEPTED = Finding(ok=True)


def rejected(*issues: str, targets: tuple[NodeId, ...] | None = None) -> Finding:
    return Finding(False, issues or ("It was rejected, and no reason was given.",), targets)


def answer_key(task: Task, node: NodeId, kind: str) -> str:
    """The cache key for the answer that a call of this kind gives the node's latest attempt."""
    attempt = task.attempts[node][-1]
    return f"{kind} {attempt.case} {attempt.started.fingerprint} {task.outdated_at.get(node, 0)}"


def topic_of(task: Task, node: NodeId, kind: str) -> str:
    """A node's calls share a topic for as long as it is given the same goal, inputs and commits."""
    fingerprint = task.attempts[node][-1].started.fingerprint
    return f"{kind} {node} {fingerprint} {task.last_seq(GoalCorrected, CommitsTakenUp)}"
