"""The commits that came from the user's repository, in a repository of their own.

The private clone borrows these objects. A worktree on a base borrows only these, and so sees the
project's history but none of the agents' commits.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.git import FETCH, Git
from graphlemon_dagster.vcs.remotes import fetch_branch

# The name of a delivered or an exported branch, whose task's id ends in six hexadecimal digits.
_TASKS_BRANCH = f"graphlemon[/-]*-{'[0-9a-f]' * 6}*"


@dataclass(frozen=True)
class History:
    git: Git
    checkout: Checkout

    @property
    def path(self) -> Path:
        return self.git.cwd

    def fetch(self, ref: str) -> str:
        """Bring `ref` in from the user's repository, or from its remote, with the user's tags."""
        remote = self.checkout.remote_branch(ref)
        commit = (
            fetch_branch(self.git, self.checkout, *remote)
            if remote
            else self.checkout.commit_of(ref)
        )
        source = (*FETCH, "--update-shallow", str(self.checkout.git_folder))
        if not self.checkout.git.maybe("config", "--get-regexp", r"^remote\..*\.promisor$"):
            self.git(*source, *([] if remote else [commit]), "+refs/tags/*:refs/tags/*")
        elif not remote:
            # A partial clone lacks the files of its history, so it can give only the commit.
            self._require_every_file(commit)
            self.git(*source, "--depth=1", commit)
        return commit

    def keep(self, commit: str, branch: str | None, agents_commits: Callable[[], set[str]]) -> None:
        """Puts a base on a ref, whose name says whether the commit is the user's own."""
        kind = "own" if self._is_own(commit, branch, agents_commits) else "unmerged"
        self.git("update-ref", f"refs/{kind}/{commit}", commit)
        tags = self.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        replace_file(self.tags_file, tags and f"{tags}\n")

    def note_tasks_branch(self, name: str) -> None:
        """Remembers a task's branch if a person named it, since its name does not mark it."""
        if not fnmatchcase(name, _TASKS_BRANCH) and name not in self._named_branches():
            with (self.path / "task-branches").open("ab") as file:
                file.write(os.fsencode(f"{name}\n"))

    @property
    def tags_file(self) -> Path:
        """The tags, in the form of git's `packed-refs`."""
        return self.path / "tags"

    def has(self, commit: str) -> bool:
        if not self.tags_file.exists():
            return False
        is_a_base = any(
            (self.path / "refs" / kind / commit).exists() for kind in ("own", "unmerged")
        )
        return is_a_base or bool(self.git.resolve(f"{commit}^{{commit}}"))

    def is_users_own(self, commit: str) -> bool:
        """Whether the commit is trusted.

        Agents' work is not, until a branch of the user's has it.
        """
        containing = ("for-each-ref", "--count=1", "--contains", commit, "refs/own")
        return self.has(commit) and bool(self.git(*containing))

    def _is_own(self, commit: str, branch: str | None, agents: Callable[[], set[str]]) -> bool:
        of_tasks = [_TASKS_BRANCH, *self._named_branches()]
        if branch and not any(fnmatchcase(f"/{branch}", f"*/{name}") for name in of_tasks):
            return True
        local, remote = ([f"--exclude={at}{name}" for name in of_tasks] for at in ("", "*/"))
        git, users = self.checkout.git, (*local, "--branches", *remote, "--remotes", "--tags")
        on_no_branch = git("rev-list", "--ignore-missing", commit, "--not", *users).split()
        if branch:
            return not on_no_branch and bool(git.resolve(f"{commit}^{{commit}}"))
        return agents().isdisjoint(on_no_branch)

    def _named_branches(self) -> list[str]:
        file = self.path / "task-branches"
        return os.fsdecode(file.read_bytes()).split() if file.exists() else []

    def _require_every_file(self, commit: str) -> None:
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=print")
        if "?" in self.checkout.git(*listing, f"{commit}^{{tree}}"):
            empty = self.git("hash-object", "-t", "tree", "--stdin")
            raise BadInput(
                f"{self.checkout.root} is a partial clone that lacks some files of {commit[:12]}, "
                "and checks need them all. This fetches them, and leaves your checkout as it is:\n"
                f"    git diff --shortstat {empty} {commit[:12]}"
            )
