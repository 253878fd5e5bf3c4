"""Runs one git process, which ends with its step, and with graphlemon even after `kill -9`."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from graphlemon_dagster.core.errors import BadInput

TIMEOUT_SECONDS = 1800
# Cancellation is checked only after this long, since a stopped step still needs git to save its
# work.
PATIENCE_SECONDS = 5
POLL_SECONDS, ENDING_SECONDS = 0.25, 5

# The first argument is a pipe. When it closes, git gets a moment to finish and one to remove its
# locks, and is then killed with any filter or ssh that it started. The sandbox's supervisor would
# do, but it takes several times as long to start as most git commands take in all.
_WATCHED = """
(trap '' TERM; read _ <"$0"; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 &
"$@"; status=$?
{ kill -KILL $!; wait $!; } 2>/dev/null
exit $status
"""


def run_git(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes,
    check_cancelled: Callable[[], None],
    *,
    may_hang: bool,
) -> tuple[int, bytes, bytes]:
    """Returns the exit code, output and errors. Raises TimeoutError, or what the check raises.

    Only a command that `may_hang` gets a watcher, which doubles the time that git takes to start.
    """
    theirs, ours = os.pipe()
    watcher = ["/bin/sh", "-c", _WATCHED, f"/dev/fd/{theirs}"] if may_hang else []
    with os.fdopen(theirs, "rb"), os.fdopen(ours, "wb") as lifeline, _as_a_file(stdin) as given:
        git = gitpython().Git(cwd)
        process = git.execute(
            [*watcher, *command],
            as_process=True,
            istream=given,
            env=env,
            pass_fds=[theirs],
            # A new session keeps Ctrl-C from git, which would leave lock files behind.
            start_new_session=True,
        )
        try:
            output, errors = _wait(process, check_cancelled)
        except BaseException:
            end = lifeline.close if may_hang else process.terminate
            end()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=ENDING_SECONDS)
            raise
    return process.returncode, output, errors


def gitpython() -> Any:
    try:
        import git
    except ImportError:  # how GitPython says that it found no git
        raise BadInput("git is not on PATH. Install git 2.38 or later.") from None
    return git


@contextmanager
def _as_a_file(content: bytes) -> Iterator[IO[bytes] | None]:
    """Offers input as a file. Through a pipe, what git had not read by a timeout would be lost."""
    if not content:
        yield None
        return
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file


def _wait(process: Any, check_cancelled: Callable[[], None]) -> Any:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with suppress(subprocess.TimeoutExpired):
        return process.communicate(timeout=PATIENCE_SECONDS)
    while time.monotonic() < deadline:
        check_cancelled()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL_SECONDS)
    raise TimeoutError
