"""A task's work so far, as commits, whether or not it has passed the gate."""

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import last_edits
from graphlemon_dagster.core.graph import INTEGRATE
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.clone import Clone


def work_so_far(clone: Clone, task: Task) -> list[str]:
    """The coder nodes' latest edits, merged.

    Edits that conflict are returned as further commits.
    """
    if INTEGRATE in task.freshness.settled:
        return [task.commit(INTEGRATE)]
    edits = (last_edits(task.attempts.get(node.id, ())) for node in task.graph.planned("coder"))
    new = [commit for _, commit in filter(None, edits) if commit not in state.included(task)]
    tips: list[str] = []
    for head in clone.independent([*state.heads(task), *new, task.base]):
        if tips and (merge := clone.merge(tips[0], head)).clean:
            tips[0] = clone.commit(merge.tree, [tips[0], head], "Merge")
        else:
            tips.append(head)
    return tips


def as_one_commit(clone: Clone, task: Task, tip: str, message: str) -> str:
    """One commit with `tip`'s files, directly on what the task builds on."""
    below = [c for c in (*state.heads(task), task.base) if clone.is_ancestor(c, tip)]
    parents = clone.independent(below or [clone.git("merge-base", tip, task.base)])
    if len(parents) == 1 and clone.tree(parents[0]) == clone.tree(tip):
        return parents[0]
    at = (task.last(ev.WorkSaved) or task.launch).at
    return clone.commit_as_user(clone.tree(tip), parents, message, at)
