"""The sensor that has the UI list new tasks, graphs and statuses."""

import json
import logging
import threading
from urllib.request import ProxyHandler, Request, build_opener

import dagster as dg
import psutil

from graphlemon_dagster.core.names import digest
from graphlemon_dagster.store.store import Store, open_store

LISTED_TASKS = 100

_RELOAD = "mutation($n: String!) {reloadRepositoryLocation(repositoryLocationName: $n){__typename}}"
_reloading = threading.Lock()

logger = logging.getLogger("graphlemon")


def listing_version(store: Store) -> str:
    """Changes when what the definitions show does. Cost alone is not worth a reload."""
    briefs = store.briefs(newest=LISTED_TASKS)
    return digest([(brief["task"], brief["status"], brief["plans"]) for brief in briefs])


def build_listing_sensor(loaded_version: str) -> dg.SensorDefinition:
    @dg.sensor(
        description="Reloads the definitions when a task, a graph or a status has changed.",
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def task_listing(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if listing_version(open_store()) == loaded_version:
            return dg.SkipReason("The listed jobs and assets are up to date.")
        if not (address := _own_webserver()) or not context.code_location_origin:
            return dg.SkipReason("Reload the definitions to see the newest tasks.")
        # The reload replaces this very process, so the tick must not wait for it.
        name = context.code_location_origin.location_name
        threading.Thread(target=_reload, args=(address, name), daemon=True).start()
        return dg.SkipReason("Asked the webserver to reload.")

    return task_listing


def _own_webserver() -> str | None:
    """The one that the same `dagster dev` started, so that no other server is ever asked."""
    try:
        dev = next((p for p in psutil.Process().parents() if "dev" in p.cmdline()[:4]), None)
        for child in dev.children() if dev else []:
            if "dagster_webserver" in child.cmdline():
                listening = [c.laddr for c in child.net_connections() if c.status == "LISTEN"]
                return next(
                    (
                        f"http://127.0.0.1:{a.port}"
                        for a in listening
                        if a and a.ip in ("127.0.0.1", "0.0.0.0")
                    ),
                    None,
                )
    except psutil.Error:
        pass  # it is ending, or is not ours to look at
    return None


def _reload(address: str, location: str) -> None:
    if not _reloading.acquire(blocking=False):
        return
    body = json.dumps({"query": _RELOAD, "variables": {"n": location}}).encode()
    request = Request(f"{address}/graphql", body, {"content-type": "application/json"})
    try:
        build_opener(ProxyHandler({})).open(request, timeout=120).close()
    except OSError as error:
        logger.warning("The webserver did not reload: %s", error)
    finally:
        _reloading.release()
