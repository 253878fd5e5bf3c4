"""Notes which lines of which files a call has read with the Read tool."""

from contextlib import suppress

from claude_agent_sdk import ToolResultBlock, ToolUseBlock

from graphlemon_dagster.core.usage import Excerpt

# The number of lines that the Read tool returns when it is given no limit.
USUAL_LINES = 2000


class Reads:
    def __init__(self) -> None:
        self.done: tuple[Excerpt, ...] = ()
        self._asked: dict[str, Excerpt] = {}

    def hear(self, block: ToolUseBlock | ToolResultBlock) -> None:
        if isinstance(block, ToolResultBlock):
            if (asked := self._asked.pop(block.tool_use_id, None)) and not block.is_error:
                self.done += (asked,)
        elif block.name == "Read":
            with suppress(KeyError, TypeError, ValueError):  # the tool will refuse it too
                first = max(1, int(block.input.get("offset") or 1))
                last = first - 1 + int(block.input.get("limit") or USUAL_LINES)
                self._asked[block.id] = Excerpt(
                    path=block.input["file_path"], first=first, last=last
                )
