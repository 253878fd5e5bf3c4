"""Projection: what is the task's status, and why?"""

from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import Status

ACTIVE: tuple[Status, ...] = ("queued", "running", "waiting")
FINISHED: tuple[Status, ...] = ("failed", "cancelled", "done")


@dataclass(frozen=True)
class Lifecycle:
    status: Status = "queued"
    reason: str | None = None
    until: float = 0
    cause: ev.Event | None = None  # the event that led to this status

    @property
    def _awaits_reset(self) -> bool:
        """Whether the task waits for a usage limit to reset.

        `resume` does not end that wait unless the task is paused first.
        """
        return isinstance(self.cause, ev.TaskWaiting) and self.cause.cause == "usage_limit"

    def after(self, event: ev.Event) -> "Lifecycle":
        """The status after an event.

        Steps and people write concurrently, so an event that comes too late is ignored.
        """
        active, finished = self.status in ACTIVE, self.status in FINISHED
        match event:
            case ev.TaskResumed() if not self._awaits_reset:
                return Lifecycle("queued", cause=event)
            case ev.TaskStarted() if active:
                return Lifecycle("running", cause=event)
            case ev.TaskWaiting() if active and event.until > self.until:
                return Lifecycle("waiting", event.reason, event.until, event)
            case ev.TaskBlocked() if active:
                return Lifecycle("blocked", event.reason, cause=event)
            case ev.TaskPaused() if not finished:
                return Lifecycle("paused", event.reason, cause=event)
            case ev.TaskFailed() if not finished:
                return Lifecycle("failed", event.reason, cause=event)
            case ev.TaskCancelled() if not finished:
                return Lifecycle("cancelled", "A person cancelled it.", cause=event)
            case ev.TaskDone() if not finished:
                return Lifecycle("done", cause=event)
            case _:
                return self
