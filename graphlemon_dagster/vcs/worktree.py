"""One worktree of the private clone: its files, and how they differ from git's."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.wording import excerpt
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.folders import file_state, new_files_removed, remove_folder
from graphlemon_dagster.vcs.git import Git, printable
from graphlemon_dagster.vcs.own_repository import make_own_repository, own_repository_restored

MANY_FILES, MOST_FILES_LISTED = 4, 1000
MOST_DIFFS, MOST_DIFF_CHARACTERS = 20, 12_000
# While this file exists, the worktree holds work that must be kept.
RECORD_FILE = "ledger.json"


class Worktree:
    """A checkout at `path`, inside `folder`, which also holds files that no agent may change."""

    def __init__(self, clone: Clone, folder: Path) -> None:
        self.clone, self.folder = clone, folder
        self.key = digest(str(folder))[:10]
        self.path = folder / self.key
        # This folder tells `gc` which clone the worktree belongs to.
        self.mark = clone.path / "worktrees" / self.key
        # The worktree's `.git` belongs to confined code, so the engine uses an index of its own.
        self.git = self._git_for(self.path, "index")
        self.submodules: tuple[str, ...] = ()

    def create(self, commit: str, objects: Sequence[Path]) -> None:
        """Checks the commit out. `objects` are the folders from which its git may read commits."""
        self.folder.mkdir(parents=True)
        self.path.mkdir()
        with self.clone.lock():
            self.mark.mkdir(parents=True, exist_ok=True)
        self.git("read-tree", "--reset", "-u", commit)
        make_own_repository(self.clone, self.path / ".git", commit, self.folder / "index", objects)
        self.submodules = self._fill_submodules(commit, Path())
        if self.submodules:
            self._leave_submodules_alone(commit)

    def remove(self) -> None:
        # The record goes first, so that a half-removed worktree is never taken for work that
        # deletes files.
        (self.folder / RECORD_FILE).unlink(missing_ok=True)
        remove_folder(self.folder)
        with self.clone.lock():
            remove_folder(self.mark)

    def overlay(self, tree: str) -> None:
        """Make the files those of `tree`. To an agent they look like uncommitted changes."""
        self.git("read-tree", "--reset", "-u", tree)

    def copy_in(self, globs: tuple[str, ...]) -> list[str]:
        checkout, copied = self.clone.checkout, []
        for name in checkout.files_to_copy(globs):
            target = self.path / name
            # A commit may hold a link where the checkout has a folder.
            inside = target.resolve().is_relative_to(self.path)
            if inside and not target.exists() and not target.is_symlink():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(checkout.root / name, target)
                copied.append(name)
        return copied

    def restore(self, commit: str, paths: Collection[str]) -> None:
        """Make these paths as `commit` has them. Those that it lacks are removed."""
        # Where a file became a folder, or the reverse, git must be given only the outer name.
        paths = [
            path for path in paths if {*map(str, PurePosixPath(path).parents)}.isdisjoint(paths)
        ]
        if not paths:
            return
        places = ("--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
        self.git(
            "--literal-pathspecs", "restore", f"--source={commit}", *places, stdin="\0".join(paths)
        )

    def untracked(self) -> list[str]:
        """The paths that git neither tracks nor ignores.

        A new folder with several files is listed itself, since their names may differ in each run.
        Its files are listed too, unless there are very many.
        """
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        paths = self.git.paths(*listing)
        folders = self.git.paths(*listing, "--directory", "--no-empty-directory")
        for folder in (entry for entry in folders if entry.endswith("/")):
            inside = {path for path in paths if path.startswith(folder)}
            if len(inside) > MOST_FILES_LISTED:
                paths = [path for path in paths if path not in inside]
            if len(inside) >= MANY_FILES:
                paths.append(folder)
        return list(map(printable, paths))

    def ignored(self) -> list[str]:
        """Paths that git ignores. A folder stands for all that is in it."""
        return self.git.paths(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )

    def changes(self) -> tuple[list[str], list[str]]:
        """The tracked files that were changed or deleted, and new ones that are not ignored."""
        listed = self.git.paths("ls-files", "-zt", "--modified", "--others", "--exclude-standard")
        suspects = dict.fromkeys(entry[2:] for entry in listed if entry[0] != "?")
        # Submodules are skipped, since a new commit in one would be lost with this worktree.
        files = [path for path in suspects if not (self.path / path / ".git").exists()]
        return self._unlike_checked_out(files), [entry[2:] for entry in listed if entry[0] == "?"]

    def take_rewrites(self) -> dict[str, str]:
        """The diff of each tracked file that has changed since this was last asked."""
        if not (paths := self.changes()[0]):
            return {}
        command = ("--literal-pathspecs", "diff-files", "-p", "--no-ext-diff", "--no-textconv")
        diffs = {p: printable(self.git.run(*command, "--", p)[1]) for p in paths[:MOST_DIFFS]}
        self.stage(paths)
        return {
            printable(path): excerpt(diffs.get(path, ""), MOST_DIFF_CHARACTERS) for path in paths
        }

    @contextmanager
    def changes_undone(self) -> Iterator[None]:
        """When the block ends, restores the tracked files and removes new ones."""
        shutil.copy2(self.folder / "index", saved := self.folder / "index-before")
        with (
            own_repository_restored(self.path / ".git", self.folder / "git-before"),
            new_files_removed(self.path),
        ):
            yield
        saved.replace(self.folder / "index")
        if changed := self.changes()[0]:
            self.git("checkout-index", "--force", "-u", "-z", "--stdin", stdin="\0".join(changed))

    def stage(self, paths: Collection[str]) -> None:
        # Git will not look for a file whose folder has become a link.
        gone = {p for p in paths if (self.path / p).parent.resolve() != (self.path / p).parent}
        rest = [path for path in paths if path not in gone]
        for flags, group in (
            (["--force-remove"], gone),
            (["--add", "--remove", "--replace"], rest),
        ):
            if group:
                self.git("update-index", *flags, "-z", "--stdin", stdin="\0".join(group))

    def submodule_git(self, path: str) -> Git:
        return self._git_for(self.path / path, f"index-{digest(path)}")

    def _unlike_checked_out(self, paths: list[str]) -> list[str]:
        """The paths that really differ.

        Git also lists files that it would only normalize, as for CRLF.
        """
        if not paths:
            return []
        remove_folder(fresh := self.folder / "checked-out")
        self.git("checkout-index", f"--prefix={fresh}/", "-z", "--stdin", stdin="\0".join(paths))
        changed = [
            path for path in paths if file_state(self.path / path) != file_state(fresh / path)
        ]
        remove_folder(fresh)
        return changed

    def _git_for(self, tree: Path, index: str) -> Git:
        place = {
            "GIT_DIR": self.clone.path,
            "GIT_WORK_TREE": tree,
            "GIT_INDEX_FILE": self.folder / index,
        }
        return Git(tree, {n: str(path) for n, path in place.items()}, self.clone.check_cancelled)

    def _leave_submodules_alone(self, commit: str) -> None:
        """Makes `git submodule update` do nothing, since the submodules are filled in already."""
        names = ("config", "--blob", f"{commit}:.gitmodules", "-z", "--name-only", "--get-regexp")
        for key in (self.git.maybe(*names, r"^submodule\..*\.path$") or "").split("\0")[:-1]:
            setting = f"{key.removesuffix('path')}update"
            self.git("config", "--file", self.path / ".git/config", setting, "none")

    def _fill_submodules(self, commit: str, prefix: Path) -> tuple[str, ...]:
        """Checks submodules out as plain files, so that no commit can point at one that is lost."""
        if not (self.path / prefix / ".gitmodules").is_file():
            return ()
        filled: list[str] = []
        for path, pinned in self.clone.submodules(commit).items():
            self.submodule_git(str(prefix / path))("read-tree", "--reset", "-u", pinned)
            filled += [str(prefix / path), *self._fill_submodules(pinned, prefix / path)]
        return tuple(filled)
