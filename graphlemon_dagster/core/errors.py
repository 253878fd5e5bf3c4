"""What can go wrong. A rejection is not here: it is a value, and the journal records it."""

from typing import Literal


class GraphlemonError(Exception):
    """An error whose message tells a person what happened, and what to do about it."""


class BadInput(GraphlemonError):
    """Something a person gave or set up cannot be used. Nothing was spent on it."""


class Blocked(GraphlemonError):
    """The task cannot go on without a person."""


class MustWait(GraphlemonError):
    """The task can go on by itself, later."""

    def __init__(
        self, cause: Literal["usage_limit", "daily_budget"], reason: str, until: float
    ) -> None:
        super().__init__(reason)
        self.cause, self.until = cause, until


class Stopped(GraphlemonError):
    """The task stopped running while this step was at work. The journal already says why."""


class NoSandbox(BadInput):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The sandbox cannot start: {cause}\nOr, on a machine that is itself disposable, set "
            'mode = "off" under [sandbox] in graphlemon\'s home settings.'
        )
