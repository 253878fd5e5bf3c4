"""What a call or a check may see and change. Both are confined by this one description."""

import os
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.sandbox.environment import (
    claude_folder,
    confined_variables,
    users_search_path,
)
from graphlemon_dagster.sandbox.private_home import DOWNLOADS, furnish, link_downloads
from graphlemon_dagster.sandbox.view.machine import Machine, machine
from graphlemon_dagster.sandbox.view.view import View


@dataclass(frozen=True)
class Confinement:
    settings: Sandbox
    worktree: Path
    # Where commands start: the worktree, or a package in it.
    start: Path
    # The folder that holds the worktree and its helper files. Confined code cannot reach it.
    control: Path
    # A second such folder with a short path, as sockets need.
    short: Path
    # The folder for package managers' downloads. It may outlast the worktree.
    downloads: Path
    # `private` folders stay hidden wherever they lie. `shown` folders inside them are readable.
    private: tuple[Path, ...] = ()
    shown: tuple[Path, ...] = ()

    @property
    def enabled(self) -> bool:
        return self.settings.mode == "required"

    @property
    def home(self) -> Path:
        return self.control / "home"

    @property
    def temp(self) -> Path:
        return self.short / "tmp"

    @property
    def shared_temp(self) -> Path:
        """What confined code finds at /tmp."""
        return self.control / "tmp"

    @property
    def scratch(self) -> tuple[Path, ...]:
        """The writable folders besides the worktree, which are removed with it."""
        return (self.home, self.temp, self.shared_temp)

    def outside_name(self, path: Path) -> Path:
        """Translates a path inside the sandbox to the same file's path outside it."""
        is_own = any(map(path.is_relative_to, (self.control, self.short)))
        if self.enabled and not is_own and path.is_relative_to("/tmp"):
            return self.shared_temp / path.relative_to("/tmp")
        return path

    @cached_property
    def view(self) -> View:
        own = self._machine.view.with_rule("write", [self.worktree, *self.scratch, self.downloads])
        return own.with_rule("read", self.shown).simplified()

    @cached_property
    def variables(self) -> dict[str, str]:
        roots = dict.fromkeys((self.start, self.worktree))
        own = [root / folder for root in roots for folder in (".venv/bin", "node_modules/.bin")]
        # What set-up installs for the user, as pipx and `uv tool` do, can then be run.
        path = [*own, self.home / ".local/bin"] if self.enabled else own
        path += users_search_path(self.private)
        return confined_variables(self.settings, path, self.home, self.temp)

    def make_folders(self) -> None:
        for folder in (*self.scratch, self.downloads):
            folder.mkdir(parents=True, exist_ok=True)
        if self.enabled:
            furnish(self.home, self.downloads, self._machine)
        # Without a sandbox HOME is the user's own, so only caches below XDG_CACHE_HOME can be
        # moved.
        else:
            link_downloads(self.home, self.downloads, (c for c in DOWNLOADS if ".cache/" in c))

    @cached_property
    def _machine(self) -> Machine:
        # Claude Code's folder is hidden, since its transcripts hold the held-out scripts.
        return machine(self.settings, (*self.private, temp_root(), claude_folder().resolve()))


def temp_root() -> Path:
    """The parent of every private temporary folder. It is short, since sockets go below it."""
    root = Path("/tmp").resolve() / f"graphlemon-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    found = root.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise BadInput(f"{root} must be a folder that only you can enter. Remove it.")
    return root
