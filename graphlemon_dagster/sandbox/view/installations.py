"""Tells how much of the folder around a program is its installation, and not the user's files."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from graphlemon_dagster.sandbox.view.scripts import is_native, is_program

OF_PROGRAMS = ("bin", "sbin", "shims", "condabin")

# A folder that holds a `bin` may hold anything else too. These are what its programs need.
_USUAL_PARTS = ("bin", "lib", "lib32", "lib64", "libexec", "include", "share")
# Each key is an entry that identifies a kind of installation. Its value is that kind's parts.
_PARTS_BY_MARK = {
    "pyvenv.cfg": ("pyvenv.cfg", *_USUAL_PARTS),
    "conda-meta": ("conda-meta", "condabin", "envs", "sbin", "ssl", "etc", "*-conda*"),
    "shims": ("shims", "versions", "installs", "plugins", "version", "*.d", *_USUAL_PARTS),
    "jmods": ("release", "conf", "jmods"),
    "go.env": ("go.env", "VERSION", "pkg", "src"),
    "bin/mvn": ("boot", "conf"),
    "pnpm": ("global", ".tools", "nodejs"),
    "specifications": ("specifications", "gems", "extensions"),
    "dotnet": ("sdk", "sdk-manifests", "shared", "host", "packs", "templates"),
}
_VERSIONED = re.compile(r"(^|[-_@])(v|go|jdk)?\d+(\.\d+|$)")


def prefix_of(folder: Path) -> Path:
    """The top of the installation that the programs in this folder belong to."""
    packages = [above for above in (folder, *folder.parents) if _holds_packages(above)]
    if packages:
        return packages[-1]
    return folder.parent if folder.name in OF_PROGRAMS else folder


def parts_of(prefix: Path, has_bin: bool) -> Iterator[Path]:
    # A working copy is the user's own code, and no installation.
    is_working_copy = _has(prefix, ".git")
    if _holds_packages(prefix) or (not is_working_copy and _is_a_release(prefix)):
        yield prefix
        return
    marked = [
        part for mark, parts in _PARTS_BY_MARK.items() if _has(prefix, mark) for part in parts
    ]
    usual = _USUAL_PARTS if has_bin and not is_working_copy else ("libexec",)
    for name in dict.fromkeys((*usual, *marked)):
        yield from prefix.glob(name)


def _is_a_release(prefix: Path) -> bool:
    """Whether an installer unpacked the whole folder.

    It must be in /opt, or have a version in its name and be hidden or hold native programs.
    """
    if prefix.is_relative_to("/opt"):
        return True
    if not _VERSIONED.search(prefix.name):
        return False
    files = (file for place in ("bin/*", "*") for file in islice(prefix.glob(place), 100))
    is_out_of_sight = any(part.startswith(".") for part in prefix.parts)
    return is_out_of_sight or any(is_program(file) and is_native(file) for file in files)


def _holds_packages(folder: Path) -> bool:
    is_composers = folder.name == "vendor" and _has(folder, "autoload.php")
    return is_composers or folder.name == "node_modules"


def _has(folder: Path, name: str) -> bool:
    return os.access(folder / name, os.F_OK)
