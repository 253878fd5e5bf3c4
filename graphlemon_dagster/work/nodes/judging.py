"""Judges work: a node's output as its plan asks, or earlier work in a node of its own."""

from graphlemon_dagster.core.branch_state import is_finished_by_hand
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.answers import Opinion
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.calls.call import A, Call
from graphlemon_dagster.work.calls.inputs import inputs_of, past_of
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.checks.scripts.running import is_waived
from graphlemon_dagster.work.checks.sequence import ARTIFACTS_VARIABLE, script_of
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.ground_rules import broken_rule
from graphlemon_dagster.work.nodes.mechanical import CHECKS
from graphlemon_dagster.work.nodes.results import ACCEPTED, Finding, answer_key, rejected, topic_of
from graphlemon_dagster.work.outputs import content, own_diff

JUDGING_SKILL = "work-graph-node-review"


def judge_work(step: StepContext, task: Task, node: Node) -> Finding:
    """A model's work must meet the engine's own rules before its plan's judgment is applied."""
    broken = None if is_finished_by_hand(task, node) else broken_rule(step, task, node)
    finding = broken or judge(step, task, node)
    if finding.ok and node.is_script:
        _run_on_the_base(step, task, node)
    return finding


def _run_on_the_base(step: StepContext, task: Task, node: Node) -> None:
    """The gate needs this stored result. Getting it now, while the Coder works, saves a wait."""
    script = script_of(step.store, task, node.id)
    # A script that reads other artifacts must wait, since some may not be written yet.
    if not is_waived(node, script.text) and ARTIFACTS_VARIABLE not in script.text:
        Base.first(step.store, step.workspaces, task).results([script])


def judge(step: StepContext, task: Task, node: Node) -> Finding:
    """Applies the judgment that the node's plan gives it. A node with none is accepted."""
    if node.judgment is None or is_finished_by_hand(task, node):
        return ACCEPTED
    if node.judgment.kind == "mechanical":
        return CHECKS[node.judgment.check_ref or ""](step, task, node)
    return _ask_a_judge(step, task, node, node.judgment.judge_prompt or "")


def _ask_a_judge(step: StepContext, task: Task, node: Node, question: str) -> Finding:
    output = task.output(node.id)
    assert node.role
    text = content(step.store, task, node.id)
    call = Call(
        kind="judge",
        node=node.id,
        role=node.role,
        skill=JUDGING_SKILL,
        form=Opinion,
        template="judge",
        values={
            "node": node,
            "inputs": [] if node.traits.only_joins else inputs_of(step.store, task, node),
            "diff": own_diff(step.workspaces.clone, task, node),
            "question": question.replace("{content}", text),
            "output": None if "{content}" in question else text,
        },
        cache_key=answer_key(task, node.id, "judge"),
        stage=node.stage,
        disallowed_tools=node.disallowed_tools,
    )
    opinion = ask_at(step, call, f"{safe_name(node.id)}-judge", output.commit)
    return ACCEPTED if opinion.ok else rejected(*opinion.issues)


def opinion_call(
    step: StepContext,
    task: Task,
    node: Node,
    kind: str,
    skill: str,
    form: type[A],
    **values: object,
) -> Call[A]:
    """A call in which a node judges the work before it."""
    assert node.role
    store = step.store
    shown = {"inputs": inputs_of(store, task, node), "past": past_of(store, task, node)}
    return Call(
        kind=kind,
        node=node.id,
        role=node.role,
        skill=skill,
        form=form,
        template=kind,
        values={**shown, **values},
        cache_key=answer_key(task, node.id, kind),
        topic=topic_of(task, node.id, kind),
    )
