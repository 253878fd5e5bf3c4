"""A bench is a worktree that is ready for use: confined, stocked, and cleared away afterwards."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.reports import Result
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.sandbox.commands import run_confined
from graphlemon_dagster.sandbox.confinement import Confinement, temp_root
from graphlemon_dagster.sandbox.jail import require_sandbox
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.worktree import Worktree, remove_folder

# With less than this free, a command that fails says nothing about the code.
LEAST_FREE_BYTES = 1 << 20


def private_clone(home: Home, checkout: Checkout) -> Clone:
    return Clone(home.project(str(checkout.git_folder)) / "clone.git", checkout)


def task_clone(home: Home, launch: ev.TaskLaunched) -> Clone:
    return private_clone(home, Checkout(Path(launch.checkout), Path(launch.project)))


@dataclass(frozen=True)
class Bench:
    worktree: Worktree
    place: Confinement
    # Files for the confined process to read.
    handouts: Path
    copied: tuple[str, ...]
    site: "Site"

    def run(
        self, command: Sequence[str], *, network: bool = False, env: Mapping[str, str] | None = None
    ) -> Result:
        seconds, look_up = self.site.settings.timeouts.check, self.site.look_up
        result = run_confined(
            self.place, command, seconds=seconds, look_up=look_up, network=network, env=env
        )
        for folder in (self.place.worktree, self.place.temp):
            if not result.ok and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
                raise Blocked(f"The disk that holds {folder} is full. `graphlemon gc` frees some.")
        return result

    def set_up(self) -> Result:
        if not (command := self.site.settings.setup_command):
            return Result(exit_code=0, output="")
        result = self.run(shell(command), network=True)
        # It uses the network, so one failure may be bad luck.
        return self.run(shell(command), network=True) if result.exit_code else result


def shell(command: str) -> list[str]:
    """People write commands for bash, as in `source .venv/bin/activate`."""
    return [shutil.which("bash") or "/bin/sh", "-c", command]


@dataclass(frozen=True)
class Site:
    """Where one task, one sweep or one trial of settings has its benches."""

    home: Home
    clone: Clone
    settings: TaskSettings
    owner: str
    # Called a few times a second while a command runs. It ends the command by raising.
    look_up: Callable[[], None] = lambda: None
    on_saved: Callable[[ev.WorkSaved], object] = lambda _: None

    @contextmanager
    def bench(self, name: str, commit: str) -> Iterator[Bench]:
        worktree = Worktree(self.clone, self.home.worktrees / f"{self.owner}.{name}")
        with Locks(self.home).held("worktree", worktree.key):
            self._clear(worktree)
            try:
                yield self._prepare(worktree, commit)
            except BaseException:
                self._clear(worktree)
                raise
            remove_bench(worktree)

    def clear_abandoned(self) -> None:
        """Save the work in the benches that a crash left behind, and remove them."""
        for folder in self.home.worktrees.glob(f"{self.owner}.*/"):
            worktree = Worktree(self.clone, folder)
            with Locks(self.home).if_free("worktree", worktree.key) as abandoned:
                if abandoned:
                    self._clear(worktree)

    def commit_work(self, worktree: Worktree) -> tuple[str, tuple[str, ...]]:
        """Put the work done there on a ref and in the journal. Also gives what was left out."""
        ledger = worktree.ledger
        assert ledger, "the worktree was not opened for work"
        tree, left_out = worktree.collect()
        parent = commit = ledger.parent
        if tree != self.clone.tree(parent):
            name = safe_name(ledger.attempt[0]) if ledger.attempt else "unfinished_merge"
            commit = self.clone.commit(tree, [parent], name)
            self.clone.keep(f"{self.owner}/{name}", commit)
        if ledger.attempt:
            node, attempt = ledger.attempt
            self.on_saved(ev.WorkSaved(node=node, attempt=attempt, parent=parent, commit=commit))
        return commit, left_out

    def _clear(self, worktree: Worktree) -> None:
        """If the work cannot be saved this raises, and the worktree stays."""
        if not worktree.folder.exists():
            return
        if worktree.ledger and worktree.path.is_dir():
            self.commit_work(worktree)
        remove_bench(worktree)

    def _prepare(self, worktree: Worktree, commit: str) -> Bench:
        if self.settings.sandbox.mode == "required":
            require_sandbox()
        worktree.create(commit)
        place = Confinement(
            settings=self.settings.sandbox,
            worktree=worktree.path,
            control=worktree.folder,
            temp=temp_root() / worktree.key,
            cache=self.clone.path.with_name("cache"),
            private=self._private,
            shown=(self.clone.path, worktree.folder / "handouts"),
        )
        for folder in (place.temp, place.cache, place.shown[1]):
            folder.mkdir(exist_ok=True)
        copied = worktree.copy_in(self.settings.copy_files)
        return Bench(worktree, place, place.shown[1], tuple(copied), self)

    @cached_property
    def _private(self) -> tuple[Path, ...]:
        return (self.home.path, self.home.dagster, *self.clone.checkout.folders())


def remove_bench(worktree: Worktree) -> None:
    worktree.remove()
    remove_folder(temp_root() / worktree.key)
