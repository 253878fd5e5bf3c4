"""What a person can do to a task in the UI. The board and `steer_task` both come here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.approvals import due_approval
from graphlemon_dagster.core.attention import is_retired, needs_person
from graphlemon_dagster.core.branch_state import has_work
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.lifecycle import ACTIVE, FINISHED
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations import after_delivery, steer
from graphlemon_dagster.operations.fork import prepare_fork
from graphlemon_dagster.operations.options import (
    Forking,
    NoOptions,
    Pushing,
    Resumption,
    SendingBack,
    Updating,
)
from graphlemon_dagster.operations.send_back import send_back
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store


@dataclass(frozen=True)
class Action:
    button: str
    meaning: str
    options: type[Any]
    perform: Callable[[Store, Journal, Any], Task]
    # Whether the task's page offers it.
    fits: Callable[[Task], bool]


def act(store: Store, journal: Journal, name: str, given: Mapping[str, Any]) -> Task:
    """Performs an action with the form's filled-in fields.

    Returns the task, or the new one for a fork.
    """
    action, before = ACTIONS[name], journal.read()
    own = [item.name for item in fields(action.options)]
    if foreign := [field for field in given if field not in own]:
        takes = f"It takes only {', '.join(own)}." if own else "It takes no field."
        raise BadInput(f"The action {name} has no use for {', '.join(foreign)}. {takes}")
    task = action.perform(store, journal, action.options(**given))
    if (task.id, task.seq) == (before.id, before.seq):
        raise BadInput(f"{task.id} is {task.status}, so {action.button} has nothing to do.")
    return task


def awaits_approval(task: Task) -> bool:
    return task.status == "paused" and bool(due_approval(task))


def _resume(store: Store, journal: Journal, options: Resumption) -> Task:
    task, changes_nothing = journal.read(), options == Resumption()
    if changes_nothing and awaits_approval(task):
        raise BadInput(f"{task.id} awaits approval. Run `graphlemon approve {task.id}`.")
    if changes_nothing and not _can_resume(task):
        return task
    return steer.resume(store, journal, options)


def _can_resume(task: Task) -> bool:
    cause = task.lifecycle.cause
    lacks_budget = isinstance(cause, ev.TaskWaiting) and cause.cause == "daily_budget"
    return lacks_budget or (task.status in ("blocked", "paused") and not awaits_approval(task))


def _update(store: Store, journal: Journal, options: Updating) -> Task:
    return after_delivery.update(store, journal, options.onto, must_change=True)


def _push(store: Store, journal: Journal, options: Pushing) -> Task:
    if after_delivery.must_pass_again(store, task := journal.read()):
        return after_delivery.push_later(store, journal, options.draft)
    pushed = task.last(ev.BranchPushed)
    if pushed and pushed.pull_request and pushed.seq > task.last_seq(ev.TaskResumed):
        raise BadInput(f"{pushed.pull_request} has all of the task's work already.")
    return after_delivery.push_now(store, journal, options.draft)


def _fork(store: Store, journal: Journal, options: Forking) -> Task:
    if not options.node:
        raise BadInput("A fork needs the node to redo.")
    launched, rest = prepare_fork(store, journal.read(), options.node, options.note)
    return store.journal(launched.task).append(launched, *rest)


def _plain(
    button: str, meaning: str, change: Callable[[Home, Journal], Task], fits: Callable[[Task], bool]
) -> Action:
    def perform(store: Store, journal: Journal, _: NoOptions) -> Task:
        return change(store.home, journal) if fits(task := journal.read()) else task

    return Action(button, meaning, NoOptions, perform, fits)


def _has_produced(task: Task) -> bool:
    return any(node.traits.calls_model and task.last_output(node.id) for node in task.graph)


def _is_merged(task: Task) -> bool:
    """Whether a sweep has seen that the last delivery was merged."""
    sweeps = (s for s in task.all(ev.TaskSwept) if s.commit in task.commits_of(DELIVER)[-1:])
    known = [swept.result for swept in sweeps if swept.result != "error"]
    return task.status == "done" and known[-1:] in (["pass"], ["regression"])


def _can_retire(task: Task) -> bool:
    is_swept = task.status == "done" and not is_retired(task)
    return is_swept or (task.status in FINISHED and needs_person(task))


ACTIONS: Mapping[str, Action] = {
    "approve": _plain(
        "Approve", "Let the work go on from what is shown here.", steer.approve, awaits_approval
    ),
    "resume": Action("Resume", "Go on from where it stopped.", Resumption, _resume, _can_resume),
    "pr": Action(
        "Open a pull request",
        "Push the branch, and open its pull request or bring that up to date.",
        Pushing,
        _push,
        lambda task: task.status == "done" and not _is_merged(task),
    ),
    "send_back": Action(
        "Send back",
        "Say what is wrong, and have what it touches redone.",
        SendingBack,
        send_back,
        _has_produced,
    ),
    "update": Action(
        "Update",
        "Merge a base that has moved, and run the gate again.",
        Updating,
        _update,
        lambda task: (
            task.status in ("done", "blocked", "paused") and has_work(task) and not _is_merged(task)
        ),
    ),
    "fork": Action(
        "Fork",
        "Start a new task that redoes one node, and what follows it.",
        Forking,
        _fork,
        lambda task: task.status not in ACTIVE and _has_produced(task),
    ),
    "pause": _plain(
        "Pause",
        "End its calls and save their work.",
        steer.pause,
        lambda task: task.status in ACTIVE,
    ),
    "cancel": _plain(
        "Cancel",
        "End the task without delivering. Its work is kept.",
        steer.cancel,
        lambda task: task.status not in FINISHED,
    ),
    "retire": _plain(
        "Retire",
        "Take it out of the nightly sweep, and of what needs you.",
        steer.retire,
        _can_retire,
    ),
}
