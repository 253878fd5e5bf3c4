"""Brings a store of an earlier format up to this release's.

Stored events are never rewritten. A migration changes the tables around them, and its new version
number makes earlier releases refuse the store, since they could not read what is added from now on.
"""

from collections.abc import Callable

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from graphlemon_dagster.store import tables
from graphlemon_dagster.store.journal import summarise_again


def _to_format_2(change: Operations) -> None:
    # Results of checks are remembered under other keys, so nothing would read the old ones.
    change.execute(sa.table("graphlemon_memos").delete())
    flag = sa.Column("needs_person", sa.Integer, nullable=False, server_default="0")
    change.add_column("graphlemon_tasks", flag)
    change.create_index("ix_graphlemon_tasks_needs_person", "graphlemon_tasks", ["needs_person"])


# Each step, by the format that it leads to. A step must name tables as they were then, and not
# through `tables`.
STEPS: dict[int, Callable[[Operations], None]] = {2: _to_format_2}


def migrate(connection: sa.Connection, found: int) -> None:
    """Migrates within the caller's transaction, so that a crash leaves the store as it was."""
    change = Operations(MigrationContext.configure(connection))
    for version in range(found + 1, tables.FORMAT_VERSION + 1):
        # This comes first because SQLite's driver begins a transaction only at a change of rows.
        connection.execute(tables.version.update().values(version=version))
        STEPS[version](change)
    summarise_again(connection)
