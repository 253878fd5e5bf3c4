"""`skills export`: writes the repaired Skills into the repository, for a team to share."""

from pathlib import Path

from graphlemon_dagster.agent.library import Library, repaired_text
from graphlemon_dagster.agent.roles import MOST_FILE_BYTES, top_file
from graphlemon_dagster.agent.skills import IN_A_REPOSITORY, SKILL_FILE, usable
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.skill_edits import with_included_repairs
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.vcs.checkout import Checkout


def export_skills(library: Library, checkout: Checkout, names: list[str]) -> list[Path]:
    """Writes the Skills, and returns the files that changed.

    Edits that an existing file has are kept.
    """
    adopted, texts = library.adopted(), {}
    for name in names:
        if not (repairs := [repair for repair in adopted if repair.skill == name]):
            continue
        file = _file(checkout, library.skills.folders.get(name, f"{IN_A_REPOSITORY}/{name}"))
        before = usable(read_text(file, MOST_FILE_BYTES), file) if file.exists() else None
        skill = repaired_text(before or library.skills.text(name), repairs)
        text = with_included_repairs(skill.text, [repair.id for repair in skill.applied])
        if skill.applied and text != before:
            texts[file] = text
    for file, text in texts.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        has_crlf = file.exists() and b"\r\n" in file.read_bytes()
        file.write_text(text, encoding="utf-8", newline="\r\n" if has_crlf else "\n")
    return [*texts]


def _file(checkout: Checkout, place: str) -> Path:
    folder = checkout.root / place
    file = (folder.is_dir() and top_file([folder], SKILL_FILE)) or folder / SKILL_FILE
    if not file.resolve().is_relative_to(checkout.root):
        raise BadInput(f"{file} is a link that leads out of the repository.")
    return file
