"""Collects the work that was done in a worktree, without what set-up and the tools left there."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import Field

from graphlemon_dagster.core.names import NodeId, digest
from graphlemon_dagster.core.values import Value
from graphlemon_dagster.vcs.folders import file_state
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.vcs.litter import Litter, placeholders_in
from graphlemon_dagster.vcs.worktree import RECORD_FILE, Worktree


class WorkRecord(Value):
    """What is needed to collect a worktree's work. It is on disk, so that it survives a crash."""

    parent: str
    # The node and attempt that the work belongs to. A merge has none, and is saved on the ref that
    # `merge` names.
    attempt: tuple[NodeId, int] | None = None
    merge: str = "unfinished_merge/last"
    # What the project's commands do on the base commit: the paths that they create, split by
    # whether git ignores them, and the tracked files that they change.
    litter: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    # The state of each file that set-up wrote, and of each that was copied in.
    set_up: dict[str, str] = Field(default_factory=dict)
    copied: dict[str, str] = Field(default_factory=dict)
    submodules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Collected:
    tree: str
    left_out: tuple[str, ...]
    # Those of `left_out` that are not known to be a tool's doing.
    dropped: tuple[str, ...]


class Edits:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree, self._file = worktree, worktree.folder / RECORD_FILE

    @property
    def record(self) -> WorkRecord | None:
        """The record, or None if the worktree was not opened for work that is to be kept."""
        exists = self._file.exists()
        return WorkRecord.model_validate(json.loads(self._file.read_bytes())) if exists else None

    def begin(self, record: WorkRecord, was_set_up: bool) -> None:
        """Starts recording. From here on, changes are work that must not be lost."""
        set_up = self._by_set_up(record, {}) if was_set_up else {}
        self._write(
            record.model_copy(update={"set_up": set_up, "submodules": self._worktree.submodules})
        )

    @contextmanager
    def while_set_up_runs(self) -> Iterator[None]:
        if not (record := self.record):
            yield
            return
        modified, added, _ = self._changes(record)
        before = self._states([*modified, *added])
        try:
            yield
        finally:
            set_up = record.set_up | self._by_set_up(record, before)
            self._write(record.model_copy(update={"set_up": set_up}))

    def collect(self) -> Collected:
        record = self.record
        assert record, "the worktree was not opened for work"
        modified, added, littering = self._changes(record)
        litter = self._litter(record)
        changed = [*modified, *added]
        by_set_up = self._still([path for path in changed if path in record.set_up], record.set_up)
        self._worktree.stage([path for path in changed if path not in by_set_up])
        ignored = self._newly_ignored(record)
        dropped = {
            *(ignored - {*record.ignored}),
            *self._written(filter(litter.may_be_work, littering)),
            *self._submodule_edits(record.submodules),
            *(record.copied.keys() - self._still(record.copied, record.copied)),
        }
        left_out = dropped | ignored | by_set_up | {*filter(None, map(litter.around, littering))}
        names = (tuple(sorted(map(printable, paths))) for paths in (left_out, dropped))
        return Collected(self._worktree.git("write-tree"), *names)

    def _by_set_up(self, record: WorkRecord, before: Mapping[str, str]) -> dict[str, str]:
        """The changes since `before` that are set-up's own, in files that nobody had edited.

        A tracked file that set-up changes only on changed code, such as a lock file, is work.
        """
        modified, added, _ = self._changes(record)
        paths = [*added, *(path for path in modified if printable(path) in record.rewritten)]
        return self._states([path for path in paths if record.set_up.get(path) == before.get(path)])

    def _states(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: file_state(self._worktree.path / path) for path in paths}

    def _still(self, paths: Iterable[str], states: Mapping[str, str]) -> set[str]:
        return {path for path, state in self._states(paths).items() if state == states[path]}

    def _changes(self, record: WorkRecord) -> tuple[list[str], list[str], list[str]]:
        """The changed tracked files, the new files that are work, and those that are litter."""
        modified, new = self._worktree.changes()
        litter, littering, added = self._litter(record), [], []
        for path in new:
            if litter.around(path):
                littering.append(path)
            elif path.endswith("/"):
                # The agent has made a nested repository. Its files are kept, and its history is
                # dropped.
                nested = self._worktree.path / path / ".git"
                nested.rename(self._worktree.folder / f"nested-{digest(path)}")
                return self._changes(record)
            else:
                added.append(path)
        return modified, added, littering

    def _litter(self, record: WorkRecord) -> Litter:
        root = self._worktree.path
        return Litter(root, (*record.litter, *record.copied, *placeholders_in(root)))

    def _newly_ignored(self, record: WorkRecord) -> set[str]:
        """New files that git ignores. They are reported, since one may be source code."""
        litter = self._litter(record)
        return self._written(path for path in self._worktree.ignored() if not litter.around(path))

    def _written(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that were written after the work began."""
        began = self._file.stat().st_mtime_ns
        return {path for path in paths if (self._worktree.path / path).lstat().st_ctime_ns > began}

    def _submodule_edits(self, submodules: Collection[str]) -> set[str]:
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--directory")
        worktree = self._worktree
        present = [path for path in submodules if (worktree.path / path).is_dir()]
        edited = (
            f"{p}/{file}" for p in present for file in worktree.submodule_git(p).paths(*listing)
        )
        return {path for path in edited if not Litter(worktree.path, ()).around(path)}

    def _write(self, record: WorkRecord) -> None:
        """Writes the record, and keeps the file's first date, which marks when the work began."""
        draft = self._file.with_suffix(".new")
        # `json` is used because pydantic cannot write a file name that is not UTF-8.
        draft.write_text(json.dumps(record.model_dump()))
        if self._file.exists():
            shutil.copystat(self._file, draft)
        draft.replace(self._file)
