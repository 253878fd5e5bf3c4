"""Projection: does the task need a person, and what did the sweep last find?"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.lifecycle import FINISHED
from graphlemon_dagster.core.task import Task

BAD_SWEEPS: tuple[ev.SweepResult, ...] = ("regression", "error")


def last_sweep(task: Task) -> ev.TaskSwept | None:
    """The latest sweep, or None if there has been none since the last delivery."""
    swept = task.last(ev.TaskSwept) if task.status == "done" else None
    return swept if swept and swept.seq > task.last_seq(ev.TaskDone) else None


def is_retired(task: Task) -> bool:
    """Whether the task is retired. Resuming it undoes that."""
    return task.status in FINISHED and task.last_seq(ev.TaskRetired) > task.last_seq(ev.TaskResumed)


def needs_person(task: Task) -> bool:
    """Whether the board lists the task under "Needs you".

    Retiring a task dismisses its failure or its bad sweep.
    """
    if task.status in ("blocked", "paused"):
        return True
    retired_at, swept = task.last_seq(ev.TaskRetired), last_sweep(task)
    if task.status == "failed":
        return task.last_seq(ev.TaskFailed) > retired_at
    return bool(swept and swept.result in BAD_SWEEPS and swept.seq > retired_at)
