"""Chooses the base of a task that leaves the queue: its branch's head, or another task's commit."""

from contextlib import suppress

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput, Blocked
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.delivery import tip_of
from graphlemon_dagster.work.workspace.clones import clone_with_checkout


def start_events(store: Store, task: Task) -> list[ev.Event]:
    """The events that start the task, or none if it must go on waiting."""
    has_its_base = task.attempts or task.all(ev.CommitsTakenUp)
    base = task.base if has_its_base else _base_by_now(store, task)
    if base is None:
        return []
    if base == task.base:
        return [ev.TaskStarted()]
    news = (f"It starts from {task.launch.after or task.base_branch}, at {base[:12]}.",)
    moved = ev.CommitsTakenUp(heads=(), base=base, base_branch=task.base_branch, news=news)
    return [moved, ev.TaskStarted()]


def _base_by_now(store: Store, task: Task) -> str | None:
    if task.launch.after:
        return _commit_of(store, task.launch.after)
    clone, branch = clone_with_checkout(store.home, task), task.base_branch
    if branch and tip_of(clone.checkout.git, branch) != task.base:
        with suppress(BadInput):  # the branch is gone or out of reach, and the launch's base stands
            return clone.pin(branch)
    return task.base


def _commit_of(store: Store, name: TaskId) -> str | None:
    earlier = store.journal(name).read()
    if name not in store.ids_like(name):
        raise Blocked(f"It was to start after {name}, which has been deleted. Cancel it.")
    if earlier.status in ("failed", "cancelled"):
        raise Blocked(
            f"It was to start after {name}, which is {earlier.status}: {earlier.lifecycle.reason}\n"
            f"Cancel it, or run `graphlemon send-back {name}` on that other task."
        )
    return earlier.output(DELIVER).commit if earlier.status == "done" else None
