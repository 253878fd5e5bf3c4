"""Takes a task's next step. The sensors and the command line both come here."""

import time
import uuid
from contextlib import AbstractContextManager

import dagster as dg

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import next_step as steps
from graphlemon_dagster.core.lifecycle import FINISHED
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.engine import internals
from graphlemon_dagster.jobs.engine.executor import TERMINATED, end_run
from graphlemon_dagster.jobs.engine.termination import TERMINATING
from graphlemon_dagster.jobs.tags import RUN_TAG, TASK_TAG, job_name
from graphlemon_dagster.jobs.wiring import run_config
from graphlemon_dagster.operations.notify import notify
from graphlemon_dagster.operations.steer import interrupt
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.branch.starting import start_events
from graphlemon_dagster.work.outages import outages_journaled
from graphlemon_dagster.work.retry.fix_skill import end_trials
from graphlemon_dagster.work.workspace.clones import clone_with_checkout
from graphlemon_dagster.work.workspace.workspaces import task_workspaces

POLL_SECONDS = 0.25
# How long a sensor's run may take to appear, to start, and then to take its lock.
_GRACE_SECONDS = {None: 90, "NOT_STARTED": 90, "STARTING": 180, "STARTED": 10, "CANCELING": 10}


class Driver:
    """Moves one task forward.

    The caller holds the task's driver lock, and `detached` is true for the sensors.
    """

    def __init__(
        self, store: Store, instance: dg.DagsterInstance, journal: Journal, *, detached: bool
    ) -> None:
        self._store, self._instance, self._journal = store, instance, journal
        self._detached = detached

    def advance(self) -> ev.RunStarted | None:
        """Takes every step that needs no Dagster run.

        Returns the run that is now due, if any, for the caller to start.
        """
        if not self._last_run_is_over():
            return None
        while True:
            task = self._journal.read()
            match step := steps.next_step(task, time.time()):
                case steps.Rest():
                    self._tidy(task)
                    return None
                case steps.Sleep():
                    return None
                case steps.Start():
                    if not self._start(task):
                        return None
                case steps.Halt() | steps.Finish():
                    self._record(task, step.event)
                case steps.Retry() | steps.Round():
                    if run := self._begin(task, step):
                        return run

    def drive(self) -> Task:
        """Run the task in this process until only a person can move it."""
        while True:
            if run := self.advance():
                task = self._journal.read()
                name = job_name(task.id) if run.job == "round" else "retry"
                internals.run_here(
                    self._instance, name, run_options(task, run), self._on_terminated
                )
            elif steps.needs_attention(task := self._journal.read()):
                time.sleep(POLL_SECONDS)
            else:
                return task

    def _start(self, task: Task) -> bool:
        """Takes the task out of the queue. Returns False if it must wait for another task."""
        with self._outages():
            self._record(task, *(events := start_events(self._store, task)))
            return bool(events)
        return True

    def _record(self, task: Task, *events: ev.Event) -> Task:
        """Appends the events, unless the journal has changed.

        The step must then be chosen again.
        """
        return self._journal.update(lambda now: events if now.seq == task.seq else [])

    def _begin(self, task: Task, step: steps.Round | steps.Retry) -> ev.RunStarted | None:
        with self._outages():
            clone_with_checkout(self._store.home, task)
            self._store.home.reserve_disk_space()
            run = steps.run_for(step, str(uuid.uuid4()), self._detached)
            return steps.open_run(self._record(task, run))
        return None

    def _tidy(self, task: Task) -> None:
        if task.status in FINISHED:
            ended = end_trials(self._store.home, task, passed=task.status == "done")
            task = self._journal.append(*ended)
        if cause := steps.untold(task):
            notify(self._store, task, "approval" if task.status == "paused" else task.status)
            self._journal.append(ev.PersonNotified(about=cause.seq))

    def _last_run_is_over(self) -> bool:
        """Whether the task has no live run.

        A run that died without recording its end is closed here.
        """
        if not (run := steps.open_run(self._journal.read())):
            return True
        if Locks(self._store.home).is_held("run", run.run_id):
            return False
        found = self._instance.get_run_records(dg.RunsFilter(tags={RUN_TAG: run.run_id}), limit=1)
        record = found[0] if found else None
        # A foreground driver need not wait for a daemon, which may not be running.
        if self._detached and run.detached and _may_yet_start(run, record):
            return False
        if steps.open_run(self._journal.read()):
            self._close_dead_run(run, record.dagster_run if record else None)
        return True

    def _close_dead_run(self, run: ev.RunStarted, dead: dg.DagsterRun | None) -> None:
        reason = "Its process ended unexpectedly." if dead else "Dagster never started the run."
        terminated = dead and dead.status in TERMINATING
        if terminated and self._journal.read().last_seq(ev.TaskResumed) < run.seq:
            self._on_terminated()
        if dead:
            internals.close_dead_run(self._instance, dead, reason)
            reason += f" See Dagster's run {dead.run_id}."
        with self._outages():
            task_workspaces(self._store.home, self._journal).clear_abandoned()
        end_run(self._store, self._journal, run.run_id, reason)

    def _on_terminated(self) -> None:
        """Pauses the task, unless its run had ended and then canceled itself."""
        if steps.open_run(self._journal.read()):
            interrupt(self._journal, TERMINATED)

    def _outages(self) -> AbstractContextManager[None]:
        return outages_journaled(self._store.home, self._journal)


def run_options(task: Task, run: ev.RunStarted) -> internals.RunOptions:
    """The options for a Dagster run.

    Each round of a task is shown as a child of the round before it.
    """
    rounds = [
        other.run_id
        for other in task.all(ev.RunStarted)
        if other.job == "round" and other.seq < run.seq
    ]
    return internals.RunOptions(
        run.run_id,
        run_config(task),
        tags={TASK_TAG: task.id, RUN_TAG: run.run_id},
        ops=[safe_name(node) for node in run.nodes],
        earlier=rounds if run.job == "round" else [],
    )


def _may_yet_start(run: ev.RunStarted, record: dg.RunRecord | None) -> bool:
    status = record.dagster_run.status.name if record else None
    since = internals.last_changed_at(record) if record else run.at
    return status == "QUEUED" or time.time() < since + _GRACE_SECONDS.get(status, 0)
