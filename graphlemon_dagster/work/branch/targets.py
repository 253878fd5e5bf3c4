"""Which branch a task's work is to be merged into."""

from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.branch_state import deliveries
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import tip_of
from graphlemon_dagster.vcs.people import has_landed, newest_head
from graphlemon_dagster.work.branch.tips import branch_tips


@dataclass(frozen=True)
class Target:
    branch: str
    head: str


def target_of(store: Store, clone: Clone, task: Task) -> Target | None:
    """The target branch, with its newest head here or on the remote."""
    if earlier := stacked_on(store, clone, task):
        return Target(deliveries(earlier)[-1].output.branch or "", _head_of(clone, earlier))
    branch = task.base_branch
    return Target(branch, newest_head(clone, branch)) if branch else None


def stacked_on(store: Store, clone: Clone, task: Task) -> Task | None:
    """The task that this one came after, until that is merged or a person names another base."""
    if not task.launch.after or any(taken.is_base_chosen for taken in task.all(ev.CommitsTakenUp)):
        return None
    earlier = store.journal(task.launch.after).read()
    if not deliveries(earlier):
        return None
    last = deliveries(earlier)[-1].output
    assert last.commit and last.branch
    if task.base_branch:
        head = newest_head(clone, task.base_branch)
        if any(has_landed(clone, c, head) for c in {last.commit, _head_of(clone, earlier)}):
            return None
    return earlier if tip_of(clone.checkout.git, last.branch) else None


def _head_of(clone: Clone, earlier: Task) -> str:
    """The earlier task's head.

    If local and remote have diverged, the remote one, which reviewers see.
    """
    delivered = earlier.commits_of(DELIVER)[-1]
    return clone.independent(branch_tips(clone, earlier).commits or [delivered])[-1]
