"""The Skills that a project can use: the packaged ones, the user's own, and the repository's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from graphlemon_dagster.agent.roles import MOST_FILE_BYTES, layered_folders, top_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.skill_edits import body_of
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import names_in, text_at

SKILL_FILE = "SKILL.md"
IN_A_REPOSITORY = ".claude/skills"

# Frontmatter is not parsed: only the text is used, and Claude Code accepts much that is not YAML.
_NAMED = re.compile(r"""^(name: *["']?\w|description: *[^\[{\s])""", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Skills:
    # By name: the text of each that can be used, and what is wrong with each that cannot.
    texts: Mapping[str, str] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    # For each Skill that comes from the repository, the folder that holds its other files.
    folders: Mapping[str, str] = field(default_factory=dict)

    def under(self, top: "Skills") -> "Skills":
        texts = {name: text for name, text in self.texts.items() if name not in top.broken}
        broken = {name: cause for name, cause in self.broken.items() if name not in top.texts}
        return Skills({**texts, **top.texts}, {**broken, **top.broken}, top.folders)

    def text(self, name: str) -> str:
        if name in self.broken:
            raise BadInput(f"The Skill {name} cannot be used. {self.broken[name]}")
        if name not in self.texts:
            raise BadInput(f"There is no Skill {name!r}. `graphlemon skills list` shows them all.")
        return self.texts[name]


def installed_skills(home: Home) -> Skills:
    found = layered_folders(home, "skills")
    return _read_all({name: partial(_from_disk, folders) for name, folders in found.items()})


@lru_cache(maxsize=16)
def repository_skills(clone: Clone, commit: str) -> Skills:
    """The Skills in the commit's `.claude/skills` folders.

    Those nearer the package override the root's.
    """
    package = PurePosixPath(clone.checkout.package)
    places = (str(folder / IN_A_REPOSITORY) for folder in reversed((package, *package.parents)))
    entries = (
        (name, f"{place}/{name}") for place in places for name in names_in(clone, commit, place)
    )
    files = {name.lower(): (path, names_in(clone, commit, path)) for name, path in entries}
    folders = {name: found for name, found in files.items() if found[1]}
    read = _read_all({n: partial(_from_commit, clone, commit, *at) for n, at in folders.items()})
    return Skills(read.texts, read.broken, {name: path for name, (path, _) in folders.items()})


def usable(text: str, origin: object) -> str:
    """Returns the text if it is a valid Skill, and raises BadInput if not."""
    body = body_of(text := text.lstrip())
    if not _NAMED.search(text.removesuffix(body)):
        raise BadInput(f"{origin} must begin with frontmatter that has a name or a description.")
    if not body.strip():
        raise BadInput(f"{origin} has no text below its frontmatter.")
    return text


def _read_all(readers: Mapping[str, Callable[[], str]]) -> Skills:
    texts, broken = {}, {}
    for name, read in readers.items():
        try:
            texts[name] = read()
        except BadInput as error:
            broken[name] = str(error)
    return Skills(texts, broken)


def _from_disk(folders: list[Path]) -> str:
    if not (path := top_file(folders, SKILL_FILE)):
        raise BadInput(f"{folders[-1]} has no {SKILL_FILE}.")
    return usable(read_text(path, MOST_FILE_BYTES), path)


def _from_commit(clone: Clone, commit: str, folder: str, files: list[str]) -> str:
    name = next((name for name in files if name.lower() == SKILL_FILE.lower()), SKILL_FILE)
    if (text := text_at(clone, commit, path := f"{folder}/{name}")) is None:
        raise BadInput(f"{folder} has no {SKILL_FILE} in the base commit.")
    if len(text.encode()) > MOST_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MOST_FILE_BYTES:,} bytes.")
    return usable(text, path)
