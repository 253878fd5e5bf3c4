"""Judges a node's output in the way that its plan asked for."""

from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.work.answers import Opinion
from graphlemon_dagster.work.authoring import barred_tools, own_diff
from graphlemon_dagster.work.calls import ask_at
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.inputs import content, inputs_of
from graphlemon_dagster.work.mechanical import CHECKS
from graphlemon_dagster.work.products import ACCEPTED, Finding, purpose, rejected
from graphlemon_dagster.work.workshop import Workshop

JUDGING_SKILL = "work-graph-node-review"


def judge(shop: Workshop, node: Node) -> Finding:
    if node.judgment is None:
        return ACCEPTED
    if node.judgment.kind == "mechanical":
        return CHECKS[node.judgment.check_ref or ""](shop, node)
    return _ask_a_judge(shop, node, node.judgment.judge_prompt or "")


def _ask_a_judge(shop: Workshop, node: Node, question: str) -> Finding:
    task, output = shop.task, shop.task.output(node.id)
    assert node.role
    text = content(shop.store, task, node.id)
    call = Call(
        kind="judge",
        node=node.id,
        role=node.role,
        skills=(JUDGING_SKILL,),
        form=Opinion,
        template="judge",
        values={
            "node": node,
            "inputs": [] if node.kind == "join" else inputs_of(shop.store, task, node),
            "diff": own_diff(shop, node),
            "question": question.replace("{content}", text),
            "output": None if "{content}" in question else text,
        },
        purpose=purpose(task, node.id, "judge"),
        disallowed_tools=barred_tools(shop, node),
    )
    opinion = ask_at(shop, call, f"{safe_name(node.id)}-judge", output.commit)
    return ACCEPTED if opinion.ok else rejected(*opinion.issues)
