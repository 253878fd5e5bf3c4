"""Writes a branch in the user's repository. It only ever moves one forward."""

from collections.abc import Collection
from itertools import count

from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.git import FETCH, Git, GitError


def usual_branch(checkout: Checkout, name: str) -> str:
    # Git cannot have both a branch `graphlemon` and one below that name.
    return f"graphlemon{'-' if tip_of(checkout.git, 'graphlemon') else '/'}{name}"


def deliver(clone: Clone, stem: str, commit: str, ours: Collection[str]) -> str:
    """Put `commit` on the branch `stem`, or on a numbered one if that cannot move there.

    `ours` are the branches that this task has made.
    """
    git = clone.users_git
    git(*FETCH, "--update-shallow", clone.path, commit)
    for number in count(1):
        branch = stem if number == 1 else f"{stem}-{number}"
        tip = tip_of(git, branch)
        if tip is None:
            clone.history.note_tasks_branch(branch)
            git("branch", "--no-track", "--", branch, commit)
            return branch
        if tip == commit or (branch in ours and _moved_forward(git, branch, tip, commit)):
            return branch
    raise AssertionError("count() has no end")


def tip_of(git: Git, branch: str) -> str | None:
    return git.resolve(f"refs/heads/{branch}")


def _moved_forward(git: Git, branch: str, tip: str, commit: str) -> bool:
    """Tries to fast-forward the branch. Git refuses if any worktree has it checked out."""
    if git.maybe("merge-base", "--is-ancestor", tip, commit) is None:
        return False
    try:
        git("branch", "--force", "--no-track", "--", branch, commit)
    except GitError:
        return False
    return True
