"""The SDK options for an unattended, confined call that ignores the repository's settings."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, tool
from claude_agent_sdk.types import McpServerConfig

from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.claude.listener import Listener
from graphlemon_dagster.agent.claude.permissions import permissions
from graphlemon_dagster.agent.claude.provider import Provider
from graphlemon_dagster.agent.claude.shell import BIN, shell_variables
from graphlemon_dagster.agent.exchange import Fault, Request
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.environment import ORDINARY, inherited
from graphlemon_dagster.sandbox.jail import Jail
from graphlemon_dagster.sandbox.lifeline import SUPERVISOR, Lifeline

MOST_TURNS = 300

_SETTINGS = {"disableAllHooks": True, "attribution": {"commit": "", "pr": ""}}
_SET_BY_THE_SDK = (
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_AGENT_SDK_VERSION",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE",
)
_SWITCHES = (
    # A command in the background would hold the call open.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    # Memory is shared by a repository's worktrees, so it would carry held-out scripts across.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    # The engine commits, so Claude Code's advice on commits and pull requests would mislead.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
    # Otherwise `claude` may carry out a simple command itself, outside the sandbox.
    "CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS",
)


def build_options(
    request: Request, provider: Provider, jail: Jail, lifeline: Lifeline, listener: Listener
) -> ClaudeAgentOptions:
    confinement = request.confinement
    system_prompt = confinement.control / "system-prompt.md"
    system_prompt.write_text(request.system_prompt, encoding="utf-8")
    # The settings go in a file, since other users can read a command line, and a key helper may
    # hold a secret.
    settings = confinement.control / "settings.json"
    settings.write_text(json.dumps({**provider.settings, **_SETTINGS}), encoding="utf-8")
    return ClaudeAgentOptions(
        cli_path=BIN / "launcher",
        cwd=_start_of(confinement),
        env=_launcher_environment(_claude_environment(request, provider, jail), lifeline),
        model=request.model,
        effort=request.effort,
        # This moves the worktree's path out of the system prompt, so that calls can share its
        # cache.
        system_prompt={"type": "preset", "preset": "claude_code", "exclude_dynamic_sections": True},
        extra_args={"append-system-prompt-file": str(system_prompt)},
        output_format={"type": "json_schema", "schema": request.schema},
        verbatim_prompts=True,
        # Only partial messages carry each reply's token counts.
        include_partial_messages=True,
        tools=list(request.tools),
        can_use_tool=permissions(request),
        mcp_servers=_setup_server(request, lifeline, listener),
        strict_mcp_config=True,
        permission_mode="default",
        setting_sources=[],
        settings=str(settings),
        session_id=None if request.resume else request.session,
        resume=request.session if request.resume else None,
        max_turns=MOST_TURNS,
        max_budget_usd=request.cap_usd,
        # The default of 1 MiB kills a call that edits one word of a large file.
        max_buffer_size=64 << 20,
        stderr=listener.stderr.append,
    )


def _start_of(confinement: Confinement) -> Path:
    """The folder to start `claude` in.

    It may read that folder, so a link that an agent put there is not followed.
    """
    start = confinement.start
    return start if start.resolve() == start and start.is_dir() else confinement.worktree


def _launcher_environment(wanted: dict[str, str], lifeline: Lifeline) -> dict[str, str]:
    return wanted | {
        "GRAPHLEMON_KEEP": " ".join([*wanted, *_SET_BY_THE_SDK]),
        "GRAPHLEMON_PYTHON": sys.executable,
        "GRAPHLEMON_SUPERVISOR": str(SUPERVISOR),
        "GRAPHLEMON_LIFELINE": str(lifeline.path),
        "GRAPHLEMON_CLAUDE": str(claude_binary()),
    }


def _claude_environment(request: Request, provider: Provider, jail: Jail) -> dict[str, str]:
    ours = [f"{name}: {quote(value, safe='')}" for name, value in request.headers.items()]
    headers = [provider.variables.get("ANTHROPIC_CUSTOM_HEADERS", "").strip(), *ours]
    return {
        **inherited(*ORDINARY),
        **provider.variables,
        **dict.fromkeys(_SWITCHES, "1"),
        **shell_variables(request.confinement, jail, request.seconds),
        "ANTHROPIC_CUSTOM_HEADERS": "\n".join(filter(None, headers)),
    }


def _setup_server(
    request: Request, lifeline: Lifeline, listener: Listener
) -> dict[str, McpServerConfig]:
    if not (run_setup := request.run_setup):
        return {}
    description = (
        "Run the project's set-up command in your worktree. It can reach the project's registries. "
        "Use it after changing dependency files, or if the project is not installed yet."
    )

    @tool("run_setup", description, {})
    async def run(_: dict[str, Any]) -> dict[str, Any]:
        try:
            said = await asyncio.to_thread(run_setup, lifeline.is_cut)
        except Blocked as error:
            listener.interruption = Fault("needs_person", said := str(error))
        return {"content": [{"type": "text", "text": said}]}

    return {"graphlemon": create_sdk_mcp_server("graphlemon", tools=[run])}
