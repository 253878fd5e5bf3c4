"""The `integrate` node: merges the coder nodes' work into one commit, on the branch or the base."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.commit_message import commit_message
from graphlemon_dagster.core.graph import DELIVER, INTEGRATE, Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.changes import growth
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.branch.scrubbing import scrubber
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.merging import input_commit, start_commit
from graphlemon_dagster.work.nodes.results import NodeResult

# A file that a change makes this much larger is more often a stray log than work.
LARGE_BYTES = 5_000_000


def make_commit(step: StepContext, task: Task, node: Node) -> NodeResult:
    clone = step.workspaces.clone
    base, start = task.base, start_commit(step, task, node)
    tree = clone.tree(input_commit(step, task, node))
    if not task.all(ev.CommitsTakenUp):
        # A task from format 1 redid its work on the base after a send-back. That work still goes on
        # top of its branch.
        start = next(reversed(task.commits_of(DELIVER)), start)
    # The same files on the same start keep the same commit, so that the gate need not run again.
    outputs = (attempt.output for attempt in task.attempts[node.id])
    known = [start, *(o.commit for o in outputs if o and o.commit and o.parent == start)]
    if not (commit := next((commit for commit in known if clone.tree(commit) == tree), None)):
        message = commit_message(task, step.store.text(task.goal), scrubber(step.store, task))
        commit = clone.commit_as_user(tree, [start], message, task.attempts[node.id][-1].started.at)
        clone.keep(f"{task.id}/{INTEGRATE}", commit)
    size = clone.git("diff-tree", "-r", "--shortstat", base, commit).strip()
    warnings = tuple(
        f"{printable(path)} is very large: the change adds {grown / 1e6:,.0f} MB to it."
        for path, grown in growth(clone, base, commit).items()
        if grown >= LARGE_BYTES
    )
    diff = step.workspaces.secrets.mask(clone.diff(base, commit))
    return NodeResult(diff, size or "No file changed", start, commit, warnings=warnings)
