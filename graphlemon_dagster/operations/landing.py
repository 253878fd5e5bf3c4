"""Finds the branch that the sweep should check for a finished task."""

from dataclasses import dataclass

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.people import has_landed, newest_head
from graphlemon_dagster.vcs.remotes import RemoteError, remote_head

MOST_STACKED = 50
USUAL_TRUNKS = ("main", "master", "trunk")


@dataclass(frozen=True)
class Head:
    branch: str
    commit: str
    doubt: str = ""


class Branches:
    """One project's branches, as they are when a sweep first asks for each."""

    def __init__(self, store: Store, clone: Clone) -> None:
        self._clone, self._heads = clone, dict[str, Head]()
        tasks = [*store.tasks(str(clone.checkout.git_folder), having=ev.TaskDone)]
        self._owners = {name: task for task in tasks for name in state.branches(task)}
        self._forked = {task.launch.parent for task in tasks}

    def head(self, ref: str) -> Head:
        """A branch's newest head. The remote is asked too, since pull requests are merged there."""
        if ref not in self._heads:
            try:
                self._heads[ref] = Head(ref, newest_head(self._clone, ref))
            except RemoteError as error:
                doubt = f"This is the local branch, which may be behind. {error}"
                self._heads[ref] = Head(ref, self._clone.pin(ref), doubt)
        return self._heads[ref]

    def to_guard(self, task: Task) -> Head:
        """The task's base branch or, once that is merged or deleted, the one it went into."""
        branch = task.base_branch or "HEAD"
        for _ in range(MOST_STACKED):
            if not (below := self._below(branch)) or self._is_in_use(branch, below, task):
                break
            branch = below
        return self.head(branch)

    def _is_in_use(self, branch: str, below: str, task: Task) -> bool:
        """Whether the branch has not been merged into `below`.

        A release branch with no commits of its own looks merged, so the task's work must be there
        too.
        """
        clone = self._clone
        if not _exists(clone.checkout, branch):
            return False
        if not _exists(clone.checkout, below):
            return True
        work = [] if branch in self._owners else task.commits_of(DELIVER)[-1:]
        commits, head = (self.head(branch).commit, *work), self.head(below).commit
        return not all(has_landed(clone, commit, head) for commit in commits)

    def has_other_versions(self, task: Task) -> bool:
        """Whether a fork, a parent or an earlier delivery may pass the same checks."""
        is_in_a_family = bool(task.launch.parent) or task.id in self._forked
        return is_in_a_family or len({*task.commits_of(DELIVER)}) > 1

    def _below(self, branch: str) -> str | None:
        """The branch that this one would be merged into."""
        checkout = self._clone.checkout
        remote, name = checkout.remote_branch(branch) or ("", branch)
        below = owner.base_branch if (owner := self._owners.get(name)) else _trunk(checkout)
        if not below or below in (name, branch) or branch == "HEAD":
            return None
        return f"{remote}/{below}" if remote and not checkout.remote_branch(below) else below


def _trunk(checkout: Checkout) -> str | None:
    default = checkout.git.maybe("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    names = [default.removeprefix("refs/remotes/origin/")] if default else USUAL_TRUNKS
    found = [name for name in names if checkout.git.resolve(f"refs/heads/{name}")]
    return found[0] if len(found) == 1 else None


def _exists(checkout: Checkout, branch: str) -> bool:
    if remote := checkout.remote_branch(branch):
        return bool(remote_head(checkout.git, *remote))
    return bool(checkout.git.resolve(branch))
