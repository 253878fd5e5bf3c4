"""Reloads Dagster's definitions when the store or the settings change."""

import logging
import time
from collections.abc import Callable

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.jobs.listing import listed, listing_version
from graphlemon_dagster.jobs.sweep_job import require_valid_schedule
from graphlemon_dagster.store.home import SENSORS_SILENT_SECONDS
from graphlemon_dagster.store.store import Store

LOOK_SECONDS = 2
# The pause after a reload, which takes a core for seconds that running tasks need.
REST_SECONDS = 6

logger = logging.getLogger("graphlemon")


class Reloader:
    """Watches for changes.

    Create it before the definitions are first loaded, so that it misses none.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._began = store, time.monotonic()
        self._version, self.listed = self._look()
        # What is wrong with the settings, if that keeps the definitions as they are.
        self.trouble: str | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the daemon has had time to start."""
        return time.monotonic() - self._began > SENSORS_SILENT_SECONDS

    def watch(self, reload: Callable[[], None]) -> None:
        while True:
            time.sleep(LOOK_SECONDS)
            try:
                if self.catch_up(reload):
                    time.sleep(REST_SECONDS)
            except Exception as error:  # such as a database that is restarting
                logger.warning("Cannot reload the definitions: %s", error)

    def catch_up(self, reload: Callable[[], None]) -> bool:
        try:
            require_valid_schedule(self._store.home)
        except BadInput as error:
            self.trouble = str(error)
            return False
        self.trouble, (version, tasks) = None, self._look()
        if version == self._version:
            return False
        reload()
        self._version, self.listed = version, tasks
        return True

    def _look(self) -> tuple[str, set[str]]:
        briefs = listed(self._store)
        return listing_version(self._store, briefs), {brief["task"] for brief in briefs}
