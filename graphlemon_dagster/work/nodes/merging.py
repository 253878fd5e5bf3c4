"""The commit that a node starts from: the merge of its dependencies' commits."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.names import digest, safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.vcs.clone import Clone, Merge
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.answers import Deliverable
from graphlemon_dagster.work.calls.asking import ask
from graphlemon_dagster.work.calls.call import Call
from graphlemon_dagster.work.calls.inputs import inputs_of, past_of
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.workspace.set_up import open_for_work

MOST_MERGE_CALLS = 3

MakeCommit = Callable[[Clone, str, list[str]], str]

_MARKER = re.compile(r"^(<{7,} |={7,}\r?$|>{7,} |\|{7,} )", re.MULTILINE)


def input_commit(step: StepContext, task: Task, node: Node) -> str:
    needed = (task.graph[other] for other in node.depends_on)
    made = (task.output(other.id).commit for other in needed if other.traits.runs_code)
    commits = [commit for commit in made if commit and commit not in state.included(task)]
    if node.traits.changes_code:
        commits.insert(0, start_commit(step, task, node))
    return _merged(step, task, node, commits or [task.base], _as_the_engine)


def start_commit(step: StepContext, task: Task, node: Node) -> str:
    """What the coder nodes' new work goes on top of: the branch, with the base merged in."""
    clone = step.workspaces.clone

    def as_the_user(_: Clone, tree: str, pair: list[str]) -> str:
        merged = (task.base_branch or task.base[:12]) if pair[1] == task.base else "others' commits"
        at = task.all(ev.CommitsTakenUp)[-1].at
        return clone.commit_as_user(tree, pair, f"Merge {merged}\n", at)

    return _merged(step, task, node, [*state.heads(task), task.base], as_the_user)


def _merged(
    step: StepContext, task: Task, node: Node, commits: Sequence[str], make: MakeCommit
) -> str:
    tips = step.workspaces.clone.independent(commits)
    if len(tips) == 1:
        return tips[0]
    with step.locks.held("merge", task.id, sorted(tips)):
        return _recorded(step.journal, node, tips) or _merge_all(step, task, node, tips, make)


def _as_the_engine(clone: Clone, tree: str, pair: list[str]) -> str:
    return clone.commit(tree, pair, "Merge")


def _recorded(journal: Journal, node: Node, heads: Sequence[str]) -> str | None:
    task = journal.read()  # another node may have made this merge just now
    # To send `integrate` back is to ask for its merges again.
    since = task.sent_back_at.get(node.id, 0) if node.traits.owns_merges else 0
    merges = reversed(task.all(ev.HeadsMerged))
    return next((m.commit for m in merges if m.seq > since and {*m.heads} == {*heads}), None)


def _record(
    step: StepContext, node: Node, heads: Sequence[str], commit: str, by_model: bool
) -> str:
    step.workspaces.clone.keep(f"{step.journal.task_id}/merges", commit)
    merged = ev.HeadsMerged(node=node.id, heads=tuple(heads), commit=commit, by_model=by_model)
    step.journal.append(merged)
    return commit


def _merge_all(
    step: StepContext, task: Task, node: Node, heads: Sequence[str], make: MakeCommit
) -> str:
    clone, merged = step.workspaces.clone, heads[0]
    for head in heads[1:]:
        pair, merge = [merged, head], clone.merge(merged, _with_what_it_squashed(clone, task, head))
        if merge.clean:
            merged = make(clone, merge.tree, pair)
        elif known := _recorded(step.journal, node, pair):
            merged = known
        else:
            commit = make(clone, _resolve(step, task, node, pair, merge), pair)
            merged = _record(step, node, pair, commit, by_model=True)
    known = _recorded(step.journal, node, heads)
    return known or _record(step, node, heads, merged, by_model=False)


def _with_what_it_squashed(clone: Clone, task: Task, head: str) -> str:
    """Records a squash as a merge, for this merge only.

    Git would otherwise see its changes as conflicts.
    """
    taken = task.last(ev.CommitsTakenUp)
    if not taken or not taken.squashed or head != task.base:
        return head
    return clone.commit(clone.tree(head), [head, taken.squashed], "Squashed")


def _resolve(step: StepContext, task: Task, node: Node, pair: list[str], merge: Merge) -> str:
    """The tree in which a coder has resolved the conflicts."""
    clone = step.workspaces.clone
    # The model is asked again only after `integrate` is sent back, or the task has been blocked.
    asked_anew = (task.sent_back_at.get(INTEGRATE), task.last_seq(ev.TaskBlocked))
    key = f"merge-{digest(pair, asked_anew)[:16]}"
    with step.workspaces.open(f"{safe_name(node.id)}-merge", pair[0]) as workspace:
        saved = clone.git.resolve(f"refs/graphlemon/{task.id}/{key}")
        workspace.worktree.overlay(saved or merge.tree)
        open_for_work(workspace, pair[0], key, Base(step.store, step.workspaces, task).baseline())
        marked: list[str] = []
        for number in range(MOST_MERGE_CALLS):
            call = _call(step, task, node, key, pair, merge, marked)
            ask(step, replace(call, cache_key=f"{key} {number}"), workspace)
            tree = clone.tree(step.workspaces.commit_work(workspace.worktree)[0])
            if not (marked := _still_marked(clone, tree, pair, merge.conflicts)):
                return tree
        raise Blocked(
            f"The inputs of {node.id} conflict in {', '.join(marked)}, and {MOST_MERGE_CALLS} "
            "merge calls left conflict markers. Send one of the nodes back, or try again."
        )


def _still_marked(clone: Clone, tree: str, pair: list[str], paths: Sequence[str]) -> list[str]:
    def markers(version: str, path: str) -> int:
        return len(_MARKER.findall(clone.git.file(version, path) or ""))

    # Markers are counted against both sides, since some files, such as reStructuredText, have such
    # lines anyway.
    own = {path: [markers(side, path) for side in pair] for path in paths}
    labelled = clone.git.maybe("grep", "-lE", f"^(<{{7,}} {pair[0]}|>{{7,}} {pair[1]})", tree)
    moved = [line.partition(":")[2] for line in (labelled or "").splitlines()]
    left = [path for path in paths if markers(tree, path) > sum(own[path])]
    return sorted(map(printable, {*left, *moved}))


def _call(
    step: StepContext,
    task: Task,
    node: Node,
    key: str,
    pair: list[str],
    merge: Merge,
    marked: Sequence[str],
) -> Call[Deliverable]:
    store = step.store
    return Call(
        kind="merge",
        node=node.id,
        role="coder",
        skill=step.registry.role("coder").file.default_skill,
        form=Deliverable,
        template="merge",
        values={
            "inputs": inputs_of(store, task, node),
            "pair": pair,
            "messages": merge.messages,
            "marked": marked,
            "is_with_the_base": pair[1] == task.base,
            "rejections": past_of(store, task, node).rejections if node.traits.owns_merges else [],
        },
        cache_key=key,
        topic=key,
        may_edit=True,
    )
