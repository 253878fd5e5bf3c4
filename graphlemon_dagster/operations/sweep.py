"""The sweep: do a finished task's frozen checks still pass on its base branch's head?"""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attention import is_retired
from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.frozen_checks import FrozenChecks
from graphlemon_dagster.operations.landing import Branches
from graphlemon_dagster.operations.notify import notify
from graphlemon_dagster.operations.regressions import RegressionSearch
from graphlemon_dagster.operations.terms import current_terms
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.checks.runner import Runner
from graphlemon_dagster.work.workspace.clones import clone_with_checkout
from graphlemon_dagster.work.workspace.workspaces import Workspaces

DAY_SECONDS = 86400

_COUNTED_AS = {
    "regression": "regressed",
    "error": "not checked",
    "pass": "pass",
    "unmerged": "unmerged",
}


def is_swept(store: Store, task: Task) -> bool:
    since = time.time() - store.settings.sweep.days * DAY_SECONDS
    return task.status == "done" and not is_retired(task) and task.all(ev.TaskDone)[-1].at >= since


def tasks_to_sweep(store: Store) -> list[TaskId]:
    """The tasks to sweep, grouped by project so that they can share a worktree."""
    due = [task for task in store.tasks(having=ev.TaskDone) if is_swept(store, task)]
    return [task.id for task in sorted(due, key=lambda task: (task.launch.project, task.launch.at))]


def sweep_summary(results: Iterable[str]) -> str:
    """Counts a sweep's results in words, the worst first."""
    counts = Counter(results)
    parts = [f"{counts[result]} {words}" for result, words in _COUNTED_AS.items() if counts[result]]
    return ", ".join(parts) or "no finished task to check"


class Sweeper:
    """One sweep. Its tasks share each head, its set-up, and every result on a commit."""

    def __init__(self, store: Store) -> None:
        self.results: dict[TaskId, ev.TaskSwept] = {}
        self._store, self._owner = store, f"sweep-{secrets.token_hex(4)}"
        self._branches: dict[str, Branches] = {}
        self._errors_told: set[tuple[str, str]] = set()
        self._runner = Runner("head")

    def close(self) -> None:
        self._runner.close()

    def sweep(self, task_id: TaskId) -> ev.TaskSwept:
        journal = self._store.journal(task_id)
        with Locks(self._store.home).held("sweep", task_id):
            earlier = (task := journal.read()).all(ev.TaskSwept)
            self.results[task_id] = swept = self._examined(task)
            bugs = [_bug(swept)] if _is_a_new_regression(swept, earlier) else []
            task = journal.append(swept, *bugs)
        if bugs:
            notify(self._store, task, "regression", swept.detail)
        elif swept.result == "error" and not (earlier and earlier[-1].result == "error"):
            self._tell_of_error(task, swept)
        return swept

    def _examined(self, task: Task) -> ev.TaskSwept:
        """Sweeps one task.

        If its last delivery is not merged yet, an earlier one that is merged is checked.
        """
        try:
            if (swept := self._search(task, task).examine()).result != "unmerged":
                return swept
            for then in _earlier_deliveries(task):
                if (older := self._search(task, then).examine()).result != "unmerged":
                    return older if older.result == "regression" else swept
            return swept
        except (GraphlemonError, OSError) as error:
            self._runner.close()  # its workspace may be half made
            commit = task.commit(DELIVER)
            return ev.TaskSwept(commit=commit, head=None, result="error", detail=str(error))

    def _search(self, task: Task, then: Task) -> RegressionSearch:
        """`then` is the task as it was when it made the delivery in question."""
        store, clone = self._store, clone_with_checkout(self._store.home, task)
        settings = current_terms(store.home, task).settings
        if (project := task.launch.project) not in self._branches:
            self._branches[project] = Branches(store, clone)
        branches = self._branches[project]
        workspaces = Workspaces(store.home, clone, settings, self._owner, then.base)
        return RegressionSearch(
            FrozenChecks(store, self._runner, workspaces, then),
            task.all(ev.TaskSwept),
            branches.has_other_versions(task),
            branches.head(settings.sweep_ref) if settings.sweep_ref else branches.to_guard(then),
        )

    def _tell_of_error(self, task: Task, swept: ev.TaskSwept) -> None:
        """Notifies once for each project and cause, since one broken set-up stops every task."""
        if (cause := (task.launch.project, swept.detail)) not in self._errors_told:
            self._errors_told.add(cause)
            notify(self._store, task, "sweep_error", swept.detail)


def _earlier_deliveries(task: Task) -> Iterator[Task]:
    """The task as it was at each earlier delivery, newest first."""
    events = task.since(0)
    return (Task().after(events[: done.seq]) for done in reversed(task.all(ev.TaskDone)[:-1]))


def _is_a_new_regression(swept: ev.TaskSwept, earlier: Sequence[ev.TaskSwept]) -> bool:
    since_it_passed = takewhile(lambda other: other.result != "pass", reversed(earlier))
    told = (other for other in since_it_passed if other.result == "regression")
    known = {c for other in told for c in (other.first_bad_commit, *other.failing.values())}
    return swept.result == "regression" and swept.first_bad_commit not in known


def _bug(swept: ev.TaskSwept) -> ev.BugRecorded:
    description = f"Regression since {swept.first_bad_commit}: {swept.detail}"
    return ev.BugRecorded(origin="sweep", description=description)
