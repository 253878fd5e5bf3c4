"""Runs one command of the project's, confined, supervised and with a deadline."""

import os
import re
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.wording import without_escapes
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.jail import opened
from graphlemon_dagster.sandbox.lifeline import Lifeline
from graphlemon_dagster.sandbox.network.permit import Permit

# Of a long output, the start shows what ran and the end shows how it went.
KEPT_START, KEPT_END = 8_000, 24_000
POLL_SECONDS = 0.25


class _Excerpt:
    """The start and the end of a stream, in bounded memory."""

    def __init__(self) -> None:
        self._kept, self._dropped = bytearray(), 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - KEPT_START - KEPT_END) > 0:
            del self._kept[KEPT_START : KEPT_START + excess]
            self._dropped += excess

    def text(self) -> str:
        whole = self._kept
        if self._dropped:
            # A word that the gap cuts is removed whole, since half of a secret could not be masked.
            start = re.sub(rb"\S{1,200}\Z", b"", whole[:KEPT_START])
            end = re.sub(rb"\A\S{1,200}", b"", whole[KEPT_START:])
            whole = bytearray(
                start + f"\n[{self._dropped:,} bytes of output left out]\n".encode() + end
            )
        return without_escapes(whole.decode(errors="replace"))


def run_confined(
    confinement: Confinement,
    permit: Permit | None,
    command: Sequence[str],
    *,
    seconds: float,
    check_cancelled: Callable[[], None],
    env: Mapping[str, str] | None = None,
) -> Result:
    """`check_cancelled` is called a few times a second, and ends the command by raising."""
    began = time.monotonic()
    with opened(confinement, permit) as jail, Lifeline(confinement.control) as lifeline:
        # The code under test may have removed the package's folder, or made a link of it.
        in_its_folder = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(confinement.start))
        process = subprocess.Popen(
            lifeline.supervised(*jail.prefix, *in_its_folder, *command),
            cwd=confinement.worktree,
            env={**jail.variables, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        with process:
            try:
                output, in_time = _follow(process, began + seconds, check_cancelled)
            finally:
                lifeline.cut()
    exit_code = process.returncode if in_time else None
    return Result(exit_code=exit_code, output=output, seconds=time.monotonic() - began)


def _follow(
    process: subprocess.Popen[bytes], deadline: float, check_cancelled: Callable[[], None]
) -> tuple[str, bool]:
    assert process.stdout
    excerpt, next_look = _Excerpt(), time.monotonic() + POLL_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (now := time.monotonic()) < deadline:
            if now >= next_look:
                check_cancelled()
                next_look = now + POLL_SECONDS
            if selector.select(POLL_SECONDS):
                if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                    return excerpt.text(), True
                excerpt.add(chunk)
            elif process.poll() is not None:
                return excerpt.text(), True
    return excerpt.text(), False
