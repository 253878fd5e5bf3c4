"""Chooses where a workspace's package managers keep their downloads.

What one workspace leaves in a cache, the next one installs. So a cache that checks use is filled
only by the user's own code. Any other check gets a copy, which is removed with its worktree.
"""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.worktree import Worktree

# "baseline" is for the project's own commands, and "learning" for set-up alone with empty caches.
Purpose = Literal["calls", "checks", "baseline", "learning"]


@dataclass(frozen=True)
class Downloads:
    folder: Path
    # The cache that `folder` is a copy of. It stays readable, since some tools store full paths.
    copied_from: tuple[Path, ...] = ()


def downloads_for(worktree: Worktree, purpose: Purpose, is_users_own: bool) -> Downloads:
    """`is_users_own` says whether the worktree's commit is the user's, and no agent's."""
    caches, private = cache_folder(worktree.clone), worktree.folder / "downloads"
    trusted = caches / "own"
    if purpose == "calls":
        return Downloads(caches / "calls")
    if purpose == "learning":
        return Downloads(private)
    if purpose == "baseline" and is_users_own:
        return Downloads(trusted)
    # There may be no cache yet, or another task may be filling it. What is missing is downloaded.
    with suppress(FileNotFoundError, shutil.Error):
        shutil.copytree(trusted, private, symlinks=True)
    return Downloads(private, copied_from=(trusted,))


def cache_folder(clone: Clone) -> Path:
    return clone.path.with_name("cache")
