"""Follows a call's messages, and collects its answer, its cost and its transcript."""

import json
from collections import deque
from typing import Any

import claude_agent_sdk as sdk

from graphlemon_dagster.agent.claude.faults import LOGIN_REFUSED, fault_in, is_bad_conversation
from graphlemon_dagster.agent.claude.meter import Meter
from graphlemon_dagster.agent.claude.reads import Reads
from graphlemon_dagster.agent.exchange import Fault, Reply, Request
from graphlemon_dagster.core.wording import headline

ANSWER_TOOL = "StructuredOutput"
MOST_CHARACTERS_AN_ENTRY = 20_000
# `claude` renews a token after a refusal, so a few are normal. With a wrong login it would go on
# retrying for minutes.
MOST_REFUSED_LOGINS = 3

# Compaction summarizes the first message, which held the call's role, Skill and job. They must then
# be sent again.
_COMPACTED = Fault("compacted", "The conversation grew long, and was replaced by a summary.")


class Listener:
    def __init__(self, request: Request, paid_before: float) -> None:
        """`claude` reports the whole session's cost, which includes `paid_before`."""
        # Why we ended the call, or want to.
        self.interruption: Fault | None = None
        self.asked = False
        self.stderr: deque[str] = deque(maxlen=20)
        self._on_tool_use, self._mask = request.on_tool_use, request.mask
        self._is_resumed, self._paid_before = request.resume, paid_before
        self._meter, self._reads = Meter(request.on_usage), Reads()
        self._transcript: list[str] = []
        self._result: sdk.ResultMessage | None = None
        self._error: str | None = None
        self._resets_at: float | None = None
        self._refused_logins = 0
        # The tool uses of the model's latest turn, which may arrive as several messages.
        self._turn: tuple[str | None, list[sdk.ToolUseBlock]] = (None, [])

    def hear(self, message: sdk.Message) -> None:
        match message:
            case sdk.StreamEvent():
                self._meter.hear(message.event)
            case sdk.AssistantMessage():
                self._hear_model(message)
            case sdk.UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, sdk.ToolResultBlock):
                        self._note("result", block.content)
                        self._reads.hear(block)
            case sdk.RateLimitEvent(rate_limit_info=info) if info.status == "rejected":
                self._resets_at = info.resets_at
            case sdk.SystemMessage(subtype="api_retry", data={"error": "authentication_failed"}):
                self._hear_refused_login()
            case sdk.SystemMessage(subtype="compact_boundary"):
                self._meter.note_compaction()
                self.interruption = self.interruption or _COMPACTED
            case sdk.ResultMessage():
                self._result = message
            case _:
                pass

    def reply(self, crash: Exception | None) -> Reply:
        answer = self._answer()
        fault = None if answer is not None else self.interruption or self._fault(crash)
        if fault and self._cannot_continue(fault):
            fault = Fault("session_lost", f"The conversation cannot go on. {fault.detail}")
        if fault:
            self._note("fault", fault.detail)
        transcript = "\n".join(self._transcript)
        return Reply(answer, fault, self._cost(), transcript, self._meter.usage, self._reads.done)

    def _cost(self) -> float | None:
        if self._result and self._result.total_cost_usd is not None:
            return max(0, self._result.total_cost_usd - self._paid_before)
        return None if self.asked else 0

    def _cannot_continue(self, fault: Fault) -> bool:
        """Whether a resumed session is lost: `claude` could not load it, or the API refuses it."""
        is_refused = not self.asked or is_bad_conversation(self._result, self._error, fault)
        is_futile = is_refused and not self._meter.usage.replies and not self.interruption
        return self._is_resumed and is_futile

    def _hear_refused_login(self) -> None:
        self._refused_logins += 1
        if self._refused_logins > MOST_REFUSED_LOGINS:
            self.interruption = LOGIN_REFUSED

    def _hear_model(self, message: sdk.AssistantMessage) -> None:
        self._error, self._refused_logins = message.error, 0
        if message.error is None and message.message_id:
            # A reply that was not streamed is counted only here.
            self._meter.count(message.message_id, message.usage)
        if message.message_id != self._turn[0]:
            self._turn = (message.message_id, [])
        for block in message.content:
            if isinstance(block, sdk.TextBlock):
                self._note("says", block.text)
            elif isinstance(block, sdk.ToolUseBlock):
                self._turn[1].append(block)
                self._reads.hear(block)
                self._note(block.name, block.input)
                if block.name != ANSWER_TOOL:
                    subject = self._mask(str(next(iter(block.input.values()), "")))
                    self._on_tool_use(headline(f"{block.name} {subject}", 200))

    def _note(self, label: str, content: Any) -> None:
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        text = self._mask(text)
        if (excess := len(text) - MOST_CHARACTERS_AN_ENTRY) > 0:
            text = f"{text[:MOST_CHARACTERS_AN_ENTRY]}[{excess:,} characters left out]"
        self._transcript.append(f"[{label}] {text}")

    def _answer(self) -> Any:
        answer = self._result.structured_output if self._result else None
        over_share = self._result and self._result.terminal_reason == "budget_exhausted"
        if over_share and [use.name for use in self._turn[1]] == [ANSWER_TOOL]:
            # `claude` discards an answer that took it over its cap, though it is paid for.
            answer = self._turn[1][0].input
        # Half of a surrogate pair is valid JSON, but cannot be stored.
        return json.loads(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))

    def _fault(self, crash: Exception | None) -> Fault:
        if self._result:
            return fault_in(self._result, self._error, self._resets_at)
        said = "\n".join(self.stderr) or str(crash)
        return Fault("outage", f"claude ended without a result: {said[-1000:]}")
