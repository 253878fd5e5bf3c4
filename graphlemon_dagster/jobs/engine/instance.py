"""The Dagster instance in graphlemon's home."""

import os
from typing import Any

import dagster as dg
import yaml

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.store.database import database_url
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store

# The address may hold a password, so the instance's file only names this variable.
URL_VARIABLE = "GRAPHLEMON_DATABASE_URL"
_HEADER = "# graphlemon writes this file. To use an instance of your own, set DAGSTER_HOME.\n"


def open_instance(store: Store) -> dg.DagsterInstance:
    """Opens the instance.

    This sets the variables by which child processes find it, so call it before starting any thread.
    """
    home, settings = store.home, store.settings
    os.environ |= {
        "GRAPHLEMON_HOME": str(home.path),
        "DAGSTER_HOME": str(home.dagster),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    if settings.database_url:
        os.environ[URL_VARIABLE] = database_url(home, settings).render_as_string(
            hide_password=False
        )
    # Two processes that open a new instance at once break it.
    with Locks(home).held("instance"):
        home.dagster.mkdir(parents=True, exist_ok=True)
        if home.dagster == home.path / "dagster":
            settings_text = yaml.safe_dump(_tuned(bool(settings.database_url)))
            replace_file(home.dagster / "dagster.yaml", _HEADER + settings_text)
        return dg.DagsterInstance.get()


def _tuned(postgres: bool) -> dict[str, Any]:
    storage = {"storage": {"postgres": {"postgres_url": {"env": URL_VARIABLE}}}}
    return {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": {
                "dequeue_interval_seconds": 1,
                # graphlemon limits concurrency itself, with `max_active_tasks`.
                "max_concurrent_runs": -1,
            },
        },
        "run_launcher": {
            "module": "graphlemon_dagster.jobs.engine.launcher",
            "class": "ForkingLauncher",
        },
        "sensors": {"use_threads": True, "num_workers": 4},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30, "success": 90}}},
        **(storage if postgres else {}),
    }
