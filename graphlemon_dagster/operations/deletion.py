"""`delete`: removes all that graphlemon holds of a finished task.

Its branch is left to the user.
"""

from collections.abc import Callable

from graphlemon_dagster.agent.claude.transcripts import transcript_folders
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.lifecycle import FINISHED
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.folders import remove_folder
from graphlemon_dagster.vcs.worktree import Worktree
from graphlemon_dagster.work.workspace.clones import task_clone
from graphlemon_dagster.work.workspace.workspaces import remove_workspace


def require_deletable(store: Store, task: Task) -> None:
    if task.status not in FINISHED:
        raise BadInput(f"{task.id} is {task.status}. Cancel it first.")
    if (run := open_run(task)) and Locks(store.home).is_held("run", run.run_id):
        raise BadInput(f"{task.id} is still ending its calls. Try again in a moment.")


def delete(store: Store, journal: Journal, delete_runs: Callable[[Task], None]) -> None:
    """Deletes the task.

    The journal is removed last, so that the command can be repeated after a crash.
    """
    home, locks, name = store.home, Locks(store.home), journal.task_id
    with locks.held("driver", name), locks.held("sweep", name):
        require_deletable(store, task := journal.read())
        clone = task_clone(home, task)
        delete_runs(task)
        for folder in home.worktrees.glob(f"{name}.*/"):
            remove_workspace(Worktree(clone, folder))
        for folder in (*transcript_folders(home, {name}), home.path / "exports" / name):
            remove_folder(folder)
        for file in home.live.glob(f"{name}.*"):
            file.unlink()
        if clone.path.exists():
            # Only refs are removed. The objects stay, since a fork or a later task may build on
            # them.
            refs = clone.git(
                "for-each-ref", "--format=delete %(refname)", f"refs/graphlemon/{name}"
            )
            clone.git("update-ref", "--stdin", stdin=refs and f"{refs}\n")
        store.forget(name)
