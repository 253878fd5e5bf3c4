"""A Messages API on loopback that follows a script. It tells calls apart by their headers."""

import json
import secrets
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from graphlemon_dagster.agent.scripted.script import ApiError, ReceivedCall, Script, Turns
from graphlemon_dagster.core.names import Json


@contextmanager
def scripted_api(script: Script) -> Iterator[dict[str, str]]:
    """Serves the script, and gives the variables that point `claude` at it."""
    with _Server(script) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield {
                "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
                "ANTHROPIC_API_KEY": "made-up-key",
                "CLAUDE_CODE_MAX_RETRIES": "0",
            }
        finally:
            server.shutdown()


def only_scripted(endpoint: Mapping[str, str], config_folder: Path) -> dict[str, str]:
    """Variables that keep `claude` on the scripted API, whatever any settings file says."""
    return {
        **endpoint,
        "CLAUDE_CONFIG_DIR": str(config_folder),
        "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._script = script
        # By the id of a tool use: the call that it is part of, and the turns that follow it.
        self._under_way: dict[str, tuple[ReceivedCall, Turns]] = {}

    def respond(self, headers: Mapping[str, str], request: Json) -> Json | ApiError:
        result = _result_to_answer(request["messages"]) or {}
        call, rest = self._under_way.pop(result.get("tool_use_id", ""), (None, None))
        if call:
            call.tool_results.append(_text(result.get("content", "")))
        if not call or not rest or not rest.uses:
            call = _received(headers, request)
            if isinstance(reply := self._script.reply_to(call), ApiError):
                return reply
            rest = reply
        return self._message(request, call, rest)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a `claude` that was ended
            super().handle_error(request, client_address)

    def _message(self, request: Json, call: ReceivedCall, turns: Turns) -> Json:
        uses = [*turns.uses[:1], *takewhile(lambda use: use.beside_last, turns.uses[1:])]
        blocks: list[Json] = [
            {"type": "tool_use", "id": _new_id("toolu"), "name": use.tool, "input": use.arguments}
            for use in uses
        ]
        output_tokens = turns.output_tokens
        if uses:
            # Their results may come in any order.
            rest = replace(turns, uses=turns.uses[len(uses) :])
            self._under_way |= {block["id"]: (call, rest) for block in blocks}
            output_tokens = uses[0].output_tokens or output_tokens
        return {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": blocks or [{"type": "text", "text": "I have nothing to add."}],
            "stop_reason": "tool_use" if uses else "end_turn",
            "usage": self._script.count_input(request) | {"output_tokens": output_tokens},
        }


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_message = self.path.partition("?")[0] == "/v1/messages"
        reply = (
            self.server.respond(headers, request)
            if is_message
            else ApiError(404, "not_found_error")
        )
        if isinstance(reply, ApiError):
            error = {"type": reply.kind, "message": "A scripted error.", **reply.fields}
            self._write(reply.status, json.dumps({"type": "error", "error": error}), reply.headers)
        elif request.get("stream"):
            self._write(200, "".join(_as_stream(reply)), {"Content-Type": "text/event-stream"})
        else:
            self._write(200, json.dumps(reply), {})

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since requests are recorded in `Script.calls`."""

    def _write(self, status: int, body: str, headers: Mapping[str, str]) -> None:
        data = body.encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        for name, value in {**usual, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


def _result_to_answer(messages: list[Json]) -> Json | None:
    """The last tool's result, unless a new prompt follows it, as when a session is resumed."""
    for block in reversed(_blocks([message for message in messages if message["role"] == "user"])):
        if block["type"] == "tool_result":
            return block
        if not block.get("text", "").startswith("<system-reminder>"):
            break
    return None


def _received(headers: Mapping[str, str], request: Json) -> ReceivedCall:
    task, kind, node = (
        unquote(headers.get(f"x-graphlemon-{n}", "")) for n in ("task", "call", "node")
    )
    system, prompt = _text(request.get("system", "")), _text(_blocks(request["messages"]))
    tools = [tool["name"] for tool in request.get("tools", ())]
    session = headers.get("x-claude-code-session-id", "")
    return ReceivedCall(task, kind, node, request["model"], system, prompt, tools, session)


def _blocks(messages: list[Json]) -> list[Json]:
    contents = (message["content"] for message in messages)
    return [
        b for c in contents for b in ([{"type": "text", "text": c}] if isinstance(c, str) else c)
    ]


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content", "")) for block in content)


def _as_stream(message: Json) -> Iterator[str]:
    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
    yield event("message_start", message=message | opening)
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield event("content_block_start", index=index, content_block=empty)
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    yield event(
        "message_delta", delta={"stop_reason": message["stop_reason"]}, usage=message["usage"]
    )
    yield event("message_stop")
