"""Turns a manifest into a plan, or refuses it with every error at once."""

from collections.abc import Collection
from dataclasses import dataclass

from graphlemon_dagster.core.graph import INTEGRATE, Plan
from graphlemon_dagster.core.manifest import Manifest, Stage
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.plan_draft import Draft, Vocabulary
from graphlemon_dagster.core.plan_errors import errors_in

MOST_NODES_FROM_A_MODEL = 50
MOST_NODES_BY_HAND = 1000


@dataclass(frozen=True)
class PlanErrors:
    errors: tuple[str, ...]


def compile_plan(
    stage: Stage,
    manifest: Manifest,
    planner_ids: Collection[NodeId],
    vocabulary: Vocabulary,
    *,
    by_hand: bool,
) -> Plan | PlanErrors:
    most = MOST_NODES_BY_HAND if by_hand else MOST_NODES_FROM_A_MODEL
    if not 0 < len(manifest.nodes) <= most:
        return PlanErrors((f"The plan has {len(manifest.nodes)} nodes; it needs 1 to {most}.",))
    draft = Draft(stage, manifest, earlier_ids(stage, planner_ids), vocabulary, by_hand)
    if errors := tuple(dict.fromkeys(errors_in(draft))):
        return PlanErrors(errors)
    preserving = manifest.behaviour_preserving and stage == "validator"
    return Plan(nodes=tuple(map(draft.node, draft.order())), behaviour_preserving=preserving)


def earlier_ids(stage: Stage, planner_ids: Collection[NodeId]) -> list[NodeId]:
    """The nodes outside a stage's plan that it may depend on."""
    return {"planner": [], "coder": [*planner_ids], "validator": [*planner_ids, INTEGRATE]}[stage]
