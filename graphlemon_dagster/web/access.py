"""Where the UI listens, and the token that lets its owner in."""

import re
import secrets
import socket

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.store.home import Home

HOST = "127.0.0.1"

_USABLE = re.compile(r"[\w-]{32,200}", re.ASCII)


def addresses() -> list[tuple[str, socket.AddressFamily]]:
    """This machine's loopback addresses.

    A browser may try a `.localhost` name over IPv6 first, so the UI must hold its port there too.
    """
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return [(HOST, socket.AF_INET)]
    return [("::1", socket.AF_INET6), (HOST, socket.AF_INET)]


def listen(port: int) -> list[socket.socket]:
    sockets = [socket.create_server((host, port), family=family) for host, family in addresses()]
    for one in sockets:
        # Without this, each answer on a connection that is kept open can wait 40 ms.
        one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sockets


def is_listening(port: int) -> bool:
    """Whether any server has this port, on any loopback address."""
    for host, family in addresses():
        with socket.socket(family) as probe:
            if probe.connect_ex((host, port)) == 0:
                return True
    return False


def ui_token(home: Home) -> str:
    """The token, which is made once and outlasts a restart.

    Deleting its file signs everybody out.
    """
    if not (file := home.path / "ui-token").exists():
        replace_file(file, f"{secrets.token_urlsafe(32)}\n")
    file.chmod(0o600)
    if not _USABLE.fullmatch(token := read_text(file, 1000).strip()):
        raise BadInput(f"{file} must hold 32 to 200 letters and digits. Delete it for a new one.")
    return token
