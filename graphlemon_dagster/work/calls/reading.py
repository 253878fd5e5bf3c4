"""What a task's first plan call read of the repository, to be handed to its later calls.

It is taken from the base commit, so it can hold nothing that an agent wrote.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from posixpath import normpath

from graphlemon_dagster.core.spending import calls
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.usage import Excerpt
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import text_at
from graphlemon_dagster.vcs.conventions import conventions
from graphlemon_dagster.work.workspace.workspace import Workspace

# The bound on what is handed on. Every later request pays for all of it, at the cache's price.
MOST_BYTES = 200_000
MOST_EXCERPTS = 200


@dataclass(frozen=True)
class Passage:
    path: str
    lines: str | None  # None for a whole file
    text: str


def in_the_repository(read: Iterable[Excerpt], workspace: Workspace) -> tuple[Excerpt, ...]:
    """The excerpts of the worktree's files, with paths from its root. Copied files are left out."""
    checkout, found = workspace.worktree.clone.checkout, []
    names = checkout.files_matching(workspace.settings.copy_files)
    copied = {(checkout.root / name).resolve() for name in names}
    for excerpt in read:
        with suppress(OSError, RuntimeError, ValueError):
            path = (workspace.start / excerpt.path).resolve().relative_to(workspace.worktree.path)
            if (checkout.root / path).resolve() not in copied:
                found.append(excerpt.model_copy(update={"path": str(path)}))
    return tuple(dict.fromkeys(found))[:MOST_EXCERPTS]


def reading_of(store: Store, clone: Clone, task: Task) -> tuple[Passage, ...]:
    """The passages to hand on. There are none until the first plan call has answered."""
    return _passages(clone, task.base, read) if (read := _read_by(store, task)) else ()


def _read_by(store: Store, task: Task) -> tuple[Excerpt, ...]:
    """What the first plan call read and named as key files. A fork inherits its parent's."""
    plans = [(start, end) for start, end in calls(task) if start.kind == "plan" and end]
    answered = [(start, end) for start, end in plans if end.answer]
    if (parent := store.parent_of(task)) and (inherited := _read_by(store, parent)):
        return inherited
    if not answered:
        return ()
    first, ending = min(answered, key=lambda pair: pair[1].seq)
    turns = (end for start, end in plans if start.topic == first.topic and end.seq <= ending.seq)
    if not (read := [excerpt for end in turns for excerpt in end.read]):
        return ()
    assert ending.answer
    if (named := json.loads(store.text(ending.answer)).get("key_files")) is not None:
        read = [excerpt for excerpt in read if _is_named(excerpt.path, named, task.launch.package)]
    return tuple(read)


def changed_since(workspace: Workspace, base: str, reading: Sequence[Passage]) -> list[str]:
    """The handed-on files that differ in this worktree from the base."""
    if not (paths := {passage.path for passage in reading}):
        return []
    changed = workspace.worktree.git.paths("diff-index", "--cached", "-z", "--name-only", base)
    return [path for path in changed if path in paths]


def _is_named(path: str, names: Iterable[str], package: str) -> bool:
    """Whether the model named this file, from the root, from its package or by its full path."""
    return any(
        path in (normpath(name), normpath(Path(package, name))) or name.endswith(f"/{path}")
        for name in names
    )


@lru_cache(maxsize=8)
def _passages(clone: Clone, base: str, read: tuple[Excerpt, ...]) -> tuple[Passage, ...]:
    """The excerpts' texts, in the order in which they were read, as far as they fit."""
    found, room, shown_anyway = [], MOST_BYTES, conventions(clone, base).texts
    for path in dict.fromkeys(e.path for e in read if e.path not in shown_anyway):
        text = text_at(clone, base, path) or ""
        spans = [(excerpt.first, excerpt.last) for excerpt in read if excerpt.path == path]
        for passage in _cut(path, text, spans) if text and "\0" not in text else ():
            if (size := len(passage.text.encode())) <= room:
                found.append(passage)
                room -= size
    return tuple(found)


def _cut(path: str, text: str, spans: Iterable[tuple[int, int]]) -> list[Passage]:
    lines = text.removesuffix("\n").split("\n")
    return [
        Passage(
            path,
            None if (first, last) == (1, len(lines)) else f"{first}-{last} of {len(lines)}",
            "\n".join(lines[first - 1 : last]),
        )
        for first, last in joined_spans(spans, len(lines))
    ]


def joined_spans(spans: Iterable[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    """Merges overlapping spans of lines, and cuts them at the file's end."""
    joined: list[tuple[int, int]] = []
    for first, last in sorted((first, min(last, length)) for first, last in spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(joined[-1][1], last))
        elif first <= last:
            joined.append((first, last))
    return joined
