"""Opens a shell in the sandbox for a person."""

import os
import pty
import shlex
import subprocess
import sys

from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.jail import entry_script, opened
from graphlemon_dagster.sandbox.lifeline import Lifeline
from graphlemon_dagster.sandbox.network.permit import Permit


def open_shell(confinement: Confinement, permit: Permit) -> int:
    """Runs the shell, and returns its exit code.

    It gets its own terminal, so that it cannot type in the user's.
    """
    with opened(confinement, permit) as jail, Lifeline(confinement.control) as lifeline:
        bash = f"cd {shlex.quote(str(confinement.start))} && PS1='sandbox$ ' exec bash --norc"
        command = ["/usr/bin/env", "-i", "/bin/sh", str(entry_script(confinement, jail)), bash]
        if sys.stdin.isatty():
            return os.waitstatus_to_exitcode(pty.spawn(command))
        return subprocess.run(lifeline.supervised(*command)).returncode
