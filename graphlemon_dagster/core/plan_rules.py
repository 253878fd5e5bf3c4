"""Turns a manifest into a plan, or refuses it with every error at once."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from graphlemon_dagster.core.artifacts import ARTIFACT_TYPES, HELD_OUT_SCRIPT, artifacts_for
from graphlemon_dagster.core.graph import INTEGRATE, Node, Plan, distances_from
from graphlemon_dagster.core.manifest import Manifest, NodeSpec, OnFail, Stage
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.wording import some

MOST_NODES_FROM_A_MODEL = 50
MOST_NODES_BY_HAND = 1000


@dataclass(frozen=True)
class Vocabulary:
    """What a plan may name. It is handed in, so no plan can add to it."""

    default_skills: Mapping[str, str]  # by role
    skills: Collection[str]
    tools: Collection[str]
    checks: Collection[str]
    document_prompts: Mapping[str, str]  # by artifact type
    # By name, what is wrong with each Skill that cannot be used.
    broken_skills: Mapping[str, str] = field(default_factory=dict)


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
    draft = _Draft(stage, manifest, earlier_ids(stage, planner_ids), vocabulary, by_hand)
    if errors := tuple(dict.fromkeys(draft.errors())):
        return PlanErrors(errors)
    preserving = manifest.behaviour_preserving and stage == "validator"
    return Plan(nodes=tuple(map(draft.stamped, draft.order())), behaviour_preserving=preserving)


def earlier_ids(stage: Stage, planner_ids: Collection[NodeId]) -> list[NodeId]:
    """The nodes outside a stage's plan that it may depend on."""
    return {"planner": [], "coder": [*planner_ids], "validator": [*planner_ids, INTEGRATE]}[stage]


class _Draft:
    """A manifest with its names resolved."""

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
            source, target = self._resolve(edge.source), self._resolve(edge.target)
            if source and target and edge.edge_type == "on_failure":
                self.loop_targets.get(source, set()).add(target)
            elif source and target and target in self.specs:
                reads = self.inputs[target].get(source) or edge.edge_type == "needs_judgment"
                self.inputs[target][source] = reads
        for node, spec in self.specs.items():
            for source in filter(None, map(self._resolve, spec.depends_on)):
                self.inputs[node].setdefault(source, True)

    def _resolve(self, name: str) -> NodeId | None:
        if (own := NodeId(f"{self.stage}.{name}")) in self.specs:
            return own
        return NodeId(name) if name in self.specs or name in self.earlier else None

    def _prompt(self, spec: NodeSpec) -> str:
        written = (spec.task_prompt or "").strip()
        return written or self.vocabulary.document_prompts.get(spec.artifact or "", "")

    def _is_join(self, node: NodeId) -> bool:
        inputs, spec = self.inputs[node], self.specs[node]
        prompted = (
            spec.task_prompt or ""
        ).strip() or spec.artifact_type in self.vocabulary.document_prompts
        return not prompted and bool(inputs) and not any(inputs.values())

    def order(self) -> list[NodeId]:
        """Dependencies first, and otherwise as written."""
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

    def stamped(self, node: NodeId) -> Node:
        spec = self.specs[node]
        role = spec.subagent_type or self.stage
        judged = spec.judgment is not None and spec.judgment.kind != "none"
        on_fail = spec.on_fail or OnFail(max_attempts=1 if judged else None)
        is_the_engines = spec.artifact and ARTIFACT_TYPES[spec.artifact].is_the_engines
        return Node(
            id=node,
            kind="join" if self._is_join(node) else "work",
            stage=self.stage,
            role=role,
            skill=spec.skill_ref or self.vocabulary.default_skills[role],
            prompt="" if self._is_join(node) else self._prompt(spec),
            artifact=None if is_the_engines else spec.artifact,
            node_type=spec.node_type,
            disallowed_tools=tuple(sorted({tool.capitalize() for tool in spec.disallowed_tools})),
            judgment=spec.judgment if judged else None,
            action=on_fail.action,
            max_attempts=on_fail.max_attempts,
            loop_target=min(self.loop_targets[node], default=None),
            depends_on=tuple(sorted(self.inputs[node])),
        )

    def errors(self) -> Iterator[str]:
        uses = Counter(spec.node_id for spec in self.manifest.nodes)
        yield from (f"The id {name!r} is used {n} times." for name, n in uses.items() if n > 1)
        yield from self._reference_errors()
        yield from self._cycle_errors()
        for node, spec in self.specs.items():
            found = (*self._word_errors(spec), *self._node_errors(node), *self._loop_errors(node))
            yield from (f"Node {spec.node_id!r}: {error}" for error in found)
        scripts = [spec for spec in self.manifest.nodes if spec.artifact == HELD_OUT_SCRIPT]
        if self.stage == "validator" and not scripts:
            yield f"No node promotes a {HELD_OUT_SCRIPT}, so nothing would check the code."

    def _reference_errors(self) -> Iterator[str]:
        named = [name for spec in self.manifest.nodes for name in spec.depends_on]
        named += [name for edge in self.manifest.edges for name in (edge.source, edge.target)]
        outside = some(self.earlier, 60) or "nothing"
        for name in named:
            if not self._resolve(name):
                yield f"{name!r} is not in this plan. Outside it, you may depend on: {outside}."
        for edge in self.manifest.edges:
            changed = edge.source if edge.edge_type == "on_failure" else edge.target
            if self._resolve(changed) in self.earlier:
                yield f"The edge {edge.source!r} → {edge.target!r} would change an earlier stage."

    def _cycle_errors(self) -> Iterator[str]:
        try:
            self.order()
        except CycleError as error:
            yield f"These nodes form a cycle: {' → '.join(error.args[1])}."

    def _word_errors(self, spec: NodeSpec) -> Iterator[str]:
        known = self.vocabulary
        words: list[tuple[str, str | None, Collection[str]]] = [
            ("role", spec.subagent_type, known.default_skills),
            ("Skill", spec.skill_ref, known.skills),
            ("check", spec.judgment.check_ref if spec.judgment else None, known.checks),
            ("artifact type", spec.artifact, artifacts_for(self.stage)),
            ("artifact type", spec.artifact_type, artifacts_for(self.stage)),
            *(("tool", tool.capitalize(), known.tools) for tool in spec.disallowed_tools),
        ]
        for what, word, choices in words:
            if what == "Skill" and word and word in known.broken_skills:
                yield f"the Skill {word} cannot be used. {known.broken_skills[word]}"
            elif word is not None and word not in choices:
                yield f"unknown {what} {word!r}; choose from {', '.join(sorted(choices))}."

    def _node_errors(self, node: NodeId) -> Iterator[str]:
        spec, judgment = self.specs[node], self.specs[node].judgment
        if not self._prompt(spec) and not self._is_join(node):
            yield "it needs a task_prompt, unless all of its incoming edges are zero_token."
        if judgment and judgment.kind == "mechanical" and not judgment.check_ref:
            yield "a mechanical judgment needs a check_ref."
        if judgment and judgment.check_ref == "has_changes" and self.stage != "coder":
            yield "has_changes can never pass here: only the coder stage's edits are kept."
        if judgment and judgment.kind == "llm" and not (judgment.judge_prompt or "").strip():
            yield "an llm judgment needs a judge_prompt."
        if judgment and judgment.kind == "none" and (judgment.check_ref or judgment.judge_prompt):
            yield 'its judgment would never run: set its kind to "mechanical" or "llm".'
        if spec.artifact == HELD_OUT_SCRIPT and INTEGRATE in distances_from(node, self.inputs):
            yield "a script is written without seeing the code, so it cannot depend on integrate."

    def _loop_errors(self, node: NodeId) -> Iterator[str]:
        action = (self.specs[node].on_fail or OnFail()).action
        targets = self.loop_targets[node]
        if action == "dynamic_loop_back" and not self.by_hand:
            yield "dynamic_loop_back is for hand-written plans; use loop_back or retry_self."
        if action != "loop_back":
            if targets:
                yield "it has an on_failure edge, but its on_fail action is not loop_back."
        elif len(targets) != 1:
            yield f"loop_back needs exactly one on_failure edge from it, not {len(targets)}."
        elif not self._can_loop_back(node, *targets):
            yield "its on_failure edge must end at an ancestor, in this plan, that has a prompt."

    def _can_loop_back(self, node: NodeId, target: NodeId) -> bool:
        is_ancestor = target != node and target in distances_from(node, self.inputs)
        return is_ancestor and target in self.specs and not self._is_join(target)
