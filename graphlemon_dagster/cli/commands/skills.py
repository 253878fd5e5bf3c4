"""Commands for a project's Skill library."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import emit, say, table
from graphlemon_dagster.core.errors import BadInput

if TYPE_CHECKING:
    from graphlemon_dagster.agent.library import Library, SkillText

app = Typer(help="See, share and undo the repairs of a project's Skills.", no_args_is_help=True)

OneSkill = Annotated[str | None, Argument(metavar="SKILL", help="Only this Skill.")]


@app.command("list")
def list_skills(repo: opt.Repo = Path(), as_json: opt.AsJson = False) -> None:
    """List the Skills, and how many repairs each has."""
    library = _library(repo)
    for name, cause in library.skills.broken.items():
        say(f"The Skill {name} cannot be used. {cause}")
    found = [
        {"skill": name, "repairs": len(skill.applied), "set_aside": len(skill.set_aside)}
        for name, skill in _skills(library, None).items()
    ]
    emit(
        as_json, found, table(("SKILL", "REPAIRS", "SET ASIDE"), [[*row.values()] for row in found])
    )


@app.command()
def log(skill: OneSkill = None, repo: opt.Repo = Path(), as_json: opt.AsJson = False) -> None:
    """List the adopted repairs, oldest first."""
    found = [
        {**repair.model_dump(), "state": state}
        for text in _skills(_library(repo), skill).values()
        for state, repairs in (("in use", text.applied), ("set aside", text.set_aside))
        for repair in repairs
    ]
    columns = ("id", "skill", "state", "task", "summary")
    rows = [[repair[column] for column in columns] for repair in found]
    emit(as_json, found, table([*map(str.upper, columns)], rows) if rows else "No repairs.")


@app.command()
def diff(skill: OneSkill = None, repo: opt.Repo = Path(), as_json: opt.AsJson = False) -> None:
    """Show what the repairs change in the installed Skills."""
    from graphlemon_dagster.core.skill_edits import skill_diff

    library = _library(repo)
    diffs = {
        name: skill_diff(name, library.skills.texts[name], text.text)
        for name, text in _skills(library, skill).items()
        if text.applied
    }
    emit(as_json, diffs, "\n".join(diffs.values()) or "No repairs.")


@app.command()
def rollback(
    skill: Annotated[
        str, Argument(metavar="SKILL", help="A Skill, for its newest repair; or a repair's id.")
    ],
    repo: opt.Repo = Path(),
    as_json: opt.AsJson = False,
) -> None:
    """Undo one repair."""
    from graphlemon_dagster.core.skill_edits import included_repairs

    library = _library(repo)
    matching = [
        repair for repair in library.adopted() if skill.lower() in (repair.skill, repair.id)
    ]
    if not matching:
        raise BadInput(f"{skill!r} names no repair. `graphlemon skills log` shows them all.")
    library.roll_back(repair := matching[-1])
    if repair.id in included_repairs(library.skills.texts.get(repair.skill, "")):
        say("It was exported, so take it out of the repository's SKILL.md too.")
    emit(
        as_json, repair.model_dump(), f"Rolled back {repair.id} of {repair.skill}: {repair.summary}"
    )


@app.command()
def export(skill: OneSkill = None, repo: opt.Repo = Path(), as_json: opt.AsJson = False) -> None:
    """Write the repaired Skills to the repository's .claude/skills."""
    from graphlemon_dagster.operations.packages import checkout_at
    from graphlemon_dagster.operations.skill_export import export_skills

    library = _library(repo)
    files = [*map(str, export_skills(library, checkout_at(repo), [*_skills(library, skill)]))]
    lines = [*(f"Wrote {file}" for file in files), "Commit them, and every task will use them."]
    emit(as_json, {"files": files}, "\n".join(lines) if files else "No repair is left to export.")


def _library(repo: Path) -> "Library":
    from graphlemon_dagster.agent.registry import RoleRegistry
    from graphlemon_dagster.operations.packages import checkout_at
    from graphlemon_dagster.store.home import Home

    return RoleRegistry(Home.current()).library_at(checkout_at(repo), "HEAD")


def _skills(library: "Library", only: str | None) -> dict[str, "SkillText"]:
    adopted = library.adopted()
    return {
        name: library.skill(name, adopted)
        for name in ([only.lower()] if only else library.skills.texts)
    }
