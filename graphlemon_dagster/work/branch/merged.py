"""Finds how much of a task's branch has been merged into its base branch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.people import has_landed


@dataclass(frozen=True)
class Merged:
    # The heads that are merged completely.
    heads: list[str] = field(default_factory=list)
    # If no head is, the newest earlier commit that was squashed in: a delivery, or the task that
    # this one came after.
    squashed: str | None = None
    # New commits that restore heads which were merged and then reverted.
    restored: list[str] = field(default_factory=list)


def merged_into(clone: Clone, task: Task, heads: Sequence[str], target: str) -> Merged:
    whole = [head for head in heads if state.deliveries(task) and has_landed(clone, head, target)]
    earlier = (*reversed(task.commits_of(DELIVER)), task.base)
    below = (commit for commit in earlier if not clone.is_ancestor(commit, target))
    squashed = None if whole else next((c for c in below if has_landed(clone, c, target)), None)
    restored = (_restored(clone, task, head, target) for head in whole)
    return Merged(whole, squashed, [*filter(None, restored)])


def _restored(clone: Clone, task: Task, head: str, target: str) -> str | None:
    """A commit that restores a reverted head, or None if any of its changes is still there."""
    changed = clone.changes(task.base, head).keys()
    if not changed or not changed.isdisjoint(clone.changes(task.base, target)):
        return None
    tree = clone.replayed(task.base, head, onto=target) or clone.tree(target)
    at = int(clone.git("log", "-1", "--format=%ct", target))
    commit = clone.commit_as_user(tree, [target], f"Restore {head[:12]}, which was reverted\n", at)
    clone.keep(f"{task.id}/merges", commit)
    return commit
