"""File locks. They die with their process, so a crash leaves nothing to clean up."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from filelock import FileLock, Timeout

from graphlemon_dagster.core.names import digest
from graphlemon_dagster.store.home import Home

POLL_SECONDS = 0.01


class Locks:
    def __init__(self, home: Home) -> None:
        self._folder = home.locks

    def held(self, *name: object) -> AbstractContextManager[object]:
        return self._lock(name).acquire(poll_interval=POLL_SECONDS)

    @contextmanager
    def if_free(self, *name: object, wait: float = 0) -> Iterator[bool]:
        """Holds the lock if it can be had within `wait` seconds, and says whether it could."""
        lock = self._lock(name)
        with suppress(Timeout):
            lock.acquire(timeout=wait, poll_interval=POLL_SECONDS)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def is_held(self, *name: object) -> bool:
        with self.if_free(*name) as free:
            return not free

    @contextmanager
    def slot(self, count: int, while_waiting: Callable[[], None]) -> Iterator[None]:
        """Waits for one of the first `count` call slots, which all tasks and workers share."""
        while True:
            for number in range(count):
                with self.if_free("slot", number) as free:
                    if free:
                        yield
                        return
            while_waiting()
            time.sleep(5 * POLL_SECONDS)

    def remove_unused(self) -> None:
        """Deletes free lock files. That is safe, since filelock notices a file that was removed."""
        for file in self._folder.glob("*"):
            with suppress(Timeout, FileNotFoundError):
                if file.is_file():
                    with FileLock(file, timeout=0):
                        file.unlink()

    def _lock(self, name: tuple[object, ...]) -> FileLock:
        return FileLock(self._folder / f"{name[0]}-{digest(*name)[:20]}")
