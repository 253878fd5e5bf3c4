"""The private clone, where all work happens. It shares no refs, config or hooks with the user."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.copied_settings import copy_settings
from graphlemon_dagster.vcs.git import FETCH, Git, GitError, never_cancelled, printable
from graphlemon_dagster.vcs.history import History

HISTORY = "history.git"

# Every other ref below refs/graphlemon is a task's.
_REFS_OF_THE_USERS = tuple(f"refs/graphlemon/{name}" for name in ("bases/", "modules/", "fetched"))
# A cache of each commit's tree and date, which never change. Asking git costs a process.
_COMMITS: dict[str, tuple[str, str]] = {}
MOST_COMMITS_REMEMBERED = 10_000


@dataclass(frozen=True)
class Merge:
    tree: str
    clean: bool
    conflicts: tuple[str, ...]
    messages: str


@dataclass(frozen=True)
class Clone:
    path: Path
    checkout: Checkout
    check_cancelled: Callable[[], None] = field(default=never_cancelled, compare=False)

    @property
    def git(self) -> Git:
        return Git.bare(self.path, self.check_cancelled)

    @property
    def history(self) -> History:
        return History(Git.bare(self.path / HISTORY, self.check_cancelled), self.checkout)

    @property
    def users_git(self) -> Git:
        return replace(self.checkout.git, check_cancelled=self.check_cancelled)

    def lock(self) -> AbstractContextManager[object]:
        """The clone's lock.

        Git does not protect its worktree list, or a fetch, from a second process.
        """
        return FileLock(self.path.with_suffix(".lock")).acquire(poll_interval=0.005)

    def pin(self, ref: str) -> str:
        """Bring `ref` in from the user's repository, or from its remote, and keep its commit."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self.lock():
            self._prepare()
            commit = self.history.fetch(ref)
            self._keep_base(commit, self.checkout.branch_of(ref))
            self.keep("bases", commit)
            self.fetch_submodules(commit)
        return commit

    def require_in_history(self, base: str) -> None:
        """Moves a base into the history, if needed.

        A clone of format 1 kept bases among its own objects.
        """
        if not self.history.has(base):
            with self.lock():
                self._prepare()
                self.history.git(
                    *FETCH, "--update-shallow", self.path, base, "refs/tags/*:refs/tags/*"
                )
                self._keep_base(base, None)

    def keep(self, name: str, commit: str) -> None:
        """Put a commit on a ref of its own, so that nothing can collect it."""
        self.git("update-ref", f"refs/graphlemon/{name}/{commit[:12]}", commit)

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        """A node's commit. It takes its parent's date, so the same work gives the same commit."""
        date = self._tree_and_date(parents[0])[1]
        commit = self.git.commit(tree, parents, message, date=date)
        _remember(commit, tree, date)
        return commit

    def commit_as_user(self, tree: str, parents: list[str], message: str, at: float) -> str:
        """A commit that people will see, in the user's name.

        The given time makes it reproducible.
        """
        date = time.strftime(f"@{at:.0f} %z", time.localtime(at))
        return self.git.commit(tree, parents, message, self.checkout.identity(), date)

    def tree(self, commit: str) -> str:
        return self._tree_and_date(commit)[0]

    def independent(self, commits: Sequence[str]) -> list[str]:
        """The commits that are not an ancestor of another, in the order given."""
        distinct = list(dict.fromkeys(commits))
        if len(distinct) < 2:
            return distinct
        heads = set(self.git("merge-base", "--independent", *distinct).split())
        return [commit for commit in distinct if commit in heads]

    def is_ancestor(self, commit: str, head: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", commit, head) is not None

    def merge(self, ours: str, theirs: str) -> Merge:
        command = ("merge-tree", "--write-tree", "--name-only", "-z", ours, theirs)
        code, output = self.git.run(*command, may_say_no=True)
        listing, _, notes = output.partition("\0\0")
        tree, *conflicts = listing.strip("\0").split("\0")
        messages = "".join(note for note in notes.split("\0") if note.endswith("\n"))
        if not tree:
            raise GitError(f"git could not merge {ours[:12]} and {theirs[:12]}", "it gave no tree.")
        return Merge(tree, code == 0, tuple(conflicts), printable(messages))

    def replayed(self, parent: str, commit: str, onto: str) -> str | None:
        """The tree of `onto` with the changes from `parent` to `commit`, if they apply cleanly."""
        if parent == onto:
            return self.tree(commit)
        merge = self.merge(self.commit(self.tree(onto), [parent], "Replay"), commit)
        return merge.tree if merge.clean else None

    def diff(self, old: str, new: str, *paths: str) -> str:
        plain = ("--no-ext-diff", "--no-textconv", "--find-renames")
        return printable(self.git.run("diff-tree", "-r", "-p", *plain, old, new, "--", *paths)[1])

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each changed path, with git's letter for how: A for added, D for deleted, and so on."""
        fields = self.git.paths("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new)
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def files(self, commit: str) -> set[str]:
        return set(self.git.paths("ls-tree", "-rz", "--name-only", commit))

    def tree_with(self, commit: str, texts: Mapping[str, str]) -> str:
        """The commit's tree, with these files in place of its own."""
        return self.git.tree_with(texts, commit) if texts else self.tree(commit)

    def submodules(self, commit: str) -> dict[str, str]:
        """Each submodule's path and commit."""
        entries = (entry.partition("\t") for entry in self.git.paths("ls-tree", "-rdz", commit))
        return {path: info.split()[2] for info, _, path in entries if info.startswith("160000")}

    def fetch_submodules(self, commit: str, prefix: Path = Path()) -> None:
        """Fetches submodules from the user's checkout, which needs no network or credential."""
        if not self.git.resolve(f"{commit}:.gitmodules"):
            return
        for path, pinned in self.submodules(commit).items():
            source, ref = self.checkout.root / prefix / path, f"refs/graphlemon/modules/{pinned}"
            try:
                if not self.git.resolve(ref):
                    self.git(*FETCH, "--update-shallow", source / ".git", f"+{pinned}:{ref}")
            except GitError as error:
                raise BadInput(
                    f"The submodule {prefix / path} is not checked out at {pinned[:12]}. "
                    "Run `git submodule update --init --recursive`. "
                    f"Git says: {error.cause}"
                ) from None
            self.fetch_submodules(pinned, prefix / path)

    def _tree_and_date(self, commit: str) -> tuple[str, str]:
        if known := _COMMITS.get(commit):
            return known
        tree, seconds = self.git("log", "-1", "--format=%T %ct", commit).split()
        return _remember(commit, tree, f"@{seconds} +0000")

    def _prepare(self) -> None:
        for git in (self.git, self.history.git):
            if not (git.cwd / "HEAD").exists():
                git.cwd.mkdir(exist_ok=True)
                hashing = self.checkout.git("rev-parse", "--show-object-format")
                git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        # In a clone of format 1, Claude Code's sandbox may have left this file empty.
        borrowed = self.path / "objects/info/alternates"
        if not (borrowed.exists() and borrowed.stat().st_size):
            replace_file(borrowed, f"../{HISTORY}/objects\n")
        copy_settings(self.checkout, self.git)

    def _keep_base(self, commit: str, branch: str | None) -> None:
        # If the user's history is shallow, the clone must be cut off at the same commits.
        files = [folder / "shallow" for folder in (self.path, self.history.path)]
        if cuts := {line for f in files if f.exists() for line in f.read_text().splitlines(True)}:
            replace_file(files[0], "".join(sorted(cuts)))
        self.history.keep(commit, branch, self._agents_commits)

    def _agents_commits(self) -> set[str]:
        kept = self.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/graphlemon")
        refs = [line.split(" ", 1) for line in kept.splitlines()]
        return {
            commit
            for commit, name in refs
            if not name.startswith(_REFS_OF_THE_USERS) and "/people/" not in name
        }


def _remember(commit: str, tree: str, date: str) -> tuple[str, str]:
    if len(_COMMITS) >= MOST_COMMITS_REMEMBERED:
        _COMMITS.clear()
    _COMMITS[commit] = (tree, date)
    return tree, date
