"""Puts commands into the sandbox: bubblewrap on Linux, and Seatbelt on macOS."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.sandbox import bubblewrap, seatbelt
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.sandbox.environment import PROXIES_IN_ANY_CASE, exports, inherited
from graphlemon_dagster.sandbox.network.permit import Permit
from graphlemon_dagster.sandbox.network.variables import with_proxy

_PLATFORM = seatbelt if sys.platform == "darwin" else bubblewrap


@dataclass(frozen=True)
class Jail:
    # A command runs in the jail when it follows these words, with these variables and no others.
    prefix: tuple[str, ...]
    variables: Mapping[str, str]


@contextmanager
def opened(confinement: Confinement, permit: Permit | None) -> Iterator[Jail]:
    """Opens the sandbox for one command or call. With no permit, it has the host's own network."""
    variables = confinement.variables
    if not confinement.enabled:
        has_network = not permit or permit.hosts is not None
        yield Jail((), (inherited(*PROXIES_IN_ANY_CASE) if has_network else {}) | variables)
    elif not permit:
        with _PLATFORM.entrance(confinement, None) as (prefix, _):
            yield Jail(prefix, inherited(*PROXIES_IN_ANY_CASE) | variables)
    else:
        with _PLATFORM.entrance(confinement, permit) as (prefix, port):
            yield Jail(prefix, variables if permit.hosts is None else with_proxy(variables, port))


def entry_script(confinement: Confinement, jail: Jail) -> Path:
    """Writes a script that runs its one argument with bash, in the jail."""
    bash = shutil.which("bash") or "/bin/bash"
    text = f'{exports(jail.variables)}exec {shlex.join([*jail.prefix, bash])} --norc -c "$1"\n'
    (script := confinement.control / "jail.sh").write_bytes(os.fsencode(text))
    return script


def require_sandbox() -> None:
    """Raises NoSandbox, with the remedy, unless a confined command can really start."""
    _PLATFORM.require()
