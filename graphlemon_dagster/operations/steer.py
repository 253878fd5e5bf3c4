"""What a person can do to a task, also while it runs."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.approvals import due_approval
from graphlemon_dagster.core.attention import is_retired, needs_person
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.lifecycle import ACTIVE, FINISHED
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.rejections import open_rejections
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline, without_issue_header
from graphlemon_dagster.operations.decisions import steer
from graphlemon_dagster.operations.hand_work import hand_in
from graphlemon_dagster.operations.options import Resumption
from graphlemon_dagster.operations.terms import current_terms
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store


def resume(store: Store, journal: Journal, request: Resumption) -> Task:
    if request.extra_loops < 0:
        raise BadInput("The extra loops cannot be fewer than 0.")
    note = None if request.note is None else usable_text(request.note, "The note")
    goal = None if request.goal is None else usable_text(request.goal, "The goal")

    def decide(task: Task) -> list[ev.Event]:
        if task.status in FINISHED and not (goal or request.from_ref):
            return []
        terms = current_terms(store.home, task, request)
        events = [*hand_in(store, task, request.from_ref), *_corrected(store, task, goal)]
        resumed = ev.TaskResumed(terms=terms, extra_loops=request.extra_loops, note=note)
        return [*events, resumed, *_outdated_rejections(task, terms)]

    return steer(store.home, journal, decide)


def _corrected(store: Store, task: Task, goal: str | None) -> list[ev.Event]:
    if not goal or (text := store.put(goal)[0]) == task.goal:
        return []
    return [ev.GoalCorrected(title=headline(without_issue_header(goal)), goal=text)]


def _outdated_rejections(task: Task, terms: ev.Terms) -> list[ev.Event]:
    """Closes `tests_pass` rejections when the commands change, which no fingerprint shows."""
    judged = (
        (r, task.graph[r.source].judgment) for r in open_rejections(task) if r.source in task.graph
    )
    cases = [r.case for r, judgment in judged if judgment and judgment.check_ref == "tests_pass"]
    changed = terms.facts != task.terms.facts
    return [ev.RejectionClosed(case=case) for case in cases if changed]


def approve(home: Home, journal: Journal) -> Task:
    def decide(task: Task) -> list[ev.Event]:
        if task.status in FINISHED or not (approval := due_approval(task)):
            raise BadInput(f"{task.id} is {task.status}, and nothing of it awaits approval.")
        return [approval] if task.status in ACTIVE else [approval, ev.TaskResumed(terms=task.terms)]

    return steer(home, journal, decide)


def pause(home: Home, journal: Journal) -> Task:
    return steer(
        home, journal, lambda task: _stop(task, "paused", paused(task, "A person paused it"))
    )


def paused(task: Task, cause: str) -> ev.TaskPaused:
    return ev.TaskPaused(reason=f"{cause}. Run `graphlemon resume {task.id}` to go on.")


def interrupt(journal: Journal, cause: str) -> Task:
    """Pauses the task if any of its work is running. Steps watch the journal, and so stop."""

    def decide(task: Task) -> list[ev.Event]:
        is_draining = task.status == "blocked" and open_run(task)
        return [paused(task, cause)] if task.status in ACTIVE or is_draining else []

    return journal.update(decide)


def cancel(home: Home, journal: Journal) -> Task:
    return steer(home, journal, lambda task: _stop(task, "cancelled", ev.TaskCancelled()))


def retire(home: Home, journal: Journal) -> Task:
    def decide(task: Task) -> list[ev.Event]:
        return [] if is_retired(task) and not needs_person(task) else [ev.TaskRetired()]

    return steer(home, journal, decide)


PLAIN_ACTIONS = {action.__name__: action for action in (approve, pause, cancel, retire)}


def _stop(task: Task, status: str, event: ev.Event) -> list[ev.Event]:
    if task.status == status:
        return []
    if task.status in FINISHED:
        raise BadInput(f"{task.id} is already {task.status}.")
    if DELIVER in task.freshness.settled and not open_rejections(task):
        raise BadInput(f"{task.id} has just delivered its branch.")
    return [event]
