"""`gc`: frees disk space. It removes nothing that holds work, and no ref."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.worktree import Worktree, remove_folder
from graphlemon_dagster.work.bench import remove_bench


@dataclass
class Tidied:
    freed_bytes: int = 0
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # with the reason


def collect_garbage(store: Store) -> Tidied:
    home, tidied = store.home, Tidied()
    for project in sorted(home.path.glob("projects/*/")):
        # Nothing here reads the user's repository, which may be long gone.
        clone = Clone(project / "clone.git", Checkout(project, project))
        in_use = [_tidy_worktree(home, worktree, tidied) for worktree in _worktrees(home, clone)]
        if any(in_use):
            continue
        before = _size(project)
        # No bench can be made while this is held, and so none can start to use the cache.
        with clone.lock():
            if (project / "cache").exists() and not any(
                _is_live(home, w) for w in _worktrees(home, clone)
            ):
                remove_folder(project / "cache")
                tidied.removed.append(str(project / "cache"))
            clone.git.maybe("repack", "-d", "--quiet")
        tidied.freed_bytes += max(0, before - _size(project))
    Locks(home).remove_unused()
    return tidied


def _worktrees(home: Home, clone: Clone) -> Iterator[Worktree]:
    everyones = (Worktree(clone, folder) for folder in sorted(home.worktrees.glob("*/")))
    return (worktree for worktree in everyones if worktree.admin.exists())


def _is_live(home: Home, worktree: Worktree) -> bool:
    return Locks(home).is_held("worktree", worktree.key)


def _tidy_worktree(home: Home, worktree: Worktree, tidied: Tidied) -> bool:
    """Returns whether it is in use."""
    name = str(worktree.path)
    with Locks(home).if_free("worktree", worktree.key) as abandoned:
        if not abandoned:
            tidied.kept[name] = "It is in use."
        elif _holds_work(worktree):
            tidied.kept[name] = "It holds edits, which `graphlemon resume` or `export` saves."
        else:
            tidied.freed_bytes += _size(worktree.folder)
            remove_bench(worktree)
            tidied.removed.append(name)
    return not abandoned


def _holds_work(worktree: Worktree) -> bool:
    try:
        ledger = worktree.ledger
        return bool(ledger and worktree.collect()[0] != worktree.clone.tree(ledger.parent))
    except (GraphlemonError, OSError):
        return True  # it may


def _size(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
