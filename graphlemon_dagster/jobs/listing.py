"""Which tasks Dagster lists. Any other task still runs, and the board has them all."""

from typing import Any

from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.store.store import Store

LISTED_TASKS = 100


def listed(store: Store) -> list[dict[str, Any]]:
    """The summaries of the newest tasks, and of all that are running or need a person."""
    return store.briefs(newest=LISTED_TASKS, or_open=True)


def listing_version(store: Store, briefs: list[dict[str, Any]]) -> str:
    """A digest that changes whenever the definitions need to be reloaded."""
    shown = [(b["task"], b["status"], b["plans"], b["branch"], settled_cost(b)) for b in briefs]
    return digest(shown, store.settings.sweep.cron, store.settings.sweep.timezone)


def settled_cost(brief: dict[str, Any]) -> float | None:
    """The task's cost, or None while it is active.

    A changing cost would keep outdating the definitions.
    """
    return None if brief["status"] in ACTIVE else brief["cost_usd"]
