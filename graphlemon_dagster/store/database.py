"""Short transactions on SQLite or Postgres, which outlast a restart of the server."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import sqlalchemy as sa

from graphlemon_dagster.core.errors import BadInput, GraphlemonError
from graphlemon_dagster.core.settings import Settings
from graphlemon_dagster.store import tables
from graphlemon_dagster.store.home import Home

T = TypeVar("T")

RESTART_PATIENCE_SECONDS = 300


class StoreError(GraphlemonError):
    pass


def database_url(home: Home, settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sqlite_url(home)
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            # SQLAlchemy would choose psycopg 3, on which Dagster's event log fails.
            return url.set(drivername="postgresql+psycopg2")
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise BadInput(
        f"{home.settings_file}: database_url must look like "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE. Leave it out to use SQLite."
    )


def sqlite_url(home: Home) -> sa.URL:
    return sa.URL.create("sqlite", database=str(home.sqlite_file))


class Database:
    def __init__(self, home: Home, url: sa.URL) -> None:
        self._home = home
        self.is_sqlite = url.get_backend_name() == "sqlite"
        waits = {"timeout": 60} if self.is_sqlite else {"connect_timeout": 10}
        self._engine = sa.create_engine(url, connect_args=waits, hide_parameters=True)
        self.name = url.database if self.is_sqlite else f"{url.host or ''}/{url.database}"
        # The first connection is not retried, since its failure is more likely a mistake in the
        # settings.
        self._patience = 0
        self.require_format()
        self._patience = 0 if self.is_sqlite else RESTART_PATIENCE_SECONDS

    def run(self, work: Callable[[sa.Connection], T]) -> T:
        """Do `work` in one transaction. It may be called again if the connection is lost."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                with self._engine.begin() as connection:
                    return work(connection)
            except sa.exc.DBAPIError as error:
                lost = error.connection_invalidated or error.statement is None
                if not lost or time.monotonic() >= deadline:
                    cause = " ".join(str(error.orig).split())
                    raise StoreError(f"Cannot use the store at {self.name}: {cause}") from None
                time.sleep(0.5)

    def rows(self, query: sa.Executable, **values: Any) -> list[sa.Row[Any]]:
        return self.run(lambda connection: list(connection.execute(query, values)))

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """An insert that leaves an existing row as it is."""
        dialect = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}")
        statement: sa.Insert = dialect.insert(table).on_conflict_do_nothing()
        return statement

    def close(self) -> None:
        self._engine.dispose()

    def require_format(self) -> None:
        """Create or migrate the store if it needs that. Raises if it is of a later format."""
        if self.run(_format_version) != tables.FORMAT_VERSION:
            from graphlemon_dagster.store.locks import Locks  # slow to import, and seldom needed

            with Locks(self._home).held("schema"):
                self.run(self._bring_up_to_date)

    def _bring_up_to_date(self, connection: sa.Connection) -> None:
        if (found := _format_version(connection)) is None:
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            tables.metadata.create_all(connection)
            connection.execute(self.insert_new(tables.version), {"version": tables.FORMAT_VERSION})
        elif found < tables.FORMAT_VERSION:
            from graphlemon_dagster.store.migrations import migrate  # Alembic is slow to import

            migrate(connection, found)
        elif found > tables.FORMAT_VERSION:
            raise BadInput(
                f"The store at {self.name} has format {found}, and this graphlemon reads "
                f"format {tables.FORMAT_VERSION}. Upgrade graphlemon."
            )


def _format_version(connection: sa.Connection) -> int | None:
    if not sa.inspect(connection).has_table(tables.version.name):
        return None
    return max(connection.scalars(sa.select(tables.version.c.version)), default=None)
