"""Opens workspaces, and clears them away without losing the work in them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Stopped
from graphlemon_dagster.core.names import digest, safe_name
from graphlemon_dagster.core.next_step import is_interrupted
from graphlemon_dagster.core.secrets import Secrets
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.sandbox.confinement import Confinement, temp_root
from graphlemon_dagster.sandbox.environment import inherited
from graphlemon_dagster.sandbox.jail import require_sandbox
from graphlemon_dagster.sandbox.private_home import without_lent_downloads
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.edits import Collected, Edits
from graphlemon_dagster.vcs.folders import file_state, remove_folder
from graphlemon_dagster.vcs.worktree import Worktree
from graphlemon_dagster.work.workspace.clones import task_clone
from graphlemon_dagster.work.workspace.copied_secrets import copied_secrets, require_searchable
from graphlemon_dagster.work.workspace.downloads import Purpose, cache_folder, downloads_for
from graphlemon_dagster.work.workspace.hosts import Hosts, NetworkRefused
from graphlemon_dagster.work.workspace.workspace import Workspace


@dataclass(frozen=True)
class Workspaces:
    """The workspaces of one task, one sweep or one `init`."""

    home: Home
    clone: Clone
    settings: TaskSettings
    owner: str
    base: str
    check_cancelled: Callable[[], None] = lambda: None
    on_saved: Callable[[ev.WorkSaved], object] = lambda _: None

    @cached_property
    def secrets(self) -> Secrets:
        require_searchable(self.clone.checkout, self.settings.copy_files)
        return copied_secrets(self.clone, self.base, self.settings.copy_files)

    @cached_property
    def conditions(self) -> str:
        """A digest of all that a command meets in a workspace, besides the commit's files."""
        checkout = self.clone.checkout
        copied = checkout.files_matching(self.settings.copy_files)
        contents = {name: file_state((checkout.root / name).resolve()) for name in copied}
        variables = sorted(inherited(*self.settings.sandbox.pass_env).items())
        place = (str(self.clone.path), checkout.package)
        return digest(place, self.settings.conditions, contents, variables)

    @contextmanager
    def open(self, name: str, commit: str, purpose: Purpose = "calls") -> Iterator[Workspace]:
        worktree = Worktree(self.clone, self.home.worktrees / f"{self.owner}.{name}")
        with Locks(self.home).held("worktree", worktree.key):
            self._clear(worktree)
            try:
                yield self._prepare(worktree, commit, purpose)
            except BaseException:
                self._clear(worktree)
                raise
            remove_workspace(worktree)

    def clear_abandoned(self) -> None:
        """Save the work in the workspaces that a crash left behind, and remove them."""
        for folder in self.home.worktrees.glob(f"{self.owner}.*/"):
            worktree = Worktree(self.clone, folder)
            with Locks(self.home).if_free("worktree", worktree.key) as abandoned:
                if abandoned:
                    self._clear(worktree)

    def commit_work(self, worktree: Worktree) -> tuple[str, Collected]:
        """Commits the worktree's edits, and records them on a ref and in the journal."""
        record = (edits := Edits(worktree)).record
        assert record, "the worktree was not opened for work"
        collected = edits.collect()
        parent = commit = record.parent
        name = safe_name(record.attempt[0]) if record.attempt else record.merge
        if collected.tree != self.clone.tree(parent):
            commit = self.clone.commit(collected.tree, [parent], name)
        if not record.attempt:
            self.clone.git("update-ref", f"refs/graphlemon/{self.owner}/{name}", commit)
        elif commit != parent:
            self.clone.keep(f"{self.owner}/{name}", commit)
        if record.attempt:
            node, attempt = record.attempt
            self.on_saved(
                ev.WorkSaved(
                    node=node,
                    attempt=attempt,
                    parent=parent,
                    commit=commit,
                    dropped=collected.dropped,
                )
            )
        return commit, collected

    def _clear(self, worktree: Worktree) -> None:
        """Saves the work and removes the worktree.

        If saving fails, this raises and the worktree stays.
        """
        if not worktree.folder.exists():
            return
        if Edits(worktree).record and worktree.path.is_dir():
            self.commit_work(worktree)
        remove_workspace(worktree)

    def _prepare(self, worktree: Worktree, commit: str, purpose: Purpose) -> Workspace:
        if self.settings.sandbox.mode == "required":
            require_sandbox()
        self.clone.require_in_history(self.base)
        # On the base, the worktree's git can see no agent's commit, since the Validator works
        # there.
        objects = [self.clone.history.path / "objects"]
        if commit != self.base:
            objects.append(self.clone.path / "objects")
        worktree.create(commit, objects)
        (inputs := worktree.folder / "inputs").mkdir()
        is_own = purpose != "calls" and self._sets_up_users_own(commit)
        downloads = downloads_for(worktree, purpose, is_own)
        sandbox = self.settings.sandbox
        confinement = Confinement(
            settings=without_lent_downloads(sandbox) if purpose == "learning" else sandbox,
            worktree=worktree.path,
            start=worktree.path / self.clone.checkout.package,
            control=worktree.folder,
            short=temp_root() / worktree.key,
            downloads=downloads.folder,
            private=self._private,
            shown=(*objects, inputs, *downloads.copied_from),
        )
        confinement.make_folders()
        known = self.clone.path.with_name("hosts")
        return Workspace(
            worktree,
            confinement,
            inputs,
            tuple(worktree.copy_in(self.settings.copy_files)),
            self.settings,
            self.secrets,
            Hosts(known, sandbox, self.home.settings_file, is_own, self._learn_hosts_afresh),
            self.check_cancelled,
        )

    def _learn_hosts_afresh(self) -> None:
        command = self.settings.setup_command or ""
        mark = cache_folder(self.clone) / digest(self.base, command, self.conditions)
        with Locks(self.home).held("hosts", str(mark)):
            if not mark.exists() and self._sets_up_users_own(self.base):
                with self.open("hosts", self.base, "learning") as cold, suppress(NetworkRefused):
                    if cold.run_set_up(command).ok:
                        mark.parent.mkdir(exist_ok=True)
                        mark.touch()

    def _sets_up_users_own(self, commit: str) -> bool:
        """Whether set-up would run only the user's own code. With no set-up, git is not asked."""
        return bool(self.settings.setup_command) and self.clone.history.is_users_own(commit)

    @cached_property
    def _private(self) -> tuple[Path, ...]:
        return (self.home.path, self.home.dagster, *self.clone.checkout.folders())


def remove_workspace(worktree: Worktree) -> None:
    worktree.remove()
    remove_folder(temp_root() / worktree.key)


def task_workspaces(home: Home, journal: Journal, *, interruptible: bool = True) -> Workspaces:
    """A task's workspaces.

    Their commands end when it is interrupted, and their saved work is journaled.
    """

    def check_cancelled() -> None:
        if interruptible and is_interrupted(journal.read()):
            raise Stopped

    task = journal.read()
    clone = replace(task_clone(home, task), check_cancelled=check_cancelled)
    return Workspaces(
        home, clone, task.settings, task.id, task.base, check_cancelled, journal.append
    )
