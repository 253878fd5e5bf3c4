"""Throw-away Postgres and Redis servers, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import sqlalchemy as sa

from tests.support.programs import program
from tests.support.world import free_port, wait_for

PASSWORD = "pa55-of-the-test"
_ENV = {"PATH": os.environ["PATH"]}


class Postgres:
    def __init__(self, folder):
        self._folder, self._port, self._databases = folder, free_port(), count()
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb",
            "--no-sync",
            "-U",
            "tester",
            "-E",
            "UTF8",
            "-A",
            "md5",  # SCRAM costs more than a query does, and Dagster connects for each query
            "--pwfile=password",
        )

    def control(self, action):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -F"
        self._run("pg_ctl", action, "--wait", "-m", "fast", "-l", "log", "-o", options)

    def new_database(self):
        """Its address, in the plain form that people paste."""
        server, name = f"tester:{PASSWORD}@127.0.0.1:{self._port}", f"test_{next(self._databases)}"
        engine = sa.create_engine(
            f"postgresql+psycopg2://{server}/postgres", isolation_level="AUTOCOMMIT"
        )
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        engine.dispose()
        return f"postgresql://{server}/{name}"

    def _run(self, name, *arguments):
        debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        command = [program(*debians, name), "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, env=_ENV, check=True, capture_output=True
        )


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop")


@contextmanager
def running_redis():
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]
    with subprocess.Popen(
        [program("redis-server"), *options], env=_ENV, stdout=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(is_listening, "Redis")
            yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        finally:
            server.terminate()
