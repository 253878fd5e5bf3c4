"""Compares and removes files that confined code has touched."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def file_state(file: Path) -> str:
    """A value that changes whenever git would see a change: in content, mode or kind."""
    if file.is_symlink() or not file.is_file():
        return str(file.readlink()) if file.is_symlink() else ""
    with file.open("rb") as content:
        content_digest = hashlib.file_digest(content, "sha256").hexdigest()
    is_executable = file.stat().st_mode & 0o100
    return f"{content_digest}x" if is_executable else content_digest


def remove_folder(folder: Path) -> None:
    """Removes a folder, even if a tool has made parts of it read-only, as Go does."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for inner in (folder, *folder.rglob("*")):
            if inner.is_dir() and not inner.is_symlink():
                inner.chmod(0o700)
        shutil.rmtree(folder)


@contextmanager
def new_files_removed(root: Path) -> Iterator[None]:
    """When the block ends, removes everything that it added to the folder, at any depth."""
    before = {folder: {*inner, *files} for folder, inner, files in os.walk(root)}
    yield
    # A walk follows no link, so it stays inside whatever the folder has become.
    for folder, inner, files in os.walk(root):
        for name in {*inner, *files} - before.get(folder, set()):
            if (path := Path(folder, name)).is_dir() and not path.is_symlink():
                remove_folder(path)
            else:
                with suppress(PermissionError):  # in a folder that a tool has made read-only
                    path.unlink()
