"""The `.git` of a worktree: a repository that confined code may write, and that is thrown away.

The engine never reads it. It borrows its objects, so making one costs a few small files.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.copied_settings import FOR_WORKTREES, PATTERN_FILES
from graphlemon_dagster.vcs.folders import remove_folder

SHA1_DIGITS = 40


def make_own_repository(
    clone: Clone, folder: Path, commit: str, index: Path, objects: Sequence[Path]
) -> None:
    for name in ("hooks", "info", "objects/info", "refs/heads", "refs/tags"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text(f"{commit}\n")
    (folder / "objects/info/alternates").write_bytes(b"".join(bytes(p) + b"\n" for p in objects))
    (folder / "config").write_text(_format(commit) + (clone.path / FOR_WORKTREES).read_text())
    shutil.copy2(index, folder / "index")
    shutil.copyfile(clone.history.tags_file, folder / "packed-refs")
    for name in (*PATTERN_FILES, "shallow"):
        if (clone.path / name).exists():
            shutil.copyfile(clone.path / name, folder / name)


@contextmanager
def own_repository_restored(folder: Path, spare: Path) -> Iterator[None]:
    """Restores the worktree's `.git` when the block ends, whatever confined code did to it."""
    remove_folder(spare)
    if is_there := folder.is_dir() and not folder.is_symlink():
        shutil.copytree(folder, spare, symlinks=True, copy_function=_copy_if_plain)
    yield
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
    remove_folder(folder)
    if is_there:
        spare.rename(folder)


def _copy_if_plain(source: str, target: str) -> None:
    if Path(source).is_file():
        shutil.copy2(source, target)


def _format(commit: str) -> str:
    if len(commit) == SHA1_DIGITS:
        return "[core]\nrepositoryformatversion = 0\n"
    return "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
