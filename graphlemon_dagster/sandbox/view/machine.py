"""The part of the view that all workspaces share: the system, the toolchains, and what is lent."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.sandbox.environment import CERTIFICATES, inherited, users_search_path
from graphlemon_dagster.sandbox.view.credentials import credential_files
from graphlemon_dagster.sandbox.view.paths import users_home
from graphlemon_dagster.sandbox.view.system import kept_from_sight, system_folders
from graphlemon_dagster.sandbox.view.toolchains import MANAGERS, Toolchains
from graphlemon_dagster.sandbox.view.view import Access, View

_VERSION_PINS = (".tool-versions", ".*-version", ".nvmrc")


@dataclass(frozen=True)
class Machine:
    view: View
    # The real path of each visible installation, under each name that leads to it.
    installed: Mapping[Path, Path]
    lent: tuple[Path, ...]


def machine(settings: Sandbox, private: tuple[Path, ...]) -> Machine:
    """Builds the shared view. `private` folders stay hidden, unless a part of one is lent."""
    search_path = users_search_path(private)
    view, installed = _installed(search_path, private, _state(search_path))
    readable, writable = (
        [Path(name).expanduser() for name in names]
        for names in (settings.allow_read, settings.allow_write)
    )
    # Outer folders come first, so that lending a folder does not reveal a private one inside it.
    rules: dict[Path, Access] = {
        **dict.fromkeys(private if readable or writable else (), "hidden"),
        **dict.fromkeys(readable, "read"),
        **dict.fromkeys(writable, "write"),
    }
    for path in sorted(rules, key=lambda path: len(path.resolve().parts)):
        view = view.with_rule(rules[path], [path])
    return Machine(
        view.with_rule("read", _certificates()),
        installed,
        tuple(filter(os.path.exists, (*readable, *writable))),
    )


def _state(search_path: Sequence[Path]) -> object:
    """A cache key that changes when a tool is installed or removed, or a manager is moved."""
    stamps = [folder.stat().st_mtime_ns for folder in search_path if os.access(folder, os.F_OK)]
    return (users_home(), *stamps, *inherited(*MANAGERS).items())


@lru_cache(maxsize=8)
def _installed(
    search_path: tuple[Path, ...], private: tuple[Path, ...], _state: object
) -> tuple[View, dict[Path, Path]]:
    home, system = users_home(), system_folders()
    tools = Toolchains(search_path, system)
    pins = [file for pattern in _VERSION_PINS for file in home.glob(pattern) if file.is_file()]
    view = (
        View()
        .with_rule("read", system)
        .with_rule("hidden", [*kept_from_sight(), *([home] if home != home.parent else [])])
        .with_rule("read", [*tools.shown, *pins])
        .with_rule("hidden", [*credential_files(tools.folders), *private])
        .simplified()
    )
    return view, _by_every_name(view)


def _by_every_name(view: View) -> dict[Path, Path]:
    shown = [path for path, access in view.rules.items() if access == "read"]
    names = {path: path for path in shown}
    for link in view.links:
        if view.access(real := link.resolve()) == "read":
            names[link] = real
        else:
            names |= {link / p.relative_to(real): p for p in shown if p.is_relative_to(real)}
    return names


def _certificates() -> list[Path]:
    values = inherited(*CERTIFICATES).values()
    return [Path(name) for value in values for name in value.split(os.pathsep) if name[:1] == "/"]
