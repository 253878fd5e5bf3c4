"""Finds all that is wrong with a plan, so that its author hears every error at once."""

from collections import Counter
from collections.abc import Collection, Iterator
from graphlib import CycleError

from graphlemon_dagster.core.artifacts import HELD_OUT_SCRIPT, artifacts_for
from graphlemon_dagster.core.graph import INTEGRATE, distances_from
from graphlemon_dagster.core.manifest import NodeSpec, OnFail
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.plan_draft import Draft
from graphlemon_dagster.core.wording import some


def errors_in(draft: Draft) -> Iterator[str]:
    uses = Counter(spec.node_id for spec in draft.manifest.nodes)
    yield from (f"The id {name!r} is used {n} times." for name, n in uses.items() if n > 1)
    yield from _reference_errors(draft)
    yield from _cycle_errors(draft)
    for node, spec in draft.specs.items():
        found = (*_word_errors(draft, spec), *_node_errors(draft, node), *_loop_errors(draft, node))
        yield from (f"Node {spec.node_id!r}: {error}" for error in found)
    scripts = [spec for spec in draft.manifest.nodes if spec.artifact == HELD_OUT_SCRIPT]
    if draft.stage == "validator" and not scripts:
        yield f"No node promotes a {HELD_OUT_SCRIPT}, so nothing would check the code."


def _reference_errors(draft: Draft) -> Iterator[str]:
    named = [name for spec in draft.manifest.nodes for name in spec.depends_on]
    named += [name for edge in draft.manifest.edges for name in (edge.source, edge.target)]
    outside = some(draft.earlier, 60) or "nothing"
    for name in named:
        if not draft.resolve(name):
            yield f"{name!r} is not in this plan. Outside it, you may depend on: {outside}."
    for edge in draft.manifest.edges:
        changed = edge.source if edge.edge_type == "on_failure" else edge.target
        if draft.resolve(changed) in draft.earlier:
            yield f"The edge {edge.source!r} → {edge.target!r} would change an earlier stage."


def _cycle_errors(draft: Draft) -> Iterator[str]:
    try:
        draft.order()
    except CycleError as error:
        yield f"These nodes form a cycle: {' → '.join(error.args[1])}."


def _word_errors(draft: Draft, spec: NodeSpec) -> Iterator[str]:
    known = draft.vocabulary
    words: list[tuple[str, str | None, Collection[str]]] = [
        ("role", spec.subagent_type, known.default_skills),
        ("Skill", spec.skill_ref, known.skills),
        ("check", spec.judgment.check_ref if spec.judgment else None, known.checks),
        ("artifact type", spec.artifact, artifacts_for(draft.stage)),
        ("artifact type", spec.artifact_type, artifacts_for(draft.stage)),
        *(("tool", tool.capitalize(), known.tools) for tool in spec.disallowed_tools),
    ]
    for what, word, choices in words:
        if what == "Skill" and word and word in known.broken_skills:
            yield f"the Skill {word} cannot be used. {known.broken_skills[word]}"
        elif word is not None and word not in choices:
            yield f"unknown {what} {word!r}; choose from {', '.join(sorted(choices))}."


def _node_errors(draft: Draft, node: NodeId) -> Iterator[str]:
    spec, judgment = draft.specs[node], draft.specs[node].judgment
    if not draft.prompt(spec) and not draft.is_join(node):
        yield "it needs a task_prompt, unless all of its incoming edges are zero_token."
    if judgment and judgment.kind == "mechanical" and not judgment.check_ref:
        yield "a mechanical judgment needs a check_ref."
    if judgment and judgment.check_ref == "has_changes" and draft.stage != "coder":
        yield "has_changes can never pass here: only the coder stage's edits are kept."
    if judgment and judgment.kind == "llm" and not (judgment.judge_prompt or "").strip():
        yield "an llm judgment needs a judge_prompt."
    if judgment and judgment.kind == "none" and (judgment.check_ref or judgment.judge_prompt):
        yield 'its judgment would never run: set its kind to "mechanical" or "llm".'
    if spec.artifact == HELD_OUT_SCRIPT and INTEGRATE in distances_from(node, draft.inputs):
        yield "a script is written without seeing the code, so it cannot depend on integrate."


def _loop_errors(draft: Draft, node: NodeId) -> Iterator[str]:
    action = (draft.specs[node].on_fail or OnFail()).action
    targets = draft.loop_targets[node]
    if action == "dynamic_loop_back" and not draft.by_hand:
        yield "dynamic_loop_back is for hand-written plans; use loop_back or retry_self."
    if action != "loop_back":
        if targets:
            yield "it has an on_failure edge, but its on_fail action is not loop_back."
    elif len(targets) != 1:
        yield f"loop_back needs exactly one on_failure edge from it, not {len(targets)}."
    elif not _can_loop_back(draft, node, *targets):
        yield "its on_failure edge must end at an ancestor, in this plan, that has a prompt."


def _can_loop_back(draft: Draft, node: NodeId, target: NodeId) -> bool:
    is_ancestor = target != node and target in distances_from(node, draft.inputs)
    return is_ancestor and target in draft.specs and not draft.is_join(target)
