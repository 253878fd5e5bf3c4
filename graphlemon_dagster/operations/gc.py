"""`gc`: frees disk space. It removes nothing that holds work, and no ref."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon_dagster.agent.claude.transcripts import transcript_folders
from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.lifecycle import FINISHED
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.edits import Edits
from graphlemon_dagster.vcs.folders import remove_folder
from graphlemon_dagster.vcs.worktree import Worktree
from graphlemon_dagster.work.workspace.downloads import cache_folder
from graphlemon_dagster.work.workspace.workspaces import remove_workspace


@dataclass
class GcResult:
    freed_bytes: int = 0
    pruned_runs: int = 0
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # with the reason


def collect_garbage(store: Store) -> GcResult:
    home, result = store.home, GcResult()
    for project in sorted(home.path.glob("projects/*/")):
        # Nothing here reads the user's repository, which may be long gone.
        clone = Clone(project / "clone.git", Checkout(project, project))
        in_use = [_tidy_worktree(home, worktree, result) for worktree in _worktrees(home, clone)]
        if any(in_use):
            continue
        before = _size(project)
        # No workspace can be made while this is held, and so none can start to use the cache.
        with clone.lock():
            if (cache := cache_folder(clone)).exists() and not any(
                _is_live(home, w) for w in _worktrees(home, clone)
            ):
                remove_folder(cache)
                result.removed.append(str(cache))
            for git in (clone.history.git, clone.git):
                if (git.cwd / "HEAD").exists():
                    git("repack", "-d", "--local", "--quiet")
        result.freed_bytes += max(0, before - _size(project))
    finished = {brief["task"] for brief in store.briefs() if brief["status"] in FINISHED}
    for folder in transcript_folders(home, finished):
        result.freed_bytes += _size(folder)
        remove_folder(folder)
        result.removed.append(str(folder))
    Locks(home).remove_unused()
    return result


def _worktrees(home: Home, clone: Clone) -> Iterator[Worktree]:
    everyones = (Worktree(clone, folder) for folder in sorted(home.worktrees.glob("*/")))
    return (worktree for worktree in everyones if worktree.mark.exists())


def _is_live(home: Home, worktree: Worktree) -> bool:
    return Locks(home).is_held("worktree", worktree.key)


def _tidy_worktree(home: Home, worktree: Worktree, result: GcResult) -> bool:
    """Removes the worktree unless it is in use or holds edits. Returns whether it is in use."""
    name = str(worktree.path)
    with Locks(home).if_free("worktree", worktree.key) as abandoned:
        if not abandoned:
            result.kept[name] = "It is in use."
        elif _holds_work(worktree):
            result.kept[name] = "It holds edits, which `graphlemon resume` or `export` saves."
        else:
            result.freed_bytes += _size(worktree.folder)
            remove_workspace(worktree)
            result.removed.append(name)
    return not abandoned


def _holds_work(worktree: Worktree) -> bool:
    try:
        record = Edits(worktree).record
        return bool(record and Edits(worktree).collect().tree != worktree.clone.tree(record.parent))
    except (GraphlemonError, OSError):
        # A worktree that cannot be read may hold work, so it is kept.
        return True


def _size(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
