"""A workspace is a worktree that is confined, and ready for a call or a check to run in."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.secrets import Secrets
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.sandbox.commands import run_confined
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.network.permit import Permit
from graphlemon_dagster.vcs.worktree import Worktree
from graphlemon_dagster.work.workspace.disk import DiskWatch
from graphlemon_dagster.work.workspace.hosts import Hosts


@dataclass(frozen=True)
class Workspace:
    worktree: Worktree
    confinement: Confinement
    # Files for the confined process to read.
    input_folder: Path
    copied: tuple[str, ...]
    settings: TaskSettings
    secrets: Secrets
    hosts: Hosts
    # Called a few times a second while a command runs. It ends the command by raising.
    check_cancelled: Callable[[], None]

    @property
    def start(self) -> Path:
        """Where commands run: the worktree's root, or the package's folder in it."""
        return self.confinement.start

    def run(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> Result:
        """Runs a command with no network. `seconds` may shorten the deadline of a check."""
        return self._run(Permit(None, self.settings.sandbox.local_ports), command, env, seconds)

    def run_set_up(self, command: str, seconds: float | None = None) -> Result:
        """Runs set-up. Raises NetworkRefused if it fails after a host was refused."""
        result = self._run(permit := self.hosts.permit(), shell(command), None, seconds)
        if permit and self.hosts.has_since_learned(permit):
            result = self._run(permit := self.hosts.permit(), shell(command), None, seconds)
        if permit and not result.ok and (refusal := self.hosts.refusal(permit, result.output)):
            raise refusal
        return result

    def _run(
        self,
        permit: Permit | None,
        command: Sequence[str],
        env: Mapping[str, str] | None,
        seconds: float | None,
    ) -> Result:
        disk = DiskWatch(self.confinement)
        result = run_confined(
            self.confinement,
            permit,
            command,
            seconds=min(seconds or inf, self.settings.timeouts.check),
            check_cancelled=self.check_cancelled,
            env=env,
        )
        return disk.judged(result.model_copy(update={"output": self.secrets.mask(result.output)}))


def shell(command: str) -> list[str]:
    """The arguments that run a command in bash, which most people write for."""
    return [shutil.which("bash") or "/bin/sh", "-c", command]
