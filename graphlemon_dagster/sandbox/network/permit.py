"""Which hosts one confined command may reach, and which it was refused."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

ANY_HOST = "*"


@dataclass(frozen=True)
class Permit:
    # The hosts that may be reached, each a name or a pattern such as `*.example.com`, with an
    # optional `:PORT`. With None, tools are not told of the proxy. With an empty tuple they are
    # told, and refusals are recorded.
    hosts: tuple[str, ...] | None = None
    # This machine can be reached on these ports only, whatever name it is given.
    local_ports: tuple[int, ...] = ()
    on_reached: Callable[[str], None] = lambda _: None
    # The proxy fills these in.
    refused_hosts: set[str] = field(default_factory=set)
    refused_ports: set[int] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        return self.hosts is None and not self.local_ports

    def allows(self, host: str, port: int) -> bool:
        names = (host, f"{host}:{port}")
        return any(fnmatchcase(n, allowed.lower()) for allowed in self.hosts or () for n in names)
