"""Runs a node, with the two functions that its kind has: one to produce, and one to judge."""

from collections.abc import Callable, Mapping

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.freshness import output_digest
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.kinds import Kind
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.next_step import may_run
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes import (
    acceptance,
    baseline,
    deliver,
    integrate,
    join,
    plan,
    review,
    verdict,
    work,
)
from graphlemon_dagster.work.nodes.attempt import attempt
from graphlemon_dagster.work.nodes.judging import judge, judge_work
from graphlemon_dagster.work.nodes.results import Finding, NodeResult
from graphlemon_dagster.work.outages import outages_journaled

Produce = Callable[[StepContext, Task, Node], NodeResult]
Judge = Callable[[StepContext, Task, Node], Finding]

_KINDS: Mapping[Kind, tuple[Produce, Judge]] = {
    "baseline": (baseline.measure, judge),
    "plan": (plan.write_plan, plan.check_plan),
    "work": (work.do_work, judge_work),
    "join": (join.join_inputs, judge),
    "review": (review.review_documents, review.read_review),
    "integrate": (integrate.make_commit, judge),
    "acceptance": (acceptance.check_commit, judge),
    "verdict": (verdict.give_verdict, verdict.read_verdict),
    "deliver": (deliver.deliver_branch, deliver.push_if_asked),
}


def run_node(step: StepContext, node_id: NodeId) -> ev.AttemptJudged | None:
    """Returns the node's judgment, or None if it could not run or was not needed."""
    with step.locks.held("node", step.journal.task_id, node_id):
        if may_run(task := step.journal.read(), node_id):
            with outages_journaled(step.store.home, step.journal):
                return _run(step, task.graph[node_id])
    return None


def _run(step: StepContext, node: Node) -> ev.AttemptJudged | None:
    produce, appraise = _KINDS[node.kind]
    return attempt(
        step.journal,
        node,
        step.limits,
        produce=lambda task: _stored(step, task, node, produce(step, task, node)),
        judge=lambda task: appraise(step, task, node),
    )


def _stored(step: StepContext, task: Task, node: Node, result: NodeResult) -> ev.Output:
    (text,) = step.store.put(result.content)
    digest = output_digest(node, text, result.commit, result.behaviour_preserving)
    return ev.Output(
        digest=task.output(node.id).digest if result.is_a_repeat else digest,
        content=text,
        summary=headline(result.summary, 200),
        parent=result.parent,
        commit=result.commit,
        left_out=result.left_out,
        dropped=result.dropped,
        warnings=result.warnings,
        failing=result.failing,
        branch=result.branch,
        behaviour_preserving=result.behaviour_preserving,
    )
