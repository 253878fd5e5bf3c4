"""The user's remotes: which one a branch belongs to, and fetching from and pushing to it."""

from dataclasses import replace

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.git import FETCH, Git, GitError

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")


class RemoteError(BadInput):
    pass


def upstream_of(checkout: Checkout, branch: str) -> str | None:
    """A name like `origin/main`, for a local branch that follows one."""
    git = checkout.git
    remote, ref = (git.maybe("config", f"branch.{branch}.{key}") for key in ("remote", "merge"))
    if remote and ref and remote in git("remote").split("\n"):
        return f"{remote}/{ref.removeprefix('refs/heads/')}"
    return None


def push_remote(checkout: Checkout, branch: str) -> str | None:
    """The remote that `git push` would use for that branch, or None if that is ambiguous."""
    remotes = checkout.git("remote").split()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    named = (checkout.git.maybe("config", key) for key in keys) if remotes else ()
    only = remotes[0] if len(remotes) == 1 else "origin"
    return next((name for name in (*named, only) if name in remotes), None)


def fetch_branch(
    into: Git, checkout: Checkout, remote: str, branch: str, below: str = "refs/heads"
) -> str:
    """Fetches a remote's branch, and returns its head.

    The user's repository is not written at all.
    """
    source, ref = "HEAD" if branch == "HEAD" else f"{below}/{branch}", "refs/fetched"
    # The remote's address and credentials are in the user's config, and may be relative to it.
    with_remotes = replace(into, cwd=checkout.git.cwd)
    include = ("-c", f"include.path={checkout.git_folder / 'config'}")
    whole = (*FETCH, "--no-filter", "--refmap=", "--", remote, f"+{source}:{ref}")
    try:
        with_remotes(*include, *_NO_HOOKS, *whole)
    except GitError as error:
        raise RemoteError(f"Cannot fetch {remote}/{branch}: {error.cause}") from None
    return into("rev-parse", ref)


def remote_head(git: Git, remote: str, branch: str, below: str = "refs/heads") -> str | None:
    ref = f"{below}/{branch}"
    try:
        listed = [line.split("\t") for line in git("ls-remote", "--", remote, ref).splitlines()]
    except GitError as error:
        raise RemoteError(f"Cannot reach the remote {remote}: {error.cause}") from None
    return next((commit for commit, name in listed if name == ref), None)


def push(git: Git, remote: str, commit: str, branch: str) -> None:
    """Pushes without force. Hooks do not run, so LFS objects are pushed here."""
    plain = ("--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--quiet")
    attributes = ":(glob)**/.gitattributes"
    try:
        if git.maybe("grep", "-qF", "filter=lfs", commit, "--", attributes) is not None:
            git("lfs", "push", "--", remote, commit)
        git("push", *plain, "--", remote, f"{commit}:refs/heads/{branch}")
    except GitError as error:
        raise RemoteError(f"Cannot push {branch} to {remote}: {error.cause}") from None
