"""Projection: what has each node tried, and how did it go?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.names import NodeId


@dataclass(frozen=True)
class Attempt:
    started: ev.AttemptStarted
    saved: ev.WorkSaved | None = None
    output: ev.Output | None = None
    judgment: ev.AttemptJudged | None = None

    @property
    def number(self) -> int:
        return self.started.attempt

    @property
    def case(self) -> str:
        """The id by which votes and send-backs refer to this attempt's rejection."""
        return f"{self.started.node}#{self.number}"


Attempts = Mapping[NodeId, tuple[Attempt, ...]]
AttemptEvent = ev.AttemptStarted | ev.WorkSaved | ev.OutputStored | ev.AttemptJudged


def with_event(history: tuple[Attempt, ...], event: AttemptEvent) -> tuple[Attempt, ...]:
    """One node's attempts after an event.

    An interrupted attempt keeps its number when it restarts.
    """
    if isinstance(event, ev.AttemptStarted) and event.attempt > len(history):
        return (*history, Attempt(event))
    index = event.attempt - 1
    match event:
        case ev.AttemptStarted():
            changed = replace(history[index], started=event)
        case ev.WorkSaved():
            changed = replace(history[index], saved=event)
        case ev.OutputStored():
            changed = replace(history[index], output=event.output)
        case ev.AttemptJudged():
            changed = replace(history[index], judgment=event)
    return (*history[:index], changed, *history[index + 1 :])


def next_number(history: tuple[Attempt, ...]) -> int:
    """The next attempt's number.

    An attempt that gave no output, as in an outage, is not counted.
    """
    return len(history) if history and history[-1].output is None else len(history) + 1


def last_edits(history: tuple[Attempt, ...]) -> tuple[str, str] | None:
    """The parent and the commit of the node's most recent edits, finished or not."""
    for attempt in reversed(history):
        if made := attempt.output or attempt.saved:
            parent, commit = made.parent, made.commit
            return (parent, commit) if parent and commit and parent != commit else None
    return None
