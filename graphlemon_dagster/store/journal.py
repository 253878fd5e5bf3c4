"""One task's append-only journal."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import summary
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.next_step import needs_attention
from graphlemon_dagster.core.spending import SCRIPTED_MODEL
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.database import Database, StoreError
from graphlemon_dagster.store.tables import charges, events, tasks

Decide = Callable[[Task], Sequence[ev.Event]]

_SINCE = (
    sa.select(events.c.seq, events.c.at, events.c.type, events.c.body)
    .where(events.c.task == sa.bindparam("task"), events.c.seq > sa.bindparam("seq"))
    .order_by(events.c.seq)
)
_UPDATE_TASK = tasks.update().where(tasks.c.task == sa.bindparam("id"))
_UPDATE_CHARGE = charges.update().where(charges.c.call == sa.bindparam("id"))


class CorruptTask(StoreError):
    pass


class Journal:
    def __init__(self, database: Database, task_id: TaskId) -> None:
        self.task_id = task_id
        self._database = database
        self._insert = database.insert_new(events).returning(events.c.seq)
        self._task = Task()
        self._lock = threading.RLock()

    def read(self) -> Task:
        """The task as it is now. Only events that are new to this process are folded."""
        with self._lock:
            rows = self._database.rows(_SINCE, task=self.task_id, seq=self._task.seq)
            try:
                self._task = self._task.after([_decoded(row) for row in rows])
            except (LookupError, ValueError) as error:
                # A later release may have migrated the store since this process opened it.
                self._database.require_format()
                cause = " ".join(repr(error).split())[:300]
                raise CorruptTask(f"The journal of {self.task_id} is damaged: {cause}") from None
            return self._task

    def append(self, *new: ev.Event) -> Task:
        return self.update(lambda _: new)

    def update(self, decide: Decide) -> Task:
        """Append what `decide` returns, all or nothing. If someone wrote first, decide again."""
        with self._lock:
            while new := decide(before := self.read()):
                stamped = [
                    event.model_copy(update={"seq": seq, "at": time.time()})
                    for seq, event in enumerate(new, before.seq + 1)
                ]
                if self._write(after := before.after(stamped), stamped):
                    self._task = after
                    return after
            return before

    def _write(self, task: Task, new: Sequence[ev.Event]) -> bool:
        first, *rest = (self._row(event) for event in new)

        def write(connection: sa.Connection) -> bool:
            if connection.scalar(self._insert, first) is None:
                # It may be our own row, if the server went away between commit and reply.
                at = (events.c.task == self.task_id, events.c.seq == first["seq"])
                row = connection.execute(sa.select(events).where(*at)).one()
                return row._asdict() == first
            if rest:
                connection.execute(events.insert(), rest)
            _derive(connection, task, new)
            return True

        return self._database.run(write)

    def _row(self, event: ev.Event) -> dict[str, Any]:
        place = {"task": self.task_id, "seq": event.seq, "at": event.at}
        return {**place, "type": event.stored_name(), "body": event.model_dump_json()}


def summarise_again(connection: sa.Connection) -> None:
    """Rewrites each task's summary in this release's form. Damaged tasks are skipped."""
    for task_id in connection.scalars(sa.select(tasks.c.task)).all():
        rows = connection.execute(_SINCE, {"task": task_id, "seq": 0})
        with suppress(LookupError, ValueError):
            task = Task().after([_decoded(row) for row in rows.all()])
            connection.execute(_UPDATE_TASK, _summary(task) | {"id": task_id})


def _decoded(row: Any) -> ev.Event:
    fields = {**json.loads(row.body), "seq": row.seq, "at": row.at}
    return ev.EVENT_TYPES[row.type].model_validate(fields)


def _summary(task: Task) -> dict[str, Any]:
    brief = summary.brief(task)
    flags = {"due": int(needs_attention(task)), "needs_person": int(brief["needs_person"])}
    return {"status": task.status, "brief": json.dumps(brief), **flags}


def _derive(connection: sa.Connection, task: Task, new: Sequence[ev.Event]) -> None:
    row = _summary(task)
    if new[0].seq == 1:
        fixed = {"task": task.id, "project": task.launch.project, "launched_at": task.launch.at}
        connection.execute(tasks.insert(), row | fixed)
    else:
        connection.execute(_UPDATE_TASK, row | {"id": task.id})
    for event in new:
        if isinstance(event, ev.CallStarted) and event.model != SCRIPTED_MODEL:
            charge = {"call": event.call, "at": event.at, "usd": event.reserved_usd}
            connection.execute(charges.insert(), charge)
        elif isinstance(event, ev.CallEnded) and event.cost_usd is not None:
            connection.execute(_UPDATE_CHARGE, {"id": event.call, "usd": event.cost_usd})
