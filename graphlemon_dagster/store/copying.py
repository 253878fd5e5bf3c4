"""Copies the SQLite store to the database that the settings name, and checks the copy."""

import sqlalchemy as sa

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.store import tables
from graphlemon_dagster.store.database import Database, StoreError, sqlite_url
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store

ROWS_AT_ONCE = 200
_COPIED = (tables.events, tables.texts, tables.tasks, tables.charges)


def copy_from_sqlite(target: Store) -> dict[str, int]:
    """Copies every row or none, and returns each table's count. The SQLite file is not changed."""
    home = target.home
    if target.database.is_sqlite:
        raise BadInput(
            f"Set database_url in {home.settings_file} first: it is where the copy goes."
        )
    if not home.sqlite_file.exists():
        raise BadInput(f"There is no {home.sqlite_file} to copy.")
    source = Store(home, Database(home, sqlite_url(home)))
    busy = [t for t, s in source.due().items() if Locks(home).is_held("driver", t)]
    if busy or home.sensors_are_running:
        raise BadInput(
            f"Stop {busy[0] if busy else '`graphlemon up`'} first, so that the copy is whole."
        )

    def copy(reader: sa.Connection, writer: sa.Connection) -> dict[str, int]:
        return {table.name: _copy(table, reader, writer, target.database) for table in _COPIED}

    return source.database.run(lambda reader: target.database.run(lambda w: copy(reader, w)))


def _copy(table: sa.Table, reader: sa.Connection, writer: sa.Connection, target: Database) -> int:
    key, count = list(table.primary_key), 0
    for rows in reader.execute(sa.select(table)).mappings().partitions(ROWS_AT_ONCE):
        writer.execute(target.insert_new(table), [dict(row) for row in rows])
        keys = [tuple(row[column.name] for column in key) for row in rows]
        copied = writer.execute(sa.select(table).where(sa.tuple_(*key).in_(keys))).mappings()
        if {tuple(row.values()) for row in copied} != {tuple(row.values()) for row in rows}:
            raise StoreError(f"The databases differ in {table.name}, so nothing was copied.")
        count += len(rows)
    return count
