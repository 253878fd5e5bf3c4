"""The `integrate` and `deliver` nodes: one commit on the base, and the branch that holds it."""

import textwrap

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import DELIVER, INTEGRATE, Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.delivery import deliver
from graphlemon_dagster.work.merging import input_commit
from graphlemon_dagster.work.products import Product
from graphlemon_dagster.work.workshop import Workshop

MOST_GOAL_CHARACTERS_IN_A_MESSAGE = 2000


def integrate(shop: Workshop, node: Node) -> Product:
    task, clone = shop.task, shop.site.clone
    base, tree = task.launch.base_commit, clone.tree(input_commit(shop, node))
    # The same files keep the same commit, so that the gate need not run again.
    known = [base, *_commits(task, node)]
    if not (commit := next((commit for commit in known if clone.tree(commit) == tree), None)):
        message = _message(task, shop.store.text(task.launch.goal))
        commit = clone.git.commit(tree, [base], message, clone.checkout.identity())
        clone.keep(f"{task.id}/{INTEGRATE}", commit)
    size = clone.git("diff-tree", "-r", "--shortstat", base, commit).strip()
    return Product(clone.diff(base, commit), size or "No file changed", base, commit)


def deliver_branch(shop: Workshop, _: Node) -> Product:
    task, clone = shop.task, shop.site.clone
    commit = task.output(INTEGRATE).commit
    assert commit
    require_repository(clone.checkout)
    branch = deliver(clone, task.id, commit, ours=_commits(task, task.graph[DELIVER]))
    return Product(branch, branch, commit, commit, branch=branch)


def require_repository(checkout: Checkout) -> None:
    if not checkout.exists:
        raise Blocked(f"The repository at {checkout.root} is gone. Put it back there.")


def _commits(task: Task, node: Node) -> list[str]:
    stored = (event.output for event in task.all(ev.OutputStored) if event.node == node.id)
    return [output.commit for output in stored if output.commit]


def _message(task: Task, goal: str) -> str:
    outputs = [task.output(node.id) for node in task.graph.planned("coder")]
    summaries = list(
        dict.fromkeys(o.summary for o in outputs if o.summary and o.commit != o.parent)
    )
    goal, title = goal.strip(), task.launch.title.lstrip("# ")
    # The Coder's own line makes a better subject than a goal that had to be cut.
    subject = summaries.pop() if title.endswith("…") and len(summaries) == 1 else title
    rest = goal.lstrip("# ").removeprefix(subject).strip()
    if len(rest) > MOST_GOAL_CHARACTERS_IN_A_MESSAGE:
        rest = f"{rest[:MOST_GOAL_CHARACTERS_IN_A_MESSAGE]}…"
    wrapped = "\n".join(
        textwrap.fill(line, 72, break_long_words=False) for line in rest.split("\n")
    )
    changes = "\n".join(f"- {summary}" for summary in summaries if summary != subject)
    parts = (subject.removesuffix("."), wrapped, changes, f"Graphlemon-Task: {task.id}")
    return "\n\n".join(filter(None, parts)) + "\n"
