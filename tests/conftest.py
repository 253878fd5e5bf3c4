"""Every test runs in a clean environment, where `claude` can reach only a scripted server."""

import gc
import os
import signal
import sqlite3

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import Pool, event

from graphlemon_dagster.agent.scripted.script import Script
from graphlemon_dagster.core.errors import NoSandbox
from graphlemon_dagster.sandbox.jail import require_sandbox
from tests.support.fakes import replace_claude, replace_dagster
from tests.support.servers import running_postgres
from tests.support.world import World, scratch_environment

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

# A suite that is started in the background inherits an ignored SIGINT, and would hand it on.
signal.signal(signal.SIGINT, signal.default_int_handler)

# As in the command itself, the collector is kept from walking Dagster's imports again and again.
gc.set_threshold(200_000, 20, 100)

IN_CI = bool(os.environ.get("CI"))


@event.listens_for(Pool, "connect")
def do_not_wait_for_the_disk(connection, _):
    """No test cuts the power, and what a killed process has written is kept anyway."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture
def script():
    return Script()


@pytest.fixture(autouse=True)
def clean_environment(request, tmp_path, script):
    if request.node.get_closest_marker("live"):
        yield
        return
    handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    with scratch_environment(tmp_path, script):
        yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def engine(request, script, monkeypatch):
    """Commands in this process get fakes for `claude` and Dagster, unless a test says `real`."""
    marks = request.node.iter_markers("real")
    real = {part for mark in marks for part in mark.args or ("claude", "dagster")}
    if "claude" not in real and not request.node.get_closest_marker("sandbox"):
        replace_claude(monkeypatch, script)
    if "dagster" not in real:
        replace_dagster(monkeypatch)


@pytest.fixture
def world(request, tmp_path, script, clean_environment, engine, monkeypatch):
    made = World(tmp_path, script, sandboxed=bool(request.node.get_closest_marker("sandbox")))
    if not request.node.get_closest_marker("real"):
        made.settings(timeouts={"planted_faults": 0})  # they have tests of their own
    # The sandbox is proved once, and not in every test's new home.
    (proofs := tmp_path.parent / "proofs").mkdir(exist_ok=True)
    (made.home / "proofs").symlink_to(proofs)
    monkeypatch.chdir(made.repo)
    yield made
    made.close()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Dagster's servers would starve each other, so their tests take turns, from the start."""
    for item in items:
        if item.nodeid.startswith("tests/jobs"):
            item.add_marker(pytest.mark.xdist_group("servers"))
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/jobs", "tests/test_crashes")))


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox"):
        try:
            require_sandbox()
        except NoSandbox as error:
            pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and IN_CI:
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def subscriber(world):
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token"
    return world


@pytest.fixture
def strict(world):
    """The first failure of the gate blocks the task, before a jury is paid."""
    world.settings(loop_limits={"total": 0})
    return world
