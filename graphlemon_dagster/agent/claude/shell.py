"""Sends `claude`'s shell commands into the jail, by way of the three scripts in `bin/`."""

import os
from pathlib import Path

from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.jail import Jail, entry_script

BIN = Path(__file__).with_name("bin")


def shell_variables(confinement: Confinement, jail: Jail, seconds: float) -> dict[str, str]:
    """Writes the script that enters the jail, and gives the variables that lead `claude` to it."""
    (own_temp := confinement.short / "claude").mkdir(exist_ok=True)
    return {
        "PATH": os.pathsep.join([str(BIN), users_path()]),
        "CLAUDE_CODE_SHELL": str(BIN / "bash-without-profile"),
        "CLAUDE_CODE_SHELL_PREFIX": "graphlemon-jail",
        "GRAPHLEMON_JAIL": str(entry_script(confinement, jail)),
        "CLAUDE_CODE_TMPDIR": str(own_temp),
        # `claude` would otherwise keep a log for each worktree in ~/.cache.
        "XDG_CACHE_HOME": str(own_temp),
        # A long test suite is bounded by the call's deadline, not by the shell's two minutes.
        "BASH_DEFAULT_TIMEOUT_MS": str(int(seconds * 1000)),
        "BASH_MAX_TIMEOUT_MS": str(int(seconds * 1000)),
    }


def users_path() -> str:
    """The user's PATH without relative entries, which would lead `claude` into the worktree."""
    return os.pathsep.join(entry for entry in os.get_exec_path() if entry.startswith("/"))
