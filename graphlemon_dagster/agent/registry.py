"""The roles and Skills of an installation, and what a given task's calls are told of them."""

from collections.abc import Sequence
from functools import cached_property

from graphlemon_dagster.agent.library import Library, Repair
from graphlemon_dagster.agent.roles import Role, load_roles
from graphlemon_dagster.agent.skills import Skills, installed_skills, repository_skills
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import on_trial
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone


class RoleRegistry:
    def __init__(self, home: Home) -> None:
        self._home = home

    @cached_property
    def installed(self) -> Skills:
        return installed_skills(self._home)

    @cached_property
    def roles(self) -> dict[str, Role]:
        return load_roles(self._home)

    @cached_property
    def shared_skills(self) -> tuple[str, ...]:
        """The Skills that every role has. Only these can go in the shared system prompt."""
        first, *others = (role.file.skills for role in self.roles.values())
        return tuple(skill for skill in first if all(skill in skills for skills in others))

    def role(self, name: str) -> Role:
        if name not in self.roles:
            raise BadInput(f"The role {name} is gone from {self._home.path / 'roles'}. Restore it.")
        return self.roles[name]

    def library(self, clone: Clone, commit: str | None) -> Library:
        """The project's Skill library, including the repository's own Skills at this commit."""
        skills = self.installed.under(repository_skills(clone, commit) if commit else Skills())
        return Library(self._home.project(str(clone.checkout.git_folder)) / "skills.git", skills)

    def library_at(self, checkout: Checkout, ref: str) -> Library:
        """The project's library, with the Skills that the user's repository has at `ref`."""
        commit = checkout.git.resolve(ref) if checkout.exists else None
        # The repository is only read, so it can stand in for a private clone.
        return self.library(Clone(checkout.git_folder, checkout), commit)


def as_the_task_reads(library: Library, task: Task, names: Sequence[str]) -> dict[str, str]:
    """The Skills' texts, with the project's repairs and then this task's trial repairs applied."""
    repairs = [*library.adopted(), *repairs_on_trial(task)]
    return {name: library.skill(name, repairs).text for name in names}


def repairs_on_trial(task: Task) -> list[Repair]:
    return [as_repair(task, event) for group in on_trial(task).values() for event in group]


def as_repair(task: Task, event: ev.SkillIterated) -> Repair:
    key = digest(task.id, event.case)[:8]
    return Repair(id=key, skill=event.skill, task=task.id, summary=event.summary, edits=event.edits)
