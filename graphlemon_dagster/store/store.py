"""The way in to what is stored: journals, large texts, and questions across tasks."""

import hashlib
import json
import re
import threading
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.names import Status, TaskId
from graphlemon_dagster.core.settings import Settings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.values import Value
from graphlemon_dagster.store.database import Database, StoreError, database_url
from graphlemon_dagster.store.files import home_settings
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import CorruptTask, Journal
from graphlemon_dagster.store.tables import charges, events, memos, tasks, texts

V = TypeVar("V", bound=Value)

_TEXT = sa.select(texts.c.body).where(texts.c.digest == sa.bindparam("digest"))
_TEXT_REF = re.compile(r'"([0-9a-f]{64})"')
_SPENT = sa.select(sa.func.sum(charges.c.usd)).where(charges.c.at >= sa.bindparam("since"))


def open_store(home: Home | None = None) -> "Store":
    """The store that the home's settings name. A process opens each store once."""
    home = home or Home.current()
    return _opened(home, database_url(home, home_settings(home)))


@cache
def _opened(home: Home, url: sa.URL) -> "Store":
    home.create()
    return Store(home, Database(home, url))


def text_ref(body: str) -> ev.TextRef:
    """The name that the store gives a text, whether or not it has been put there."""
    return ev.TextRef(hashlib.sha256(_encoded(body)).hexdigest())


def _encoded(body: str) -> bytes:
    return body.encode(errors="replace")


class Store:
    def __init__(self, home: Home, database: Database) -> None:
        self.home, self.database = home, database
        self._insert_text = database.insert_new(texts)
        self._journals = lru_cache(maxsize=256)(lambda task_id: Journal(database, task_id))
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        """The operator's settings as they are now."""
        return home_settings(self.home)

    def journal(self, task_id: TaskId) -> Journal:
        with self._lock:
            return self._journals(task_id)

    def find(self, name: str) -> Journal:
        """The task with this id, or the only one whose id starts so."""
        name = name.strip().lower().removeprefix("graphlemon/")
        usable = name.isascii() and name.isprintable() and name
        found = self.ids_like(name) if usable else []
        if name in found or len(found) == 1:
            return self.journal(TaskId(name) if name in found else found[0])
        if found:
            raise BadInput(f"{name!r} could mean several tasks: {', '.join(found[:5])}.")
        raise BadInput(f"There is no task {name!r}. `graphlemon list` shows them all.")

    def parent_of(self, task: Task) -> Task | None:
        """The task that this one was forked from, unless that has been deleted."""
        parent = self.journal(task.launch.parent).read() if task.launch.parent else None
        return parent if parent and parent.seq else None

    def ids_like(self, start: str) -> list[TaskId]:
        return self._ids(tasks.c.task.startswith(start, autoescape=True))

    def briefs(
        self, project: str | None = None, newest: int | None = None, *, or_open: bool = False
    ) -> list[dict[str, Any]]:
        """A summary of each task, newest first, without reading any journal.

        `or_open` adds those beyond the newest that are running, or need a person.
        """
        every = sa.select(tasks.c.task, tasks.c.brief).where(*_in(project))
        every = every.order_by(tasks.c.launched_at.desc())
        rows = self.database.rows(every.limit(newest))
        if or_open:
            is_open = sa.or_(tasks.c.needs_person == 1, tasks.c.status == "running")
            rows = [*rows, *self.database.rows(every.where(is_open))]
        return [json.loads(brief) for brief in {row.task: row.brief for row in rows}.values()]

    def due(self) -> dict[TaskId, Status]:
        """The tasks that the sensors have something to do for, oldest first."""
        query = sa.select(tasks.c.task, tasks.c.status).where(tasks.c.due == 1)
        rows = self.database.rows(query.order_by(tasks.c.launched_at))
        return {row.task: row.status for row in rows}

    def tasks(
        self,
        project: str | None = None,
        having: type[ev.Event] | None = None,
        newest: int | None = None,
        since: float = 0,
    ) -> Iterator[Task]:
        """Tasks, newest first. One that cannot be read is skipped, and `show` names its fault."""
        conditions = [*_in(project), tasks.c.launched_at >= since]
        if having:
            holders = sa.select(events.c.task).where(events.c.type == having.stored_name())
            conditions.append(tasks.c.task.in_(holders))
        for task_id in self._ids(*conditions, limit=newest):
            try:
                if (task := self.journal(task_id).read()).all(ev.TaskLaunched):
                    yield task
            except CorruptTask:
                continue

    def forget(self, task_id: TaskId) -> None:
        """Removes a journal, and the texts that only it uses. Its cost still counts for the day."""

        def named_by(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> set[str]:
            bodies = connection.scalars(sa.select(events.c.body).where(condition))
            return {ref for body in bodies for ref in _TEXT_REF.findall(body)}

        def remove(connection: sa.Connection) -> None:
            own = named_by(connection, events.c.task == task_id)
            for table in (events, tasks):
                connection.execute(table.delete().where(table.c.task == task_id))
            for ref in own - named_by(connection, sa.true()):
                connection.execute(texts.delete().where(texts.c.digest == ref))

        self.database.run(remove)
        self._journals.cache_clear()

    def spent_since(self, moment: float) -> float:
        return float(self.database.rows(_SPENT, since=moment)[0][0] or 0)

    def put(self, *bodies: str) -> list[ev.TextRef]:
        """Keep texts by their digests."""
        refs = [*map(text_ref, bodies)]
        new = [
            {"digest": ref, "body": zlib.compress(_encoded(body), 1)}
            for ref, body in zip(refs, bodies, strict=True)
        ]
        if new:
            self.database.run(lambda connection: connection.execute(self._insert_text, new))
        return refs

    def text(self, ref: ev.TextRef) -> str:
        if not (rows := self.database.rows(_TEXT, digest=ref)):
            raise StoreError(f"The store has lost the text {ref[:12]}.")
        return zlib.decompress(rows[0].body).decode()

    def recall(self, key: str, kind: type[V]) -> V | None:
        rows = self.database.rows(sa.select(memos.c.body).where(memos.c.key == key))
        return kind.model_validate_json(rows[0].body) if rows else None

    def remember(self, key: str, value: Value) -> None:
        def replace(connection: sa.Connection) -> None:
            connection.execute(memos.delete().where(memos.c.key == key))
            row = {"key": key, "body": value.model_dump_json()}
            connection.execute(self.database.insert_new(memos), row)

        self.database.run(replace)

    def _ids(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[TaskId]:
        query = sa.select(tasks.c.task).where(*conditions).order_by(tasks.c.launched_at.desc())
        return [row.task for row in self.database.rows(query.limit(limit))]


def _in(project: str | None) -> list[sa.ColumnElement[bool]]:
    return [tasks.c.project == project] if project else []
