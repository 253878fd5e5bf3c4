"""A work node whose edits are its output, and are committed."""

from pathlib import PurePosixPath

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import last_edits
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.work.calls.asking import ask
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import NodeResult
from graphlemon_dagster.work.nodes.work_call import set_up_for_work, work_call
from graphlemon_dagster.work.workspace.hosts import NetworkRefused
from graphlemon_dagster.work.workspace.set_up import (
    describe_set_up,
    open_for_work,
    set_up,
)
from graphlemon_dagster.work.workspace.workspace import Workspace


def write_code(
    step: StepContext, task: Task, node: Node, workspace: Workspace, parent: str
) -> NodeResult:
    restored = _restore(step, node, workspace, parent)
    trouble = (
        _set_up_on_own_edits(workspace) if restored else set_up_for_work(task, workspace, parent)
    )
    attempt = (node.id, task.attempts[node.id][-1].number)
    open_for_work(workspace, parent, attempt, Base(step.store, step.workspaces, task).baseline())
    is_on_the_branch = bool(state.included(task))
    call = work_call(
        step,
        task,
        node,
        set_up_failure=trouble,
        restored=restored,
        is_on_the_branch=is_on_the_branch,
    )
    answer = ask(step, call, workspace)
    commit, collected = step.workspaces.commit_work(workspace.worktree)
    dropped = _still_dropped(step.workspaces.clone, step.journal.read(), node, commit)
    if left_out := tuple(sorted({*collected.left_out, *dropped})):
        step.log(f"Left out of the commit: {some(left_out)}")
    return NodeResult(answer.content, answer.summary, parent, commit, left_out, dropped=dropped)


def _still_dropped(clone: Clone, task: Task, node: Node, commit: str) -> tuple[str, ...]:
    """The paths that any attempt had dropped and the commit still lacks.

    Later attempts may not miss them.
    """
    saved = [event.dropped for event in task.all(ev.WorkSaved) if event.node == node.id]
    # A fork has its parent's outputs, but not the events of its saved work.
    saved += [attempt.output.dropped for attempt in task.attempts[node.id] if attempt.output]
    if not (dropped := set().union(*saved)):
        return ()
    files = clone.files(commit)
    folders = {f"{folder}/" for file in files for folder in PurePosixPath(file).parents}
    return tuple(sorted(dropped - files - folders))


def _restore(step: StepContext, node: Node, workspace: Workspace, parent: str) -> bool | None:
    """Put the node's last changes in place. None if it has none, False if they no longer apply."""
    # Opening the workspace may just have saved the edits that a crash left there.
    task = step.journal.read()
    if not (earlier := last_edits(task.attempts[node.id])) or earlier[1] in state.included(task):
        return None
    if tree := step.workspaces.clone.replayed(*earlier, onto=parent):
        workspace.worktree.overlay(tree)
    return tree is not None


def _set_up_on_own_edits(workspace: Workspace) -> str | None:
    """Runs set-up on the node's earlier edits.

    A refused host does not block, so that the Coder can undo what needs it.
    """
    try:
        result = set_up(workspace)
    except NetworkRefused as refusal:
        return f"{refusal}\nOnly a person can do that."
    return None if result.ok else describe_set_up(result)
