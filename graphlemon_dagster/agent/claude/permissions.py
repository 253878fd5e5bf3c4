"""Answers when `claude` asks whether it may use a tool. Its file tools run outside the sandbox."""

from pathlib import Path
from typing import Any

from claude_agent_sdk import PermissionResultAllow, PermissionResultDeny
from claude_agent_sdk.types import CanUseTool, PermissionResult, ToolPermissionContext

from graphlemon_dagster.agent.exchange import SETUP_TOOL, Request
from graphlemon_dagster.agent.roles import EDIT_TOOLS


def permissions(request: Request) -> CanUseTool:
    """The callback that decides each tool use.

    `claude` asks even about project files that it thinks sensitive, such as `.npmrc`.
    """
    confinement = request.confinement
    writable = (confinement.worktree, confinement.temp, confinement.home)
    refusal = PermissionResultDeny(
        message=f"The file tools reach only {confinement.worktree} and the temporary folder, "
        f"{confinement.temp}. The shell can also read the installed toolchains."
    )

    async def decide(
        tool: str, given: dict[str, Any], _: ToolPermissionContext
    ) -> PermissionResult:
        if tool in request.refused_tools:
            return PermissionResultDeny(message=f"Your job does not allow the {tool} tool.")
        if tool in ("Bash", SETUP_TOOL):
            return PermissionResultAllow()
        key = "path" if tool in ("Glob", "Grep") else "file_path"
        path = (confinement.start / str(given.get(key) or "")).resolve()
        roots = writable if tool in EDIT_TOOLS else (*writable, request.input_folder)
        if not any(map(path.is_relative_to, roots)) or (tool == "Glob" and _climbs(given)):
            return refusal
        # The tool is given the resolved path, so that it opens exactly the file that was checked.
        return PermissionResultAllow(updated_input=given | {key: str(path)})

    return decide


def _climbs(glob: dict[str, Any]) -> bool:
    pattern = str(glob.get("pattern"))
    return Path(pattern).is_absolute() or ".." in pattern or "~" in pattern
