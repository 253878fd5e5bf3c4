"""The sweep: do a finished task's frozen checks still pass on its base branch's head?"""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked, GraphlemonError
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.names import TaskId, digest
from graphlemon_dagster.core.reports import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.bisection import first_bad_commit
from graphlemon_dagster.work.bench import Bench, Site, task_clone
from graphlemon_dagster.work.checks import Check, conditions, essence, frozen_checks, report_on
from graphlemon_dagster.work.inputs import gate_report
from graphlemon_dagster.work.installing import describe_set_up
from graphlemon_dagster.work.integration import require_repository
from graphlemon_dagster.work.notifying import notify
from graphlemon_dagster.work.steering import Resumption, current_terms

DAY_SECONDS = 86400


class CannotSetUp(Blocked):
    pass


def tasks_to_sweep(store: Store) -> list[TaskId]:
    """Grouped by project, so that one worktree serves many."""
    since = time.time() - store.settings.sweep.days * DAY_SECONDS
    due = [
        task
        for task in store.tasks(having=ev.TaskDone)
        if task.status == "done"
        and task.all(ev.TaskDone)[-1].at >= since
        and not task.all(ev.TaskRetired)
    ]
    return [task.id for task in sorted(due, key=lambda task: (task.launch.project, task.launch.at))]


@dataclass(frozen=True)
class _Subject:
    task: Task
    site: Site
    commit: str  # the one that it delivered
    earlier: Sequence[ev.TaskSwept]

    def swept(self, head: str, result: str, **facts: str | None) -> ev.TaskSwept:
        return ev.TaskSwept.model_validate(
            {"commit": self.commit, "head": head, "result": result, **facts}
        )


class Sweeper:
    """One sweep. Its tasks share each head, its set-up, and every result on a commit."""

    def __init__(self, store: Store) -> None:
        self._store, self._owner = store, f"sweep-{secrets.token_hex(4)}"
        self._heads: dict[tuple[str, str], str] = {}
        self._results: dict[tuple[str, str, int], Result] = {}
        self._broken: dict[str, str] = {}
        self._shared: tuple[str, Bench] | None = None
        self._stack = ExitStack()

    def close(self) -> None:
        self._shared = None
        self._stack.close()

    def sweep(self, task_id: TaskId) -> ev.TaskSwept:
        journal = self._store.journal(task_id)
        with Locks(self._store.home).held("sweep", task_id):
            task = journal.read()
            commit = task.output(DELIVER).commit or ""
            earlier = [
                s for s in task.all(ev.TaskSwept) if s.commit == commit and s.result != "error"
            ]
            try:
                swept = self._examine(_Subject(task, self._site(task), commit, earlier))
            except (GraphlemonError, OSError) as error:
                swept = ev.TaskSwept(commit=commit, head=None, result="error", detail=str(error))
            if swept.result != "regression" or (earlier and earlier[-1].result == "regression"):
                journal.append(swept)
                return swept
            description = f"Regression since {swept.first_bad_commit}: {swept.detail}"
            task = journal.append(swept, ev.BugRecorded(origin="sweep", description=description))
        notify(self._store, task, "regression")
        return swept

    def _site(self, task: Task) -> Site:
        home = self._store.home
        clone = task_clone(home, task.launch)
        require_repository(clone.checkout)
        return Site(home, clone, current_terms(home, task, Resumption()).settings, self._owner)

    def _examine(self, subject: _Subject) -> ev.TaskSwept:
        task, site = subject.task, subject.site
        head = self._head(subject)
        checks = frozen_checks(self._store, task, bool(site.settings.test_command))
        if not self._has_landed(subject, head, checks):
            return subject.swept(head, "unmerged")
        failing = [check for check in checks if not self._passes(site, head, check)]
        if not failing:
            return subject.swept(head, "pass")
        detail = report_on(failing[0], self._result(site, head, failing[0], 0)).failure
        last = subject.earlier[-1] if subject.earlier else None
        if last and last.result == "regression":
            return subject.swept(
                head, "regression", first_bad_commit=last.first_bad_commit, detail=detail
            )
        good = last.head if last and last.result == "pass" and last.head else subject.commit
        # A check that now fails where it once passed has lost a tool, not found a bug.
        if not (telling := [check for check in failing if self._passes(site, good, check)]):
            raise Blocked(f"It cannot be run: it now fails on {good[:12]} too. {detail}")
        if not site.clone.is_ancestor(good, head):  # as after a squash merge
            base = task.launch.base_commit
            good = base if self._is_good(site, base, telling) else good
        culprit = first_bad_commit(
            site.clone, good, head, lambda c: self._is_good(site, c, telling)
        )
        return subject.swept(head, "regression", first_bad_commit=culprit, detail=detail)

    def _head(self, subject: _Subject) -> str:
        launch = subject.task.launch
        key = (launch.project, subject.site.settings.sweep_ref or launch.base_branch or "HEAD")
        if key not in self._heads:
            self._heads[key] = subject.site.clone.pin(key[1])
        return self._heads[key]

    def _has_landed(self, subject: _Subject, head: str, checks: Sequence[Check]) -> bool:
        clone = subject.site.clone
        if any(s.result != "unmerged" for s in subject.earlier) or clone.is_ancestor(
            subject.commit, head
        ):
            return True
        shown = {c.name for c in gate_report(self._store, subject.task).checks if c.shows_change}
        if showing := [check for check in checks if check.name in shown]:
            return all(report_on(c, self._result(subject.site, head, c, 0)).passed for c in showing)
        # No check tells a refactoring from its base, but merging it again would change nothing.
        base = subject.task.launch.base_commit
        return clone.replayed(base, subject.commit, onto=head) == clone.tree(head)

    def _is_good(self, site: Site, commit: str, checks: Sequence[Check]) -> bool | None:
        try:
            return all(self._passes(site, commit, check) for check in checks)
        except CannotSetUp:
            return None

    def _passes(self, site: Site, commit: str, check: Check) -> bool:
        return any(
            report_on(check, self._result(site, commit, check, run)).passed for run in (0, 1)
        )

    def _result(self, site: Site, commit: str, check: Check, run: int) -> Result:
        key = (conditions(site, commit), digest(essence(check)), run)
        if key not in self._results:
            if run:
                self.close()  # a failure is confirmed where no other check has left anything
            self._results[key] = check.run(self._bench(site, commit))
        return self._results[key]

    def _bench(self, site: Site, commit: str) -> Bench:
        key = conditions(site, commit)
        if key not in self._broken and not (self._shared and self._shared[0] == key):
            self.close()
            self._shared = (key, self._stack.enter_context(site.bench("head", commit)))
            if not (set_up := self._shared[1].set_up()).ok:
                self._broken[key] = f"On {commit[:12]}: {describe_set_up(set_up)}"
        if key in self._broken:
            raise CannotSetUp(self._broken[key])
        assert self._shared
        return self._shared[1]
