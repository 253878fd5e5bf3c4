"""Finds the `claude` binary."""

from importlib.util import find_spec
from pathlib import Path
from shutil import which

from graphlemon_dagster.core.errors import BadInput


def claude_binary() -> Path:
    """The binary that the SDK ships, found without importing the SDK, which is slow."""
    spec = find_spec("claude_agent_sdk")
    assert spec and spec.origin
    bundled = Path(spec.origin).parent / "_bundled" / "claude"
    if found := bundled if bundled.is_file() else which("claude"):
        return Path(found).resolve()
    raise BadInput("claude-agent-sdk has no claude for this platform. Put Claude Code on PATH.")
