"""Projection: which results still hold?

Loop-back, resume, re-planning and fork all come down to this one question.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from graphlemon_dagster.core.attempts import Attempt, Attempts
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import NodeId, digest


@dataclass(frozen=True)
class Freshness:
    # The present fingerprint of each node whose dependencies are settled.
    fingerprints: dict[NodeId, str] = field(default_factory=dict)
    # Each node's latest attempt, if it has the present fingerprint and was not sent back.
    current: dict[NodeId, Attempt] = field(default_factory=dict)
    # The nodes whose current attempt was accepted, with the digest of its output.
    settled: dict[NodeId, str] = field(default_factory=dict)

    def without(self, nodes: Sequence[Node]) -> "Freshness":
        rest = Freshness(self.fingerprints.copy(), self.current.copy(), self.settled.copy())
        for node in nodes:
            if rest.fingerprints.pop(node.id, None):
                rest.current.pop(node.id, None)
                rest.settled.pop(node.id, None)
        return rest


def assess(
    nodes: Sequence[Node],
    known: Freshness,
    attempts: Attempts,
    outdated_at: Mapping[NodeId, int],
    steered_at: int,
) -> Freshness:
    """Finds which of `nodes` are settled. They end the graph, and `known` has those before them.

    `steered_at` is when any node was last sent back, or the task was last resumed.
    """
    found = known.without(nodes)
    for node in nodes:
        digests = tuple(map(found.settled.get, node.inputs))
        if None in digests:
            continue
        fingerprint = found.fingerprints[node.id] = _fingerprint(node.definition, digests)
        if not (history := attempts.get(node.id)):
            continue
        latest = history[-1]
        # A failed gate and a delivery are redone after any steering, since the machine may have
        # been fixed, or the branch deleted.
        perishable = node.traits.delivers or (latest.output and latest.output.failing)
        stale_before = steered_at if perishable else outdated_at.get(node.id, 0)
        if latest.started.fingerprint == fingerprint and latest.started.seq > stale_before:
            found.current[node.id] = latest
            if latest.output and latest.judgment and latest.judgment.ok:
                found.settled[node.id] = latest.output.digest
    return found


def output_digest(
    node: Node, content: str, commit: str | None, preserves_behaviour: bool = False
) -> str:
    """A digest of all that a node's dependents can see of its output."""
    if node.traits.only_orders:
        return digest()
    # The gate reads a script's claim that behaviour is preserved, so the claim is in the digest.
    # It is a suffix because stored digests of outputs without the claim must stay valid.
    return digest(f"{content}=" if preserves_behaviour else content, commit)


# Every step assesses many nodes, of which at most one has a new fingerprint.
_fingerprint = lru_cache(maxsize=8192)(digest)
