"""Skills as they are installed: the packaged ones, under the user's own."""

from pathlib import Path

import frontmatter
import yaml
from pydantic import Field

from graphlemon_dagster.agent.roles import MOST_FILE_BYTES, layered_folders, top_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.values import Written
from graphlemon_dagster.store.files import read_text, validated
from graphlemon_dagster.store.home import Home


class Frontmatter(Written):
    """That of the Agent Skills format."""

    name: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)
    description: str = Field(min_length=1, max_length=1024)
    license: object = None
    compatibility: object = None
    metadata: object = None
    allowed_tools: object = Field(default=None, alias="allowed-tools")


def load_skills(home: Home) -> dict[str, str]:
    """The text of each Skill, by name."""
    return {name: _skill(name, found) for name, found in layered_folders(home, "skills").items()}


def check_skill(name: str, text: str, origin: object) -> None:
    try:
        metadata, body = frontmatter.parse(text)
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{origin}: its frontmatter is not valid YAML: {error}") from None
    if validated(Frontmatter, metadata, origin).name != name:
        raise BadInput(f"{origin}: name must be {name!r}, the name of its folder.")
    if not body.strip():
        raise BadInput(f"{origin} has no text below its frontmatter.")


def _skill(name: str, folders: list[Path]) -> str:
    if not (path := top_file(folders, "SKILL.md")):
        raise BadInput(f"The Skill in {folders[-1]} needs a SKILL.md.")
    text = read_text(path, MOST_FILE_BYTES).lstrip()
    check_skill(name, text, path)
    return text
