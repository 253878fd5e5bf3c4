"""Furnishes the home folder that confined code gets in place of the user's.

It is writable, and links in it lead to the download caches and to what is shown of the real home.
"""

import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit

from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.sandbox.view.machine import Machine
from graphlemon_dagster.sandbox.view.paths import users_home

# The download caches, by their place in HOME. The user's own are not used, since they hold programs
# that the user later runs unconfined.
DOWNLOADS = {
    ".cache/pip": "pip",
    ".cache/uv": "uv",
    ".cache/pipenv": "pipenv",
    ".cache/pypoetry/artifacts": "poetry-artifacts",
    ".cache/pypoetry/cache": "poetry",
    ".cache/pre-commit": "pre-commit",
    ".cache/node/corepack": "corepack",
    ".cache/yarn": "yarn",
    ".yarn/berry/cache": "yarn-berry",
    ".npm/_cacache": "npm",
    ".local/share/pnpm/store": "pnpm",
    ".cargo/registry": "cargo-registry",
    ".cargo/git": "cargo-git",
    "go/pkg/mod": "go-modules",
    ".m2/repository": "maven",
    ".m2/wrapper": "maven-wrapper",
    # Gradle's other caches cannot be shared: its builds hand over locks through loopback.
    ".gradle/wrapper": "gradle-wrapper",
}
_GIT_SETTINGS = """\
[user]
name = graphlemon
email = graphlemon@localhost
[safe]
directory = *
"""
# The variables that can move a folder of HOME, each with that folder's usual place.
_MOVABLE = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
}
_MISE_SETTINGS = ".config/mise/config.toml"


def furnish(home: Path, downloads: Path, machine: Machine) -> None:
    lent, installed = _at_home({path: path for path in machine.lent}), _at_home(machine.installed)
    writable = [p for p, path in lent.items() if machine.view.access(path.resolve()) == "write"]
    # Inside a folder that is lent read-only, our own caches are used, since tools must write to
    # them.
    ours = (c for c in DOWNLOADS if Path(c) not in lent and {*Path(c).parents}.isdisjoint(writable))
    link_downloads(home, downloads, ours)
    # Inner places are linked first, so that the folders around them stay real folders, and not
    # links.
    for place in sorted({*installed, *lent}, key=lambda place: -len(place.parts)):
        if place not in lent and installed[place].is_dir():
            (home / place).mkdir(parents=True, exist_ok=True)  # set-up may install more into it
        _link(home, place, lent.get(place) or installed[place])
    _link(home, Path("Library/Caches"), home / ".cache")
    for name, text in _settings_files(home):
        if _is_free(home, Path(name)):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")


def link_downloads(home: Path, downloads: Path, caches: Iterable[str]) -> None:
    for cache in caches:
        (downloads / DOWNLOADS[cache]).mkdir(exist_ok=True)
        (home / cache).parent.mkdir(parents=True, exist_ok=True)
        (home / cache).symlink_to(downloads / DOWNLOADS[cache])


def without_lent_downloads(settings: Sandbox) -> Sandbox:
    caches = [Path.home() / cache for cache in DOWNLOADS]
    lent = {name: Path(name).expanduser() for name in settings.allow_write}
    others = (name for name in lent if not any(c.is_relative_to(lent[name]) for c in caches))
    return settings.model_copy(update={"allow_write": tuple(others)})


def _at_home(targets: Mapping[Path, Path]) -> dict[Path, Path]:
    """The targets that lie in the user's home, by their place relative to it."""
    moved = {Path(os.environ[v]): Path(to) for v, to in _MOVABLE.items() if os.environ.get(v)}
    roots = moved | {home: Path() for home in (Path.home(), users_home()) if home != home.parent}
    return {
        roots[root] / name.relative_to(root): target
        for name, target in targets.items()
        if (root := next(filter(name.is_relative_to, roots), None))
    }


def _link(home: Path, place: Path, target: Path) -> None:
    """Links a place to its target. If a folder is there, each missing entry is linked."""
    if _is_free(home, place):
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        (home / place).symlink_to(target)
    elif _is_a_real_folder(home / place) and os.access(target, os.R_OK) and target.is_dir():
        for entry in target.iterdir():
            _link(home, place / entry.name, entry)


def _is_free(home: Path, place: Path) -> bool:
    """Whether a file can be made there. Below a link, it would land in the user's own folders."""
    is_below_a_link = any((home / folder).is_symlink() for folder in place.parents)
    return not is_below_a_link and not os.path.lexists(home / place)


def _is_a_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _settings_files(home: Path) -> Iterator[tuple[str, str]]:
    yield ".gitconfig", _GIT_SETTINGS
    # Without this setting pnpm makes a store inside the worktree, so that it can use hard links.
    store = home / ".local/share/pnpm/store"
    yield ".config/pnpm/rc", f"store-dir={store}\npackage-import-method=clone-or-copy\n"
    with suppress(OSError, ValueError, KeyError):
        # Only mise's version pins are copied. The same file holds variables, which may be secret.
        settings = tomllib.loads((users_home() / _MISE_SETTINGS).read_text(encoding="utf-8-sig"))
        yield _MISE_SETTINGS, tomlkit.dumps({"tools": settings["tools"]})
