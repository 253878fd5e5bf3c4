"""Runs a command, and ends it with all that it started once graphlemon lets go, or dies.

    supervisor.py LIFELINE COMMAND...

LIFELINE is a named pipe that graphlemon holds open, so the kernel tells us even of `kill -9`.
This file runs alone, under `python -I -S`, once for each call: it imports next to nothing.
"""

# `signal` only wraps this module in enums, whose import would take a quarter of our time.
import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys

GRACE_SECONDS = 2
PR_SET_CHILD_SUBREAPER = 36


def main(lifeline_path: str, *command: str) -> int:
    os.setsid()  # a signal to graphlemon's process group must not reach us
    _adopt_orphans()
    lifeline = os.open(lifeline_path, os.O_RDONLY | os.O_NONBLOCK)
    if _is_cut(lifeline):
        return 1
    signalled, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    child = os.posix_spawnp(
        command[0], command, _environment(), setpgroup=0, setsigdef=ignored_by_python
    )
    status = _wait(child, lifeline, signalled)
    _kill(-child)
    _kill_descendants()
    code = os.waitstatus_to_exitcode(status) if status is not None else -signal.SIGKILL
    return code if code >= 0 else 128 - code


def _adopt_orphans() -> None:
    """On Linux, even a process that starts a session of its own stays our descendant."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _is_cut(lifeline: int) -> bool:
    try:
        return os.read(lifeline, 1) == b""
    except BlockingIOError:
        return False


def _environment() -> dict[str, str]:
    """The command's variables. The SDK cannot remove any, so a call lists those to keep."""
    if "GRAPHLEMON_KEEP" not in os.environ:
        return dict(os.environ)
    keep = os.environ["GRAPHLEMON_KEEP"].split()
    return {name: os.environ[name] for name in keep if name in os.environ}


def _wait(child: int, lifeline: int, signalled: int) -> int | None:
    """The child's status, or None if it was asked to end and did not."""
    watched, patience = [lifeline, signalled], None
    while ready := select.select(watched, [], [], patience)[0]:
        numbers = set(os.read(signalled, 512)) if signalled in ready else set()
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1]
        if patience is None and (lifeline in ready or numbers - {signal.SIGCHLD}):
            _kill(-child, signal.SIGTERM)
            watched, patience = [signalled], GRACE_SECONDS
    return None


def _kill(pid: int, number: int = signal.SIGKILL) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        pass


def _kill_descendants() -> None:
    """Kills every descendant. A child that dies hands its own children to us, so this repeats."""
    while children := _children():
        for pid in children:
            _kill(pid)
        for pid in children:
            os.waitpid(pid, 0)


def _children() -> list[int]:
    try:
        os.waitpid(-1, os.WNOHANG)
        processes = [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
    except (ChildProcessError, FileNotFoundError):  # no children, or no /proc
        return []
    return [pid for pid in processes if _parent_of(pid) == os.getpid()]


def _parent_of(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
