"""What a scripted model says: for each kind of call and each node, its replies in order."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from graphlemon_dagster.core.names import Json


@dataclass(frozen=True)
class Use:
    """One use of a tool, which the real `claude` then carries out."""

    tool: str
    arguments: Json
    # Whether this use is in the same reply as the use before it.
    beside_last: bool = False
    # The output tokens of the reply that this use begins, if they differ from the other replies'.
    output_tokens: int | None = None


@dataclass(frozen=True)
class Turns:
    """The model uses these tools one after another. With none left, it only talks."""

    uses: tuple[Use, ...]
    output_tokens: int = 100


@dataclass(frozen=True)
class ApiError:
    """The API answers with an error."""

    status: int
    kind: str
    headers: Mapping[str, str] = field(default_factory=dict)
    # Further fields of the error, or another message.
    fields: Json = field(default_factory=dict)


@dataclass
class ReceivedCall:
    """One call, as the API saw it."""

    task: str
    kind: str
    node: str
    model: str
    system: str
    prompt: str
    tools: list[str]
    session: str
    at: float = field(default_factory=time.monotonic)
    tool_results: list[str] = field(default_factory=list)


Response = Turns | ApiError | Callable[[ReceivedCall], Turns | ApiError]


def answer(output: Json, *before: str | Use, output_tokens: int = 100) -> Turns:
    """Use the tools in `before`, where a string is a shell command, and then give `output`."""
    uses = [Use("Bash", {"command": step}) if isinstance(step, str) else step for step in before]
    return Turns((*uses, Use("StructuredOutput", output)), output_tokens)


class Script:
    def __init__(self) -> None:
        self.calls: list[ReceivedCall] = []
        # Says how many tokens a request had, in the API's terms.
        self.count_input: Callable[[Json], Json] = lambda _: {"input_tokens": 0}
        self._replies: dict[tuple[str, str], tuple[Response, ...]] = {}
        self._counts: dict[tuple[str, str, str], int] = {}
        self._lock = threading.Lock()

    def on(self, kind: str, node: str, *replies: Response) -> None:
        """A task's nth such call gets the nth reply, and the last repeats. `*` is any node."""
        self._replies[kind, node] = replies

    def reply_to(self, call: ReceivedCall) -> Turns | ApiError:
        with self._lock:
            self.calls.append(call)
            key = (call.task, call.kind, call.node)
            earlier = self._counts[key] = self._counts.get(key, -1) + 1
        replies = self._replies.get((call.kind, call.node)) or self._replies.get((call.kind, "*"))
        if not replies:
            return ApiError(400, "invalid_request_error")
        reply = replies[min(earlier, len(replies) - 1)]
        return reply(call) if callable(reply) else reply
