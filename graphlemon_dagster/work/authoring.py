"""The nodes of a stage's plan: those that a model works on, and the free joins."""

from graphlemon_dagster.agent.roles import TOOLS
from graphlemon_dagster.core.attempts import last_edits
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.work.answers import Deliverable
from graphlemon_dagster.work.bench import Bench
from graphlemon_dagster.work.calls import ask
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.inputs import baseline_of, inputs_of, past_of
from graphlemon_dagster.work.installing import describe_set_up, open_for_work, set_up_base
from graphlemon_dagster.work.merging import input_commit
from graphlemon_dagster.work.products import Product, purpose
from graphlemon_dagster.work.workshop import Workshop


def work(shop: Workshop, node: Node) -> Product:
    parent = input_commit(shop, node)
    with shop.site.bench(safe_name(node.id), parent) as bench:
        if node.stage == "coder":
            return _write_code(shop, node, bench, parent)
        runs_code = node.stage == "validator" or node.artifact == "test_script"
        trouble = _set_up(shop, bench, parent) if runs_code else None
        answer = ask(shop, _call(shop, node, set_up_failure=trouble, restored=None), bench)
        return Product(answer.content, answer.summary, parent, parent)


def join(shop: Workshop, node: Node) -> Product:
    parent = input_commit(shop, node)
    joined = [i for i in inputs_of(shop.store, shop.task, node) if i.node in node.depends_on]
    text = "\n\n".join(f"## {item.node}\n\n{item.text}" for item in joined)
    return Product(joined[0].text if len(joined) == 1 else text, "", parent, parent)


def own_diff(shop: Workshop, node: Node) -> str | None:
    """What a coder node really changed. None for a node whose edits are not kept."""
    output = shop.task.output(node.id)
    if node.stage != "coder" or not output.parent or not output.commit:
        return None
    # A join changes nothing itself: it stands for all that it joins.
    start = shop.task.launch.base_commit if node.kind == "join" else output.parent
    return shop.site.clone.diff(start, output.commit)


def barred_tools(shop: Workshop, node: Node) -> tuple[str, ...]:
    """A plan can only restrict: naming another role gains none of the tools that its own lacks."""
    assert node.stage
    allowed = shop.team.role(node.stage).tools
    return (*node.disallowed_tools, *(tool for tool in TOOLS if tool not in allowed))


def _write_code(shop: Workshop, node: Node, bench: Bench, parent: str) -> Product:
    task = shop.task
    restored = _restore(shop, node, bench, parent)
    trouble = _set_up(shop, bench, None if restored else parent)
    attempt = (node.id, task.attempts[node.id][-1].number)
    open_for_work(bench, parent, attempt, baseline_of(shop.store, task).litter)
    answer = ask(shop, _call(shop, node, set_up_failure=trouble, restored=restored), bench)
    commit, left_out = shop.site.commit_work(bench.worktree)
    if left_out:
        shop.log(f"Left out of the commit: {', '.join(left_out)}")
    return Product(answer.content, answer.summary, parent, commit, left_out)


def _restore(shop: Workshop, node: Node, bench: Bench, parent: str) -> bool | None:
    """Put the node's last changes in place. None if it has none, False if they no longer apply."""
    if not (earlier := last_edits(shop.task.attempts[node.id])):
        return None
    if tree := shop.site.clone.replayed(*earlier, onto=parent):
        bench.worktree.overlay(tree)
    return tree is not None


def _set_up(shop: Workshop, bench: Bench, commit: str | None) -> str | None:
    """On changed code a failure may be the code's fault, so the model is told of it."""
    if commit == shop.task.launch.base_commit:
        set_up_base(bench)
        return None
    result = bench.set_up()
    return None if result.ok else describe_set_up(result)


def _call(shop: Workshop, node: Node, **values: object) -> Call[Deliverable]:
    assert node.role and node.skill
    store, task = shop.store, shop.task
    shown = {"inputs": inputs_of(store, task, node), "past": past_of(store, task, node)}
    return Call(
        kind="work",
        node=node.id,
        role=node.role,
        skills=(node.skill,),
        form=Deliverable,
        template="work",
        values={"node": node, **shown, **values},
        purpose=purpose(task, node.id, "work"),
        may_edit=True,
        disallowed_tools=barred_tools(shop, node),
    )
