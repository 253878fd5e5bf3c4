"""Roles: the prompt, tools and model that a call runs with, and a catalogue of nodes."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, RootModel

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.manifest import Keyword
from graphlemon_dagster.core.values import Written
from graphlemon_dagster.store.files import read_text, validated
from graphlemon_dagster.store.home import Home

ToolName = Literal["Read", "Glob", "Grep", "Bash", "Edit", "Write"]
Tool = Annotated[ToolName, BeforeValidator(lambda name: str(name).capitalize())]

TOOLS: tuple[str, ...] = get_args(ToolName)
EDIT_TOOLS = ("Edit", "Write")
MOST_FILE_BYTES = 200_000


class RoleFile(Written):
    description: str = ""
    skills: tuple[Keyword, ...] = ()
    default_skill: Keyword
    tools: tuple[Tool, ...]
    disallowed_tools: tuple[Tool, ...] = ()
    model: str = "sonnet"


class CatalogueEntry(Written):
    name: str
    when: str
    node: dict[str, Any]


@dataclass(frozen=True)
class Role:
    name: str
    file: RoleFile
    prompt: str
    catalogue: tuple[CatalogueEntry, ...]

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(tool for tool in self.file.tools if tool not in self.file.disallowed_tools)


def layered_folders(home: Home, kind: Literal["roles", "skills"]) -> dict[str, list[Path]]:
    """For each name, the packaged folder and then the user's own, where they exist."""
    found: dict[str, list[Path]] = {}
    for root in (Path(str(files("graphlemon_dagster"))) / kind, home.path / kind):
        for folder in sorted(root.glob("[!.]*/")):
            found.setdefault(folder.name.lower(), []).append(folder)
    return found


def top_file(folders: list[Path], name: str) -> Path | None:
    """The user's file of that name, in any letter case, else the packaged one."""
    listed = (file for folder in reversed(folders) for file in sorted(folder.iterdir()))
    return next((file for file in listed if file.name.lower() == name.lower()), None)


def load_roles(home: Home) -> dict[str, Role]:
    return {name: _role(name, folders) for name, folders in layered_folders(home, "roles").items()}


def _role(name: str, folders: list[Path]) -> Role:
    settings, prompt = top_file(folders, "role.json"), top_file(folders, "prompt.md")
    if not settings or not prompt:
        raise BadInput(f"The role in {folders[-1]} needs a role.json and a prompt.md.")
    catalogue: tuple[CatalogueEntry, ...] = ()
    if path := top_file(folders, "catalogue.json"):
        catalogue = validated(RootModel[tuple[CatalogueEntry, ...]], _json(path), path).root
    file = validated(RoleFile, _json(settings), settings)
    return Role(name, file, read_text(prompt, MOST_FILE_BYTES).strip(), catalogue)


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, MOST_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
