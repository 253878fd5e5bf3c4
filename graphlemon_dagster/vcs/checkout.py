"""The user's repository. Everything here only reads it."""

import os
import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from graphlemon_dagster.core.errors import BadInput, Blocked
from graphlemon_dagster.vcs.git import ENGINE_IDENTITY, Git, GitError


@dataclass(frozen=True)
class Checkout:
    root: Path
    # All of a repository's linked worktrees share this folder, so it identifies the project.
    git_folder: Path
    # The folder that a task's commands run in, from the root. Empty for the root itself.
    package: str = ""

    @staticmethod
    def containing(path: Path) -> "Checkout":
        if not path.is_dir():
            raise BadInput(f"{path} is not a folder.")
        try:
            found = Git(path)(
                "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
            )
        except GitError as error:
            raise BadInput(
                f"{path.resolve()} is not in a git repository that can be used. "
                f"Git says: {error.cause}"
            ) from None
        root, git_folder = (Path(line).resolve() for line in found.split("\n"))
        return Checkout(root, git_folder)

    def in_package(self, folder: Path) -> "Checkout":
        return replace(self, package="/".join(folder.relative_to(self.root).parts))

    @property
    def folder(self) -> Path:
        return self.root / self.package

    def from_root(self, name: str) -> str:
        """Turns a path that is relative to the package into one that is relative to the root."""
        return posixpath.normpath(posixpath.join(self.package, name))

    @property
    def git(self) -> Git:
        # A linked worktree may be removed while its repository lives on.
        return Git(self.root) if self.root.is_dir() else Git.bare(self.git_folder)

    @property
    def exists(self) -> bool:
        return (self.git_folder / "HEAD").is_file()

    def require_exists(self) -> None:
        if not self.exists:
            raise Blocked(f"The repository at {self.root} is gone. Put it back there.")

    def folders(self) -> list[Path]:
        """Every folder that holds a copy of the user's code."""
        notes = self.git_folder.glob("worktrees/*/gitdir")
        git_files = [note.parent / os.fsdecode(note.read_bytes()).rstrip("\n") for note in notes]
        trees = [
            path.resolve().parent for path in (self.git_folder, *git_files) if path.name == ".git"
        ]
        return list(dict.fromkeys([self.root, self.git_folder, *trees]))

    def commit_of(self, ref: str) -> str:
        if commit := self.git.resolve(f"{ref}^{{commit}}"):
            return commit
        if ref == "HEAD":
            raise BadInput(f"{self.root} has no commits yet. Make a first commit.")
        raise BadInput(f"{ref!r} is not a branch, tag or commit of {self.root}.")

    def branch_of(self, ref: str) -> str | None:
        """The local or remote branch that `ref` names, if it names one."""
        if self.remote_branch(ref):
            return ref
        full = self.git.maybe(
            "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref
        )
        return full.removeprefix("refs/heads/") if full and full.startswith("refs/heads/") else None

    def remote_branch(self, ref: str) -> tuple[str, str] | None:
        """The remote and its branch, for a name like `origin/main`."""
        remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
        if not branch or remote not in self.git("remote").split("\n"):
            return None
        is_name = self.git.maybe("check-ref-format", f"refs/heads/{branch}") is not None
        is_local = is_name and self.git.resolve(f"refs/heads/{ref}")
        return (remote, branch) if is_name and not is_local else None

    def has_uncommitted_changes(self) -> bool:
        try:
            return bool(
                self.git("status", "--porcelain", "--", ".", ":(exclude,glob)**/graphlemon.toml")
            )
        except GitError:
            # If git cannot tell, assume so. This only decides whether a notice is printed.
            return True

    def identity(self) -> tuple[str, str]:
        try:
            ident = self.git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        except GitError:  # how git says that no identity is set
            return ENGINE_IDENTITY
        found = re.match(r"(.+) <(.*)>", ident)
        return (found[1], found[2]) if found else ENGINE_IDENTITY

    def files_matching(self, globs: tuple[str, ...]) -> list[str]:
        matches = [path for glob in globs for path in sorted(self.folder.glob(glob))]
        files = [f for path in matches for f in ([path] if path.is_file() else path.rglob("*"))]
        outside_git = [f for f in files if not f.resolve().is_relative_to(self.git_folder)]
        return [str(file.relative_to(self.root)) for file in outside_git if file.is_file()]

    def files_to_copy(self, globs: tuple[str, ...]) -> list[str]:
        """Files that match `copy_files`. A link that leads out of the checkout is refused."""
        for name in (names := self.files_matching(globs)):
            if not (file := self.root / name).resolve().is_relative_to(self.root):
                raise BadInput(f"copy_files: {file} is a link that leads out of the repository.")
        return names
