"""A manifest with its names resolved, from which a plan's nodes are made."""

import heapq
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from graphlemon_dagster.core.artifacts import ARTIFACT_TYPES
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.manifest import Manifest, NodeSpec, OnFail, Stage
from graphlemon_dagster.core.names import NodeId


@dataclass(frozen=True)
class Vocabulary:
    """The roles, Skills, tools and checks that a plan may name."""

    default_skills: Mapping[str, str]  # by role
    skills: Collection[str]
    tools: Collection[str]
    checks: Collection[str]
    document_prompts: Mapping[str, str]  # by artifact type
    # By name, what is wrong with each Skill that cannot be used.
    broken_skills: Mapping[str, str] = field(default_factory=dict)


class Draft:
    def __init__(
        self,
        stage: Stage,
        manifest: Manifest,
        earlier: Collection[NodeId],
        vocabulary: Vocabulary,
        by_hand: bool,
    ) -> None:
        self.stage, self.manifest, self.earlier = stage, manifest, earlier
        self.vocabulary, self.by_hand = vocabulary, by_hand
        self.specs = {NodeId(f"{stage}.{spec.node_id}"): spec for spec in manifest.nodes}
        # For each node: what it depends on, and whether it must read that input.
        self.inputs: dict[NodeId, dict[NodeId, bool]] = {node: {} for node in self.specs}
        self.loop_targets: dict[NodeId, set[NodeId]] = {node: set() for node in self.specs}
        self._connect()

    def _connect(self) -> None:
        for edge in self.manifest.edges:
            source, target = self.resolve(edge.source), self.resolve(edge.target)
            if source and target and edge.edge_type == "on_failure":
                self.loop_targets.get(source, set()).add(target)
            elif source and target and target in self.specs:
                reads = self.inputs[target].get(source) or edge.edge_type == "needs_judgment"
                self.inputs[target][source] = reads
        for node, spec in self.specs.items():
            for source in filter(None, map(self.resolve, spec.depends_on)):
                self.inputs[node].setdefault(source, True)

    def resolve(self, name: str) -> NodeId | None:
        if (own := NodeId(f"{self.stage}.{name}")) in self.specs:
            return own
        return NodeId(name) if name in self.specs or name in self.earlier else None

    def prompt(self, spec: NodeSpec) -> str:
        written = (spec.task_prompt or "").strip()
        return written or self.vocabulary.document_prompts.get(spec.artifact or "", "")

    def is_join(self, node: NodeId) -> bool:
        inputs, spec = self.inputs[node], self.specs[node]
        is_a_document = spec.artifact_type in self.vocabulary.document_prompts
        prompted = is_a_document or (spec.task_prompt or "").strip()
        return not prompted and bool(inputs) and not any(inputs.values())

    def order(self) -> list[NodeId]:
        """The nodes with dependencies first, and otherwise in the order written."""
        position = {node: index for index, node in enumerate(self.specs)}
        sorter = TopologicalSorter({n: self.inputs[n].keys() & position.keys() for n in position})
        sorter.prepare()
        ordered: list[NodeId] = []
        ready: list[tuple[int, NodeId]] = []
        while sorter.is_active():
            for node in sorter.get_ready():
                heapq.heappush(ready, (position[node], node))
            ordered.append(heapq.heappop(ready)[1])
            sorter.done(ordered[-1])
        return ordered

    def node(self, node: NodeId) -> Node:
        spec = self.specs[node]
        role = spec.subagent_type or self.stage
        judged = spec.judgment is not None and spec.judgment.kind != "none"
        on_fail = spec.on_fail or OnFail(max_attempts=1 if judged else None)
        is_the_engines = spec.artifact and ARTIFACT_TYPES[spec.artifact].is_the_engines
        return Node(
            id=node,
            kind="join" if self.is_join(node) else "work",
            stage=self.stage,
            role=role,
            skill=spec.skill_ref or self.vocabulary.default_skills[role],
            prompt="" if self.is_join(node) else self.prompt(spec),
            artifact=None if is_the_engines else spec.artifact,
            node_type=spec.node_type,
            disallowed_tools=tuple(sorted({tool.capitalize() for tool in spec.disallowed_tools})),
            judgment=spec.judgment if judged else None,
            action=on_fail.action,
            max_attempts=on_fail.max_attempts,
            loop_target=min(self.loop_targets[node], default=None),
            depends_on=tuple(sorted(self.inputs[node])),
        )
