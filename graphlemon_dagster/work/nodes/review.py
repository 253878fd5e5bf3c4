"""The `review` node: judges the Planner's documents, before any code is paid for."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import PLAN_NODE, Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.answers import Review
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.judging import opinion_call
from graphlemon_dagster.work.nodes.results import ACCEPTED, Finding, NodeResult, rejected
from graphlemon_dagster.work.outputs import content


def review_documents(step: StepContext, task: Task, node: Node) -> NodeResult:
    asked = [loop for loop in task.all(ev.LoopBackTriggered) if loop.source == node.id]
    assert node.role
    skill = step.registry.role(node.role).file.default_skill
    call = opinion_call(step, task, node, "review", skill, Review, asked_before=asked)
    answer = ask_at(step, call, node.id)
    summary = "The documents are sound" if answer.ok else "The documents need work"
    return NodeResult(answer.model_dump_json(indent=1), summary)


def read_review(step: StepContext, task: Task, node: Node) -> Finding:
    answer = Review.model_validate_json(content(step.store, task, node.id))
    if answer.ok:
        return ACCEPTED
    documents = [other for other in task.graph.planned("planner") if other.traits.calls_model]
    named = [other.id for other in documents if answer.target_node_id in (other.id, other.name)]
    planner = [PLAN_NODE["planner"]] if PLAN_NODE["planner"] in task.graph else []
    return rejected(*answer.issues, targets=tuple(named[:1] or planner))
