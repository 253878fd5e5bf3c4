"""Where a task's branch stands now, here and on the remote."""

from collections.abc import Iterator
from dataclasses import dataclass

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import tip_of
from graphlemon_dagster.vcs.people import fetch_commit, fetch_remote_tip
from graphlemon_dagster.vcs.remotes import RemoteError, push_remote


@dataclass(frozen=True)
class Tips:
    commits: list[str]
    # The task's own commits that a person has replaced, by an amend or a rebase.
    outdated: list[str]
    # Why the remote could not be read. Nothing is lost, since a push that would drop its commits is
    # refused.
    trouble: str | None


def branch_tips(clone: Clone, task: Task) -> Tips:
    ours, trouble = task.commits_of(DELIVER), None
    local = filter(None, (tip_of(clone.checkout.git, name) for name in state.branches(task)))
    found = [tip if tip in ours else fetch_commit(clone, task.id, tip) for tip in local]
    try:
        found += _on_the_remote(clone, task)
    except RemoteError as error:
        trouble = f"Commits that are only on the remote are not taken up. {error}"
    tips = [t for t in dict.fromkeys(found) if not state.is_left_behind(task, t, clone.is_ancestor)]
    outdated = [
        old
        for old in tips
        if old in ours and any(_rewrites(clone, task, new, old) for new in tips if new not in ours)
    ]
    return Tips([tip for tip in tips if tip not in outdated], outdated, trouble)


def has_new_commits(clone: Clone, task: Task, commit: str) -> bool:
    return not all(clone.is_ancestor(tip, commit) for tip in branch_tips(clone, task).commits)


def _on_the_remote(clone: Clone, task: Task) -> Iterator[str]:
    pushed = task.last(ev.BranchPushed)
    for name in state.remote_branches(task):
        if not (remote := push_remote(clone.checkout, name)):
            continue
        if tip := fetch_remote_tip(clone, task.id, remote, name):
            yield tip
        elif pushed and pushed.branch == name and pushed.pull_request:
            # GitHub keeps the head of a pull request whose branch was deleted, as after a merge.
            kept = f"{pushed.pull_request.rpartition('/')[2]}/head"
            tip = fetch_remote_tip(clone, task.id, remote, kept, below="refs/pull")
            if tip and clone.is_ancestor(pushed.commit, tip):
                yield tip


def _rewrites(clone: Clone, task: Task, new: str, old: str) -> bool:
    """Whether `new` is an amended or rebased `old`. Such a commit keeps its author's time."""

    def times(tip: str, without: str) -> set[str]:
        commits = (tip, f"^{without}", f"^{task.base}")
        return set(clone.git("log", "--no-merges", "--format=%at %ae", *commits).splitlines())

    if clone.is_ancestor(old, new) or clone.is_ancestor(new, old):
        return False
    has_none_of_ours = not any(clone.is_ancestor(c, new) for c in task.commits_of(DELIVER))
    replaced = times(old, new)
    return replaced <= times(new, old) or (has_none_of_ours and len(replaced) == 1)
