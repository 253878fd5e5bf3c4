"""The sandbox on Linux: bubblewrap, with only the paths of the view mounted."""

import os
import pwd
import secrets
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

from graphlemon_dagster.core.errors import NoSandbox
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.network.permit import Permit

# The most that the folders in memory may hold: /dev/shm, and each of the others.
SHARED_MEMORY_BYTES, SMALL_FOLDER_BYTES = 1 << 30, 64 << 20
# This port is on the sandbox's own loopback, and below those that the kernel hands out.
FIRST_PROXY_PORT = 31280
FIRST_UNPRIVILEGED_PORT = 1024
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

_NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_DEVICES = (
    *("--proc", "/proc", "--dev", "/dev"),
    *("--size", str(SHARED_MEMORY_BYTES), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
)
_SMALL_FOLDER = ("--size", str(SMALL_FOLDER_BYTES), "--tmpfs")
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_APPARMOR_REMEDY = """AppArmor keeps bwrap from making namespaces. Give it Ubuntu's own profile:
    sudo apt-get install apparmor-profiles
    sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""


@cache
def require() -> None:
    if missing := [tool for tool in ("bwrap", "socat") if not shutil.which(tool)]:
        raise NoSandbox(
            f"{' and '.join(missing)} cannot be found. Install the packages bubblewrap and "
            "socat (on Debian or Ubuntu: sudo apt-get install bubblewrap socat)."
        )
    probe = ["bwrap", "--ro-bind", "/", "/", *_NAMESPACES, *_DEVICES, "--unshare-net", "true"]
    tried = subprocess.run(probe, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise NoSandbox(f"{tried.stderr.strip()}\n{_remedy()}")


@contextmanager
def entrance(
    confinement: Confinement, permit: Permit | None
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yields the command prefix that enters the sandbox, and the proxy's port inside it."""
    if not permit or permit.is_empty:
        yield (*_bwrap(confinement, own_network=bool(permit)), "--"), 0
        return
    from graphlemon_dagster.sandbox.network.proxy import serving  # most commands need none

    port = next(port for port in count(FIRST_PROXY_PORT) if port not in permit.local_ports)
    # Each command gets its own proxy socket, so that a call's shell cannot use set-up's.
    door = confinement.short / f"proxy-{secrets.token_hex(4)}"
    (listener := socket.socket(socket.AF_UNIX)).bind(str(door))
    listener.listen(128)
    with serving(permit, listener):
        relays = ("/bin/sh", "-c", _relays(door, port, permit), "relays")
        yield (*_bwrap(confinement, own_network=True, door=door), "--", *relays), port


def _remedy() -> str:
    with suppress(OSError):
        if APPARMOR_SWITCH.read_text().strip() == "1":
            return _APPARMOR_REMEDY
    return "It needs bubblewrap 0.7 or later, and unprivileged user namespaces. Allow those."


def _bwrap(confinement: Confinement, own_network: bool, door: Path | None = None) -> list[str]:
    mounts, read_only = _mounts(confinement)
    if door:
        mounts[door] = ["--ro-bind", str(door)]
    ordered = sorted(mounts.items(), key=lambda mount: mount[0].parts)
    return [
        _tool("bwrap"),
        *_NAMESPACES,
        *(["--unshare-net"] if own_network else []),
        "--die-with-parent",
        *(word for path, how in ordered if path == path.parent for word in (*how, str(path))),
        *_DEVICES,
        *(word for path, how in ordered if path != path.parent for word in (*how, str(path))),
        *(word for path in read_only for word in ("--remount-ro", str(path))),
    ]


def _mounts(confinement: Confinement) -> tuple[dict[Path, list[str]], list[Path]]:
    """The mount options for each path, and the empty folders that are to be made read-only."""
    view, nothing = confinement.view, _written(confinement.control / "nothing", "")
    mounts = {Path("/run"): [*_SMALL_FOLDER]}
    mounts |= {folder: ["--bind", str(confinement.shared_temp)] for folder in _TEMPORARY}
    mounts[Path("/etc/passwd").resolve()] = ["--ro-bind", str(_accounts(confinement))]
    # Confined code could swap a folder of its /tmp for a link, and so steer bwrap as it makes the
    # next command's mount points. It cannot move a folder that is a mount point itself.
    holders = {
        p for path in (*view.rules, *view.links) for p in path.parents if p.parent in _TEMPORARY
    }
    empty = [p for p in holders if view.access(p) == "hidden"]
    for path, access in view.rules.items():
        if access != "hidden":
            mounts[path] = ["--bind-try" if access == "write" else "--ro-bind-try", str(path)]
        elif path.is_dir():
            empty.append(path)
        elif path.exists():
            mounts[path] = ["--ro-bind", str(nothing)]
    mounts |= {path: [*_SMALL_FOLDER] for path in empty}
    mounts |= {
        path: ["--symlink", str(to)] for path, to in view.links.items() if path not in mounts
    }
    return mounts, [*empty, Path("/")]


def _accounts(confinement: Confinement) -> Path:
    """Writes the sandbox's /etc/passwd.

    Java reads the home folder from it, and Postgres needs an entry.
    """
    if (file := confinement.control / "passwd").exists():
        return file
    uid, name = os.getuid(), "user"
    with suppress(KeyError):
        name = pwd.getpwuid(uid).pw_name
    listed = Path("/etc/passwd").read_text(errors="replace").splitlines()
    others = [line for line in listed if line.split(":")[2:3] != [str(uid)]]
    own = f"{name}:x:{uid}:{os.getgid()}::{confinement.home}:/bin/sh"
    return _written(file, "\n".join([own, *others, ""]))


def _written(file: Path, text: str) -> Path:
    if not file.exists():
        file.write_text(text, encoding="utf-8")
    return file


def _relays(door: Path, proxy_port: int, permit: Permit) -> str:
    """A script that joins the sandbox's loopback to the proxy, and then runs its arguments."""
    targets = {proxy_port: f"UNIX-CONNECT:{door}"}
    # A port below 1024 cannot be listened on. The proxy still serves it, by this machine's host
    # name.
    for port in (port for port in permit.local_ports if port >= FIRST_UNPRIVILEGED_PORT):
        targets[port] = f"PROXY:127.0.0.1:127.0.0.1:{port},proxyport={proxy_port}"
    socat = shlex.quote(_tool("socat"))
    listen = "TCP-LISTEN:{},bind=127.0.0.1,fork,reuseaddr,backlog=128,nodelay"
    starts = [
        f"({socat} -b 131072 -t 30 {listen.format(port)} {target} >/dev/null 2>&1 &)"
        for port, target in targets.items()
    ]
    grep, sleep = (shlex.quote(_tool(name)) for name in ("grep", "sleep"))
    listening = f'[ "$({grep} -c " 0A " /proc/net/tcp)" -ge {len(targets)} ]'
    give_up = "[ $((n += 1)) -lt 2000 ] || { echo socat did not start in the sandbox.; exit 126; }"
    wait = f"n=0; until {listening}; do {give_up}; {sleep} 0.005; done"
    return "\n".join([*starts, wait, 'exec "$@"'])


def _tool(name: str) -> str:
    """A tool's full path, so that the worktree's folders, which lead PATH, cannot replace it."""
    return shutil.which(name) or name
