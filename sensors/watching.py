"""Lets a sensor watch the store during its tick."""

import time
from collections.abc import Iterator

# The daemon ticks every five seconds at best, and skips a beat for a tick that is still going.
WATCH_SECONDS = 4.2
LOOK_SECONDS = 0.2


def looks() -> Iterator[None]:
    """Yields at once, and then until the next tick is near, so that no round waits for it."""
    until = time.monotonic() + WATCH_SECONDS
    yield
    while time.monotonic() + LOOK_SECONDS < until:
        time.sleep(LOOK_SECONDS)
        yield
