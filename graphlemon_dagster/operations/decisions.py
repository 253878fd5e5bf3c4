"""How a person's decision is written into a task that may be running."""

from collections.abc import Callable, Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.next_step import runs_without_progress
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.terms import current_terms
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks


def steer(home: Home, journal: Journal, decide: Callable[[Task], Sequence[ev.Event]]) -> Task:
    # The lock on `deliver` means that a delivery either ends first, or sees the decision and does
    # not begin.
    with Locks(home).held("node", journal.task_id, DELIVER):
        return journal.update(decide)


def going_on(home: Home, task: Task) -> list[ev.Event]:
    """The event that makes a task act on a decision. One that is at work needs none.

    An active task is not at work if it has just delivered, or if its runs keep dying.
    """
    has_work_ahead = DELIVER not in task.freshness.settled and runs_without_progress(task) <= 1
    if task.status in ACTIVE and has_work_ahead:
        return []
    return [ev.TaskResumed(terms=current_terms(home, task))]
