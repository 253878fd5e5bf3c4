"""The sandbox on macOS: a profile for `sandbox-exec`, which allows the view and little else.

macOS has no namespaces. Paths stay where they are, and loopback is the host's own.
"""

import json
import re
import socket
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from graphlemon_dagster.core.errors import NoSandbox
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.network.permit import Permit
from graphlemon_dagster.sandbox.view.view import Access, View

_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
# The system services that look up users, check certificates, log and name the temporary folder. The
# keychain, the clipboard and the application launcher are not allowed.
_SERVICES = (
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "trustd.agent"),
    *("logd", "system.logger", "system.notification_center", "bsd.dirhelper"),
)
_DEVICES = "null|zero|u?random|ptmx|std(in|out|err)|fd/.*|dtracehelper"
_APPLES_FILES = r"xcrun_db|tmp\.|sh-thd|hsperfdata_"
_ALWAYS = (
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow process-info* signal (target same-sandbox))",
    # A path cannot be followed without a look at each folder on it. This shows no content.
    "(allow file-read-metadata)",
    '(allow file-read-data (literal "/"))',
    f'(allow file-read-data file-write-data file-ioctl (regex #"^/dev/({_DEVICES})$"))',
    *(f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in _SERVICES),
)
_RULES: dict[Access, tuple[str, ...]] = {
    "hidden": ("deny file-read-data file-write*",),
    "read": ("allow file-read-data", "deny file-write*"),
    "write": ("allow file-read-data file-write*",),
}


@cache
def require() -> None:
    probe = [_SANDBOX_EXEC, "-p", "(version 1) (allow default)", "true"]
    if (tried := subprocess.run(probe, capture_output=True, text=True)).returncode:
        raise NoSandbox(f"{tried.stderr.strip()}\nIt cannot run inside another sandbox.")


@contextmanager
def entrance(
    confinement: Confinement, permit: Permit | None
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yields the command prefix that enters the sandbox, and the proxy's port."""
    from graphlemon_dagster.sandbox.network.proxy import serving

    closed = listening_ports(_netstat()) - {*permit.local_ports} if permit else None
    prefix = (_SANDBOX_EXEC, "-p", profile(confinement.view, _darwins_temp(), closed))
    if not permit or permit.hosts is None:
        yield prefix, 0
        return
    listener = socket.create_server(("127.0.0.1", 0), backlog=128)
    with serving(permit, listener):
        yield prefix, listener.getsockname()[1]


def profile(view: View, darwins_temp: Path, closed_ports: Collection[int] | None) -> str:
    """The profile's text.

    `closed_ports` are the host's own services, and None allows its whole network.
    """
    # Apple's tools use this folder whatever TMPDIR says. Other programs' files are there too, so
    # only those tools' files can be read.
    temp = re.escape(str(darwins_temp))
    rules = [
        *_ALWAYS,
        f"(allow file-write-create {_subpath(darwins_temp)})",
        f'(allow file-read-data file-write* (regex #"^{temp}/({_APPLES_FILES})"))',
    ]
    # The last rule that matches wins, and a view has inner paths last.
    for path, access in view.rules.items():
        rules += [f"({rule} {_subpath(path)})" for rule in _RULES[access]]
    return "\n".join([*rules, *_network(view, closed_ports)])


def listening_ports(netstat_output: str) -> set[int]:
    return {int(p) for p in re.findall(r"\.(\d+)\s+\*\.\*\s+LISTEN", netstat_output)}


def _network(view: View, closed_ports: Collection[int] | None) -> Iterator[str]:
    yield "(allow system-socket)"
    for path in (path for path, access in view.rules.items() if access == "write"):
        yield f"(allow network-bind network-inbound (local unix-socket {_subpath(path)}))"
        yield f"(allow network-outbound (remote unix-socket {_subpath(path)}))"
    yield '(allow network-bind network-inbound (local ip "localhost:*"))'
    if closed_ports is None:
        yield '(allow network-outbound (remote ip "*:*"))'
        yield '(allow network-outbound (literal "/private/var/run/mDNSResponder"))'
    else:
        yield '(allow network-outbound (remote ip "localhost:*"))'
        for port in sorted(closed_ports):
            yield f'(deny network-outbound (remote ip "localhost:{port}"))'


def _subpath(path: Path) -> str:
    return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"


def _netstat() -> str:
    return subprocess.check_output(["/usr/sbin/netstat", "-an", "-p", "tcp"], text=True)


@cache
def _darwins_temp() -> Path:
    named = subprocess.check_output(["/usr/bin/getconf", "DARWIN_USER_TEMP_DIR"], text=True)
    return Path(named.strip()).resolve()
