"""Builds a task's graph, by placing the three stages' plans between the engine's own nodes.

A change to the edges here changes stored tasks' fingerprints, unless it depends on their `Shape`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from graphlemon_dagster.core.graph import (
    ACCEPTANCE,
    BASELINE,
    DELIVER,
    FINAL_VERDICT,
    INTEGRATE,
    PLAN_NODE,
    REVIEW,
    Fact,
    Graph,
    Node,
    Plan,
)
from graphlemon_dagster.core.kinds import Kind
from graphlemon_dagster.core.manifest import STAGES, Stage
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.shape import Shape

Ids = tuple[NodeId, ...]


def build_graph(
    shape: Shape,
    facts: Mapping[str, Fact],
    plans: Mapping[Stage, Plan],
    by_hand: Mapping[Stage, Plan],
) -> Graph:
    """Builds the graph.

    A stage that is missing from `plans` is not planned yet, and one that is in `by_hand` gets no
    plan node.
    """
    return Graph(_Builder(shape, facts, plans, by_hand).build())


def code_plan_states_interface(shape: Shape, by_hand: Mapping[Stage, Plan]) -> bool:
    """Whether `plan_code` must state the interface.

    It must if there are no documents, as under `--quick`.
    """
    has_no_documents = "planner" in by_hand and not by_hand["planner"].nodes
    return bool(shape.stock_plans) and has_no_documents and "coder" not in by_hand


@dataclass
class _Builder:
    shape: Shape
    facts: Mapping[str, Fact]
    plans: Mapping[Stage, Plan]
    by_hand: Mapping[Stage, Plan]
    nodes: list[Node] = field(default_factory=list)

    def build(self) -> list[Node]:
        self._add(BASELINE, "baseline")
        documents = self._add_stage("planner", BASELINE)
        if documents and not self._is_small:
            self._add(REVIEW, "review", _leaves(documents), _worked_on(documents))
        reviewed = self.nodes[-1].id
        code = self._add_stage("coder", reviewed)
        self._add(INTEGRATE, "integrate", _leaves(code), _ids(code), artifact="code_diff")
        checks = self._add_stage("validator", PLAN_NODE["coder"] if self._is_quick else reviewed)
        artifacts = _ids([node for node in self.nodes if node.artifact])
        checked = (INTEGRATE, *_leaves(checks))
        self._add(ACCEPTANCE, "acceptance", checked, artifacts, artifact="test_report")
        judged = (*self._documents_for("verdict"), INTEGRATE, *_worked_on(checks))
        self._add(FINAL_VERDICT, "verdict", (ACCEPTANCE,), judged, interface=self._interface)
        self._add(DELIVER, "deliver", (FINAL_VERDICT,), (INTEGRATE,))
        return self.nodes

    @property
    def _is_small(self) -> bool:
        return self.plans.get("planner", Plan()).small

    @property
    def _is_quick(self) -> bool:
        return code_plan_states_interface(self.shape, self.by_hand)

    @property
    def _interface(self) -> str:
        stated = (self.plans[stage].interface for stage in STAGES if stage in self.plans)
        return next(filter(None, stated), "")

    def _add(
        self, node_id: NodeId, kind: Kind, depends_on: Ids = (), reads: Ids = (), **own: object
    ) -> None:
        part = self.shape.part(kind)
        placed = {"id": node_id, "kind": kind, "depends_on": depends_on, "reads": reads}
        facts = {"facts": tuple(self.facts[name] for name in part.facts)}
        self.nodes.append(Node.model_validate(dict(part) | placed | facts | own))

    def _add_stage(self, stage: Stage, after: NodeId) -> list[Node]:
        """Returns the stage's nodes: its plan node, if it has one, and those of its plan."""
        known, reads, root = _ids(self.nodes), self._documents_for(stage), after
        if (plan := self._plan_without_a_call(stage)) is None:
            plan, root = self.plans.get(stage, Plan()), PLAN_NODE[stage]
            offered = _ids(Graph(self.nodes).planned("planner"))
            self._add(root, "plan", (after,), reads, stage=stage, role=stage, facts=offered)
        self.nodes += _attached(plan, root, known, reads=reads, interface=self._interface)
        return self.nodes[len(known) :]

    def _plan_without_a_call(self, stage: Stage) -> Plan | None:
        if stage in self.by_hand:
            return self.by_hand[stage]
        is_stock = self._is_small or (self._is_quick and stage == "validator")
        return self.shape.stock_plans.get(stage) if is_stock else None

    def _documents_for(self, reader: Stage | Literal["verdict"]) -> Ids:
        given = self.shape.documents.get(reader, ())
        return _ids([node for node in self.nodes if node.artifact in given])


def _attached(plan: Plan, root: NodeId, known: Collection[NodeId], **given: object) -> list[Node]:
    own = set(_ids(plan.nodes))
    attached = []
    for node in plan.nodes:
        # A stale plan may name a document that is gone. It is made again before its nodes run.
        kept = tuple(other for other in node.depends_on if other in own or other in known)
        depends_on = (root, *kept) if own.isdisjoint(kept) else kept
        attached.append(node.changed(depends_on=depends_on, **given))
    return attached


def _ids(nodes: Sequence[Node]) -> Ids:
    return tuple(node.id for node in nodes)


def _worked_on(stage: Sequence[Node]) -> Ids:
    return _ids([node for node in stage if node.traits.is_planned])


def _leaves(nodes: Sequence[Node]) -> Ids:
    needed = {other for node in nodes for other in node.depends_on}
    return tuple(node.id for node in nodes if node.id not in needed)
