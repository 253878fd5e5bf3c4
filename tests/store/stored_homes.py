"""Puts one of the homes in `tests/stored` back, in a test's world. Each has its own format."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing, contextmanager

import sqlalchemy as sa

from graphlemon_dagster.store.home import Home
from tests.support.world import PROJECT


def stored_tasks(version):
    """What `show` said of each task when the home was stored, oldest first."""
    return json.loads((_folder(version) / "tasks.json").read_text())


def restore(world, version):
    stored, project = _folder(version), Home(world.home).project(str(world.repo / ".git"))
    world.git("fetch", "-q", "--update-head-ok", str(stored / "repo.bundle"), "+refs/*:refs/*")
    world.git("reset", "-q", "--hard")
    for bundle in {*stored.glob("*.bundle")} - {stored / "repo.bundle"}:
        world.git("clone", "-q", "--mirror", str(bundle), str(project / f"{bundle.stem}.git"))
    # Since format 2 the clone holds a second repository, which a bundle could not.
    if (archive := stored / "clone.tar.gz").exists():
        with tarfile.open(archive) as clone:
            clone.extractall(project, filter="data")
    _restore_journal(world, stored / "journal.db")


def move_to_postgres(world, url):
    """`copy-store` would migrate the store first, so the tables are copied as they are."""
    tables = sa.MetaData()
    with connected(world) as source, connected(world, url) as target:
        tables.reflect(source)
        for column in (column for table in tables.sorted_tables for column in table.columns):
            column.type = column.type.as_generic()
        tables.create_all(target)
        for table in tables.sorted_tables:
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)
    (world.home / "journal.db").unlink()
    world.settings(database_url=url)


@contextmanager
def connected(world, url=None):
    """A connection to the store that, unlike graphlemon's, migrates nothing."""
    address = url.replace(":", "+psycopg2:", 1) if url else f"sqlite:///{world.home}/journal.db"
    with sa.create_engine(address, poolclass=sa.NullPool).begin() as connection:
        yield connection


def _folder(version):
    return PROJECT / f"tests/stored/format-{version}"


def _restore_journal(world, file):
    """The journal names its repository by path, so that is all that is changed."""
    with closing(sqlite3.connect(shutil.copy(file, world.home))) as db, db:
        for table, column in (("events", "body"), ("tasks", "project"), ("tasks", "brief")):
            moved = f"UPDATE graphlemon_{table} SET {column} = replace({column}, '/stored', ?)"
            db.execute(moved, [str(world.root)])
