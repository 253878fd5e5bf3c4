"""What goes into one `claude` call, and what comes out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from graphlemon_dagster.core.settings import Effort
from graphlemon_dagster.core.usage import Excerpt, Usage
from graphlemon_dagster.sandbox.confinement import Confinement

SETUP_TOOL = "mcp__graphlemon__run_setup"

FaultKind = Literal[
    "usage_limit",  # wait until it resets
    "outage",  # try again, after a pause
    "no_answer",  # ask again
    "cut_short",  # by the deadline or the turn limit: go on
    "over_share",  # it spent its share of the budget: go on, if there is more
    "compacted",  # tell it its job again
    "session_lost",  # the conversation cannot be continued: begin a new one
    "needs_person",
    "stopped",
]


@dataclass(frozen=True)
class Request:
    headers: Mapping[str, str]
    model: str
    effort: Effort | None
    system_prompt: str
    prompt: str
    schema: dict[str, Any]
    tools: tuple[str, ...]
    # Tools that are listed, so that every call has the same list, but are refused when used.
    refused_tools: tuple[str, ...]
    confinement: Confinement
    # Holds the inputs that were too large for the prompt.
    input_folder: Path
    seconds: float
    cap_usd: float
    session: str
    resume: bool
    should_stop: Callable[[], bool]
    on_tool_use: Callable[[str], None]
    # Called with the usage so far, as each reply begins and ends.
    on_usage: Callable[[Usage], None]
    # Removes secrets from logged text. It is applied before the text is shortened.
    mask: Callable[[str], str]
    # Runs set-up for the model. Its argument tells whether the call has ended. It may raise
    # Blocked.
    run_setup: Callable[[Callable[[], bool]], str] | None


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    detail: str
    until: float | None = None


@dataclass(frozen=True)
class Reply:
    answer: Any
    fault: Fault | None
    # None if `claude` may have spent money and did not say.
    cost_usd: float | None
    transcript: str
    usage: Usage
    # The lines that the call read, with the paths as the model wrote them.
    read: tuple[Excerpt, ...] = ()


class Agent(Protocol):
    def __call__(self, request: Request, /) -> Reply: ...
