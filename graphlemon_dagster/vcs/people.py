"""Brings what people have done into the private clone: their commits, and their merges."""

import re
from collections import Counter
from collections.abc import Iterable

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.git import FETCH
from graphlemon_dagster.vcs.remotes import fetch_branch, remote_head, upstream_of

# How many commits of a base branch are searched for the one that squashed a task's work.
MOST_SEARCHED = 300

_SIGNATURE = re.compile(r"^\s*Graphlemon-Task: (\S+)", re.MULTILINE)


def fetch_commit(clone: Clone, owner: str, commit: str) -> str:
    """Fetches a commit from the user's repository, and keeps it."""
    with clone.lock():
        clone.git(*FETCH, "--update-shallow", clone.checkout.git_folder, commit)
        return _kept(clone, owner, commit)


def fetch_named(clone: Clone, owner: str, ref: str) -> str:
    """Fetches a branch, tag or commit of the user's.

    A name like `origin/fix` comes from the remote.
    """
    if not (remote := clone.checkout.remote_branch(ref)):
        return fetch_commit(clone, owner, clone.checkout.commit_of(ref))
    with clone.lock():
        return _kept(clone, owner, fetch_branch(clone.git, clone.checkout, *remote))


def fetch_remote_tip(
    clone: Clone, owner: str, remote: str, branch: str, below: str = "refs/heads"
) -> str | None:
    if not remote_head(clone.users_git, remote, branch, below):
        return None
    with clone.lock():
        return _kept(clone, owner, fetch_branch(clone.git, clone.checkout, remote, branch, below))


def newest_head(clone: Clone, branch: str) -> str:
    """The head of the branch or of its upstream, where work is merged, whichever is newer."""
    if not (upstream := upstream_of(clone.checkout, branch)):
        return clone.pin(branch)
    local, remote = clone.pin(branch), clone.pin(upstream)
    return local if clone.is_ancestor(remote, local) else remote


def has_landed(clone: Clone, commit: str, head: str) -> bool:
    return landing_of(clone, commit, head) is not None


def landing_of(clone: Clone, commit: str, head: str) -> str | None:
    """The commit below `head` that has these changes: the same, a squash or a rebase."""
    if clone.is_ancestor(commit, head):
        return commit
    if not (fork := clone.git.maybe("merge-base", commit, head)):
        return None
    # Later commits may have changed the same lines again, so each that touches them is tried.
    candidates = commits_touching(clone, fork, head, clone.changes(fork, commit))[:MOST_SEARCHED]
    if landing := next((to for to in candidates if _adds_nothing(clone, commit, to)), None):
        return landing
    if not _is_quoted(clone, commit, head):
        return None
    signature = _SIGNATURE.findall(clone.git("log", "-1", "--format=%B", commit))[-1]
    return clone.git("rev-list", "-1", "-F", f"--grep={signature}", head, f"^{commit}")


def commits_touching(clone: Clone, since: str, head: str, paths: Iterable[str]) -> list[str]:
    """The branch's own commits that change any of the paths, oldest first."""
    touched = [f":(literal){path}" for path in sorted(paths)][:100]
    listing = ("rev-list", "--first-parent", "--reverse", head, f"^{since}", "--", *touched)
    return clone.git(*listing).split() if touched else []


def _is_quoted(clone: Clone, commit: str, head: str) -> bool:
    """Whether `head`'s history quotes the commit's trailers, as an altered squash still does."""

    def signatures(*commits: str) -> Counter[str]:
        return Counter(_SIGNATURE.findall(clone.git("log", "--format=%B", *commits)))

    ours = signatures(commit, f"^{head}")
    return bool(signatures("-1", commit)) and ours <= signatures(head, f"^{commit}")


def _adds_nothing(clone: Clone, commit: str, to: str) -> bool:
    merge = clone.merge(to, commit)
    return merge.clean and merge.tree == clone.tree(to)


def _kept(clone: Clone, owner: str, commit: str) -> str:
    clone.keep(f"{owner}/people", commit)
    clone.fetch_submodules(commit)
    return commit
