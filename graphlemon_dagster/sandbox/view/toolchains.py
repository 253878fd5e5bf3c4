"""Finds the installations behind the tools on PATH, by following links, shebangs and shims."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from graphlemon_dagster.sandbox.view.installations import OF_PROGRAMS, parts_of, prefix_of
from graphlemon_dagster.sandbox.view.paths import hops, users_home
from graphlemon_dagster.sandbox.view.scripts import is_program, programs_run_by

# A version manager picks an installation only when a tool starts, so all of them are shown. Each
# key is the variable that can move a manager, and its value the usual place in HOME.
MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "ASDF_DIR": ".asdf",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "RUSTUP_HOME": ".rustup",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "JAVA_HOME": None,
    "GOROOT": None,
}
_BASE_PYTHON = re.compile(r"^home *= *(/.*)$", re.MULTILINE)
# Where a folder is not shown whole, each program takes a mount, which every command pays for.
MOST_LOOSE_PROGRAMS = 300


class Toolchains:
    def __init__(self, search_path: Sequence[Path], system: Sequence[Path]) -> None:
        """`system` holds the folders that are shown anyway."""
        self._system, self._home = tuple(f"{p.resolve()}/" for p in system), users_home()
        self._seen: set[Path] = set()
        self._prefixes: set[Path] = set()
        # The paths to show. Each is as a program would name it, and so may pass through links.
        self.shown: list[Path] = list(self._managers())
        for folder in dict.fromkeys(filter(os.path.isdir, search_path)):
            self._add_folder(folder)

    @property
    def folders(self) -> set[Path]:
        """The top folder of each installation, and of each part of one, outside the system's."""
        folders = {path.resolve() for path in self.shown if path.is_dir()} | self._prefixes
        return {folder for folder in folders if not self._is_systems(folder)}

    def _managers(self) -> Iterator[Path]:
        for variable, usual in MANAGERS.items():
            place = os.environ.get(variable) or (usual and self._home / usual)
            if place and Path(place).is_absolute() and not self._is_shared(Path(place).resolve()):
                yield Path(place)

    def _add_folder(self, folder: Path) -> None:
        real = folder.resolve()
        names = sorted(os.listdir(real)) if os.access(real, os.R_OK) else []  # noqa: PTH208
        if self._is_systems(real):
            self.shown.append(folder)
        elif any(name.lower().endswith(".exe") for name in names):
            # Under WSL, PATH holds Windows' folders, in which every file looks executable.
            return
        elif self._holds_only_tools(real, names):
            self.shown += [folder, *self._installation(real)]
        else:
            programs = filter(is_program, (folder / name for name in names))
            self._add_programs(islice(programs, MOST_LOOSE_PROGRAMS))
            return
        if real not in self._seen:
            self._seen.add(real)
            files = (real / name for name in names if self._may_lead_out(f"{real}/{name}"))
            self._add_programs(filter(is_program, files))

    def _holds_only_tools(self, folder: Path, names: Sequence[str]) -> bool:
        """Whether the folder can be shown whole.

        People keep notes and tokens in a `bin` of their own.
        """
        is_personal = self._is_shared(folder.parent) or os.access(folder.parent / ".git", os.F_OK)
        if folder.name not in OF_PROGRAMS:
            return False
        return not is_personal or all(is_program(folder / name) for name in names)

    def _may_lead_out(self, program: str) -> bool:
        """Whether a program may need files outside the system.

        Of the system's thousands, only links do.
        """
        if not self._is_systems(program) or "/local/" in program:
            return True
        return os.path.islink(program) and not self._is_systems(os.path.realpath(program))  # noqa: PTH114

    def _add_programs(self, programs: Iterable[Path]) -> None:
        for program in programs:
            if program in self._seen:
                continue
            self._seen.add(program)
            # A program in a folder that is shown already needs nothing more, unless it is a link.
            if program.parent not in self._seen or program.is_symlink():
                self.shown.append(program)
                self.shown += [p for file in hops(program) for p in self._installation(file.parent)]
            self._add_programs(programs_run_by(program, self._home))

    def _installation(self, folder: Path) -> list[Path]:
        """The paths that this folder's programs need, unless they were added before."""
        prefix = prefix_of(folder)
        if prefix in self._prefixes or self._is_systems(prefix) or self._is_shared(prefix):
            # `pip install --user` keeps its packages in ~/.local/lib.
            return [prefix / "lib"] if prefix == self._home / ".local" else []
        self._prefixes.add(prefix)
        self._add_base_python(prefix / "pyvenv.cfg")
        return [*parts_of(prefix, has_bin=folder != prefix)]

    def _add_base_python(self, settings: Path) -> None:
        with suppress(OSError):
            folders = _BASE_PYTHON.findall(settings.read_text(errors="replace"))
            self._add_programs(filter(is_program, (Path(folder, "python3") for folder in folders)))

    def _is_systems(self, path: Path | str) -> bool:
        return f"{path}/".startswith(self._system)

    def _is_shared(self, folder: Path) -> bool:
        """Whether the folder is a general one, such as ~/.local, and no program's installation."""
        general = ("", ".local", ".local/share", ".config", ".cache")
        shared = (Path("/opt"), Path("/var/tmp"), Path("/tmp"), *(self._home / n for n in general))
        return any(path.is_relative_to(folder) for path in shared)
