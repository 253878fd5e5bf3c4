"""The `review` and `final_verdict` nodes, whose output is itself a judgment of earlier work."""

from typing import TypeVar

from pydantic import BaseModel

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import HELD_OUT_SCRIPT, INTEGRATE, PLAN_NODE, Node
from graphlemon_dagster.work.answers import Review, Verdict
from graphlemon_dagster.work.calls import ask_at
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.inputs import content, gate_report, inputs_of, past_of
from graphlemon_dagster.work.mechanical import verdict_says_pass
from graphlemon_dagster.work.products import ACCEPTED, Finding, Product, purpose, rejected
from graphlemon_dagster.work.workshop import Workshop

A = TypeVar("A", bound=BaseModel)

HIDDEN_CHANGE = (
    "The checks do not show the change: each passes on the base commit too. At least one must "
    "fail without the change. If the goal changes no behaviour, a person can say so with "
    "--behaviour-preserving."
)


def review(shop: Workshop, node: Node) -> Product:
    asked = [loop for loop in shop.task.all(ev.LoopBackTriggered) if loop.source == node.id]
    answer = ask_at(shop, _call(shop, node, "review", Review, asked_before=asked), node.id)
    summary = "The documents are sound" if answer.ok else "The documents need work"
    return Product(answer.model_dump_json(indent=1), summary)


def read_review(shop: Workshop, node: Node) -> Finding:
    task = shop.task
    answer = Review.model_validate_json(content(shop.store, task, node.id))
    if answer.ok:
        return ACCEPTED
    documents = [other for other in task.graph.planned("planner") if other.calls_model]
    named = [other.id for other in documents if answer.target_node_id in (other.id, other.name)]
    planner = [PLAN_NODE["planner"]] if PLAN_NODE["planner"] in task.graph else []
    return rejected(*answer.issues, targets=tuple(named[:1] or planner))


def give_verdict(shop: Workshop, node: Node) -> Product:
    """No opinion can turn a failing check into a pass, so none is bought for one."""
    task = shop.task
    report = gate_report(shop.store, task)
    if report.failures or report.hides_change:
        issues = tuple(report.failures or [HIDDEN_CHANGE])
        answer = Verdict(verdict="FAIL", issues=issues, summary="The gate is not passed.")
    else:
        call = _call(shop, node, "verdict", Verdict)
        answer = ask_at(shop, call, node.id, task.output(INTEGRATE).commit)
    return Product(answer.model_dump_json(indent=1), f"{answer.verdict}: {answer.summary}")


def read_verdict(shop: Workshop, node: Node) -> Finding:
    task = shop.task
    if verdict_says_pass(shop, node).ok:
        return ACCEPTED
    answer = Verdict.model_validate_json(content(shop.store, task, node.id))
    issues = answer.issues or (f"{answer.verdict}: {answer.summary}",)
    if gate_report(shop.store, task).hides_change:
        scripts = [other.id for other in task.graph.promoting(HELD_OUT_SCRIPT) if other.calls_model]
        return rejected(*issues, targets=tuple(scripts))
    return rejected(*issues)


def _call(shop: Workshop, node: Node, kind: str, form: type[A], **values: object) -> Call[A]:
    assert node.role
    store, task = shop.store, shop.task
    shown = {"inputs": inputs_of(store, task, node), "past": past_of(store, task, node)}
    return Call(
        kind=kind,
        node=node.id,
        role=node.role,
        skills=(shop.team.role(node.role).file.default_skill,),
        form=form,
        template=kind,
        values={**shown, **values},
        purpose=purpose(task, node.id, kind),
    )
