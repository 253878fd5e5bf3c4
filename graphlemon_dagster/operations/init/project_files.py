"""Reads the files that say how a project is built and checked."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.store.files import read_text

MOST_FILE_BYTES = 10_000_000


@dataclass(frozen=True)
class ProjectFiles:
    root: Path
    # How many folders it is below the repository's root.
    depth: int = 0

    def nearest(self, name: str) -> str | None:
        """The path of that file, here or in a folder above.

        A monorepo keeps lock files and wrappers above its packages.
        """
        places = (f"{'../' * up or './'}{name}" for up in range(self.depth + 1))
        return next(filter(self.has, places), None)

    def has(self, *names: str) -> bool:
        return any((self.root / name).exists() for name in names)

    def text(self, name: str) -> str:
        """The file's text, or "" if it does not exist.

        It is only searched, so undecodable bytes are replaced.
        """
        file = self.root / name
        return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self._parsed("pyproject.toml", tomllib.loads)

    @cached_property
    def package(self) -> dict[str, Any]:
        return self._parsed("package.json", json.loads)

    @cached_property
    def dependency_sets(self) -> dict[tuple[str, str], list[Any]]:
        """The requirements in each of pyproject.toml's dependency groups and extras."""
        kinds = {
            "group": self.pyproject.get("dependency-groups", {}),
            "extra": self.pyproject.get("project", {}).get("optional-dependencies", {}),
        }
        return {
            (kind, name): listed for kind, sets in kinds.items() for name, listed in sets.items()
        }

    def _parsed(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        if not self.has(name):
            return {}
        try:
            return dict(parse(read_text(self.root / name, MOST_FILE_BYTES)))
        except (ValueError, TypeError) as error:
            raise BadInput(f"{name} cannot be parsed: {error}.") from None
