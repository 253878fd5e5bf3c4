"""Tells an agent's work from litter: the caches and generated files that tools leave."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath

_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"}
    | {".venv", "node_modules", ".gradle", ".eslintcache", ".DS_Store"}
    | {".coverage", "coverage.xml", "htmlcov", ".nyc_output"}
)
_CACHE_SUFFIXES = (".pyc", ".egg-info")
_CACHE_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".mcp.json", ".profile"),
    *(".ripgreprc", ".zprofile", ".zshrc", ".claude", ".idea", ".vscode"),
)


def placeholders_in(tree: Path) -> list[str]:
    """The empty files that Claude Code's own sandbox leaves behind when it is killed.

    Only a worktree of format 1 can have them. Its `.git` is a file, and not a folder.
    """
    if not (tree / ".git").is_file():
        return []
    paths = (path for name in _PLACEHOLDERS for path in (tree / name, *(tree / name).rglob("*")))
    empty = (path for path in paths if path.is_file() and not path.stat().st_size)
    return [str(path.relative_to(tree)) for path in empty]


class Litter:
    def __init__(self, tree: Path, known: Collection[str]) -> None:
        """`known` holds paths that are litter in this project. A folder's ends in a slash."""
        self._tree, self._known = tree, {path.rstrip("/") for path in known}
        self._files = [path for path in known if not path.endswith("/")]
        self._verdicts: dict[PurePosixPath, bool] = {}

    def around(self, untracked: str) -> str | None:
        """The outermost piece of litter that this path is, or is in."""
        path = PurePosixPath(untracked)
        for folder in reversed(path.parents[:-1]):
            if self._is_litter(folder):
                return f"{folder}/"
        return untracked if self._is_litter(path) else None

    def may_be_work(self, untracked: str) -> bool:
        """Whether the path is in a generated folder, but is not generated on the base."""
        folder = self.around(untracked) or ""
        return folder in self._listed_folders and not self._of_files_alone.around(untracked)

    @cached_property
    def _listed_folders(self) -> set[str]:
        return {f"{folder}/" for path in self._files for folder in PurePosixPath(path).parents}

    @cached_property
    def _of_files_alone(self) -> "Litter":
        return Litter(self._tree, self._files)

    def _is_litter(self, path: PurePosixPath) -> bool:
        if path not in self._verdicts:
            on_disk = self._tree / path
            self._verdicts[path] = (
                str(path) in self._known
                or path.name in _CACHES
                or path.name.endswith(_CACHE_SUFFIXES)
                or (path.name in ("venv", "env") and on_disk.is_symlink())
                or any((on_disk / marker).exists() for marker in _CACHE_MARKERS)
            )
        return self._verdicts[path]
