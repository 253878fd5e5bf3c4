"""A project's Skill library: a git repository of repairs, laid over the installed Skills.

It keeps edits rather than whole texts, so a repair survives an upgrade of the Skill beneath it.
`main` holds what was adopted, and `trials/<task>` what a task tried.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import RootModel

from graphlemon_dagster.agent.skills import Skills
from graphlemon_dagster.core.skill_edits import BadEdit, Edit, apply_edits, included_repairs
from graphlemon_dagster.core.values import Value
from graphlemon_dagster.vcs.git import Git

MAIN = "refs/heads/main"
RECORD = "repairs.json"


class Repair(Value):
    id: str
    skill: str
    task: str
    summary: str
    edits: tuple[Edit, ...]


_Record = RootModel[tuple[Repair, ...]]


@dataclass(frozen=True)
class SkillText:
    text: str
    applied: tuple[Repair, ...]
    # Repairs whose edits no longer fit the text beneath them.
    set_aside: tuple[Repair, ...]


def repaired_text(text: str, repairs: Iterable[Repair]) -> SkillText:
    included, applied, set_aside = included_repairs(text), [], []
    for repair in {repair.id: repair for repair in repairs}.values():
        try:
            text = text if repair.id in included else apply_edits(text, repair.edits)
            applied.append(repair)
        except BadEdit:
            set_aside.append(repair)
    return SkillText(text, tuple(applied), tuple(set_aside))


class Library:
    def __init__(self, path: Path, skills: Skills) -> None:
        self.path, self.skills = path, skills
        self._git = Git.bare(path)

    def adopted(self) -> tuple[Repair, ...]:
        head = (self.path / "HEAD").exists() and self._git.resolve(MAIN)
        record = self._git.file(head, RECORD) if head else None
        return _Record.model_validate_json(record).root if record else ()

    def skill(self, name: str, repairs: Iterable[Repair]) -> SkillText:
        return repaired_text(self.skills.text(name), (r for r in repairs if r.skill == name))

    def try_out(self, repairs: Sequence[Repair]) -> str:
        """Commit one task's repairs, the newest last, to its trial branch."""
        newest = repairs[-1]
        message = f"Try in {newest.skill}: {newest.summary}"
        return self._commit(f"refs/heads/trials/{newest.task}", message, lambda a: [*a, *repairs])

    def adopt(self, repairs: Sequence[Repair]) -> bool:
        """Add one Skill's repairs to `main`, all or none. False if they no longer apply."""
        skill = repairs[0].skill

        def with_them(adopted: Sequence[Repair]) -> Sequence[Repair]:
            # Two tasks may learn the same lesson.
            known = [repair.edits for repair in adopted if repair.skill == skill]
            new = [repair for repair in repairs if repair.edits not in known]
            if set(new) & set(self.skill(skill, [*adopted, *new]).set_aside):
                raise BadEdit
            return [*adopted, *new]

        try:
            self._commit(MAIN, f"Adopt in {skill}: {repairs[-1].summary}", with_them)
        except BadEdit:
            return False
        return True

    def roll_back(self, repair: Repair) -> None:
        message = f"Roll back in {repair.skill}: {repair.summary}"
        self._commit(MAIN, message, lambda adopted: [r for r in adopted if r != repair])

    def _commit(
        self, ref: str, message: str, change: Callable[[Sequence[Repair]], Sequence[Repair]]
    ) -> str:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            self._git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
            adopted = self.adopted()
            head = self._git.resolve(ref) or self._git.resolve(MAIN) or self._first_commit()
            if (repairs := tuple(change(adopted))) == adopted:
                return head
            commit = self._git.commit(self._tree(repairs), [head], message)
            self._git("update-ref", ref, commit)
            return commit

    def _first_commit(self) -> str:
        commit = self._git.commit(self._tree(()), [], "Start from the installed Skills")
        self._git("update-ref", MAIN, commit)
        return commit

    def _tree(self, repairs: tuple[Repair, ...]) -> str:
        """A git tree of the repairs and each repaired Skill, so that `git log -p` shows changes."""
        contents = {
            f"{name}/SKILL.md": self.skill(name, repairs).text for name in self.skills.texts
        }
        contents[RECORD] = _Record(repairs).model_dump_json(indent=2) + "\n"
        return self._git.tree_with(contents)
