"""The hosts that a project's set-up may reach: those that it reached on the user's own commits."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.sandbox.network.permit import ANY_HOST, Permit

MOST_NAMED = 10


class NetworkRefused(Blocked):
    """Set-up failed after the sandbox refused it something, which no Coder can mend."""


@dataclass(frozen=True)
class Hosts:
    file: Path
    settings: Sandbox
    settings_file: Path
    # Whether set-up runs only the user's own code here, and so may reach any host.
    learns: bool
    # Runs the base's set-up with empty caches, unless that has been done.
    learn_afresh: Callable[[], None]

    def permit(self) -> Permit | None:
        """The permit for one run of set-up. None stands for the host's own network."""
        if self.settings.setup_network == "host" or self.settings.mode == "off":
            return None
        if self.learns:
            return Permit((ANY_HOST,), self.settings.local_ports, on_reached=self._remember)
        return Permit((*self._known(), *self.settings.allowed_domains), self.settings.local_ports)

    def has_since_learned(self, permit: Permit) -> bool:
        """Whether the base's set-up needs a refused host too. A warm cache may have hidden that."""
        if permit.refused_hosts and not self.learns:
            self.learn_afresh()
        return not permit.refused_hosts.isdisjoint(self._known())

    def refusal(self, permit: Permit, output: str) -> NetworkRefused | None:
        hosts = sorted(permit.refused_hosts)[:MOST_NAMED]
        ports = sorted(permit.refused_ports)[:MOST_NAMED]
        lines = []
        if hosts:
            lines.append(
                f"allowed_domains = {json.dumps([*self.settings.allowed_domains, *hosts])}"
            )
        if ports:
            lines.append(f"local_ports = {[*self.settings.local_ports, *ports]}")
        if not lines:
            return None
        asked = ", ".join([*hosts, *(f"port {port} of this machine" for port in ports)])
        return NetworkRefused(
            f"Set-up failed after the sandbox kept it from {asked}.\n{output[-1500:].rstrip()}\n"
            f"To allow that, put this under [sandbox] in {self.settings_file}:\n    "
            + "\n    ".join(lines)
            + "\nIf the code should not ask for it, send that node back."
        )

    def _known(self) -> list[str]:
        return self.file.read_text(encoding="utf-8-sig").split() if self.file.exists() else []

    def _remember(self, host: str) -> None:
        """Records a host at once, so that no cache holds a download from an unknown one."""
        if host not in self._known():
            with self.file.open("a", encoding="utf-8") as file:
                file.write(f"{host}\n")
