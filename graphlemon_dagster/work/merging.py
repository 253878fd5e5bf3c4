"""The commit that a node starts from: the merge of its dependencies' commits."""

import re
from collections.abc import Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.vcs.clone import Clone, Merge
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.answers import Deliverable
from graphlemon_dagster.work.calls import ask
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.inputs import baseline_of, inputs_of, past_of
from graphlemon_dagster.work.installing import open_for_work
from graphlemon_dagster.work.workshop import Workshop

MOST_MERGE_CALLS = 3

_MARKER = re.compile(r"^(<{7,} |={7,}\r?$|>{7,} |\|{7,} )", re.MULTILINE)


def input_commit(shop: Workshop, node: Node) -> str:
    task = shop.task
    commits = [commit for other in node.depends_on if (commit := task.output(other).commit)]
    heads = shop.site.clone.independent(commits or [task.launch.base_commit])
    if len(heads) == 1:
        return heads[0]
    with shop.locks.held("merge", task.id, sorted(heads)):
        return _recorded(shop, node, heads) or _merge_all(shop, node, heads)


def _recorded(shop: Workshop, node: Node, heads: Sequence[str]) -> str | None:
    task = shop.task
    # To send `integrate` back is to ask for its merges again.
    since = task.sent_back_at.get(node.id, 0) if node.id == INTEGRATE else 0
    merges = reversed(task.all(ev.HeadsMerged))
    return next((m.commit for m in merges if m.seq > since and {*m.heads} == {*heads}), None)


def _record(shop: Workshop, node: Node, heads: Sequence[str], commit: str, by_model: bool) -> str:
    shop.site.clone.keep(f"{shop.task.id}/merges", commit)
    merged = ev.HeadsMerged(node=node.id, heads=tuple(heads), commit=commit, by_model=by_model)
    shop.journal.append(merged)
    return commit


def _merge_all(shop: Workshop, node: Node, heads: Sequence[str]) -> str:
    clone, merged = shop.site.clone, heads[0]
    for head in heads[1:]:
        pair, merge = [merged, head], clone.merge(merged, head)
        if merge.clean:
            merged = clone.commit(merge.tree, pair, "Merge")
        elif known := _recorded(shop, node, pair):
            merged = known
        else:
            commit = clone.commit(_resolve(shop, node, pair, merge), pair, "Merge")
            merged = _record(shop, node, pair, commit, by_model=True)
    return _recorded(shop, node, heads) or _record(shop, node, heads, merged, by_model=False)


def _resolve(shop: Workshop, node: Node, pair: list[str], merge: Merge) -> str:
    """The tree in which a coder has resolved the conflicts."""
    with shop.site.bench(f"{safe_name(node.id)}-merge", pair[0]) as bench:
        bench.worktree.overlay(merge.tree)
        open_for_work(bench, pair[0], None, baseline_of(shop.store, shop.task).litter)
        marked: list[str] = []
        for _ in range(MOST_MERGE_CALLS):
            ask(shop, _call(shop, node, pair, merge, marked), bench)
            tree, _left_out = bench.worktree.collect()
            if not (marked := _still_marked(shop.site.clone, tree, pair, merge.conflicts)):
                return tree
        raise Blocked(
            f"The inputs of {node.id} conflict in {', '.join(marked)}, and {MOST_MERGE_CALLS} "
            "merge calls left conflict markers. Send one of the nodes back, or try again."
        )


def _still_marked(clone: Clone, tree: str, pair: list[str], paths: Sequence[str]) -> list[str]:
    def markers(version: str, path: str) -> int:
        return len(_MARKER.findall(clone.git.maybe("cat-file", "blob", f"{version}:{path}") or ""))

    # Some files hold such lines in their own right, as reStructuredText does.
    own = {path: [markers(side, path) for side in pair] for path in paths}
    labelled = clone.git.maybe("grep", "-lE", f"^(<{{7,}} {pair[0]}|>{{7,}} {pair[1]})", tree)
    moved = [line.partition(":")[2] for line in (labelled or "").splitlines()]
    left = [path for path in paths if markers(tree, path) > sum(own[path])]
    return sorted(map(printable, {*left, *moved}))


def _call(
    shop: Workshop, node: Node, pair: list[str], merge: Merge, marked: Sequence[str]
) -> Call[Deliverable]:
    store, task = shop.store, shop.task
    return Call(
        kind="merge",
        node=node.id,
        role="coder",
        skills=(shop.team.role("coder").file.default_skill,),
        form=Deliverable,
        template="merge",
        values={
            "inputs": inputs_of(store, task, node),
            "pair": pair,
            "messages": merge.messages,
            "marked": marked,
            "rejections": past_of(store, task, node).rejections if node.id == INTEGRATE else [],
        },
        may_edit=True,
    )
