"""Builds a call's prompts: first what all of a task's calls share, and then its own job.

The API caches a request by its exact beginning: the tools, then the system prompt. So those say
nothing about a role or a node, and the message does.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeVar

from graphlemon_dagster.agent.exchange import SETUP_TOOL
from graphlemon_dagster.agent.registry import as_the_task_reads
from graphlemon_dagster.agent.roles import EDIT_TOOLS, TOOLS
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.sessions import Session
from graphlemon_dagster.core.settings import Effort
from graphlemon_dagster.core.skill_edits import body_of
from graphlemon_dagster.vcs.conventions import conventions
from graphlemon_dagster.work.calls.call import A, Call
from graphlemon_dagster.work.calls.prompts import Quoter, render_prompt, tagged
from graphlemon_dagster.work.calls.reading import changed_since, reading_of
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.workspace.workspace import Workspace

T = TypeVar("T")


class Briefing(Generic[A]):
    def __init__(self, step: StepContext, call: Call[A], workspace: Workspace) -> None:
        self._step, self._call, self._workspace = step, call, workspace
        self._task, self._role = step.journal.read(), step.registry.role(call.role)
        names = tuple(dict.fromkeys((*self._role.file.skills, call.skill)))
        self.skills = as_the_task_reads(step.library, self._task, names)
        self.reading = reading_of(step.store, step.workspaces.clone, self._task)

    @property
    def model(self) -> str:
        return self._setting(self._task.settings.models) or self._role.file.model

    @property
    def effort(self) -> Effort | None:
        return self._setting(self._task.settings.effort)

    @cached_property
    def tools(self) -> tuple[str, ...]:
        """The tools to list.

        Edit and Write are listed even where they will be refused, so that calls share a cache.
        """
        forbidden = (*self._call.disallowed_tools, *self._role.file.disallowed_tools)
        listed = (tool for tool in TOOLS if tool in self._allowed_tools or tool in EDIT_TOOLS)
        return tuple(tool for tool in listed if tool not in forbidden)

    @property
    def refused_tools(self) -> tuple[str, ...]:
        return tuple(tool for tool in self.tools if tool not in self._allowed_tools)

    @property
    def can_set_up(self) -> bool:
        return bool(self._task.settings.setup_command) and "Bash" in self.tools

    @cached_property
    def system_prompt(self) -> str:
        text = render_prompt(
            "system",
            tagged=tagged,
            skills=self._skills_to_show(shared=True),
            base=self._task.base,
            rules=conventions(self._step.workspaces.clone, self._task.base),
            reading=self.reading,
        )
        return self._workspace.secrets.mask(text)

    def message(self, session: Session | None) -> str:
        """The message that states the job. A continued session is not sent the same texts again."""
        store, task, workspace = self._step.store, self._task, self._workspace
        told = "".join(map(store.text, session.prompts if session else ()))
        used = sum(len(passage.text.encode()) for passage in self.reading)
        return render_prompt(
            self._call.template,
            quote=Quoter(workspace.input_folder, workspace.secrets, used, told),
            session=session,
            role=self._role,
            skills=self._skills_to_show(shared=False),
            goal=store.text(task.goal),
            interface="" if self._call.values.get("may_state_interface") else task.interface,
            terms=task.terms,
            package=task.launch.package,
            notes=[resumed.note for resumed in task.all(ev.TaskResumed) if resumed.note],
            refused_tools=self.refused_tools,
            setup_tool=SETUP_TOOL if self.can_set_up and not self._call.is_set_up else None,
            unlike_the_base=changed_since(workspace, task.base, self.reading),
            **self._call.values,
        )

    @cached_property
    def _allowed_tools(self) -> set[str]:
        of_the_stage = self._step.registry.role(self._call.stage or self._call.role).tools
        allowed = {*self._role.tools} & {*of_the_stage}
        return allowed if self._call.may_edit else allowed - {*EDIT_TOOLS}

    def _skills_to_show(self, *, shared: bool) -> list[dict[str, str | None]]:
        folders, of_all = self._step.library.skills.folders, self._step.registry.shared_skills
        names = of_all if shared else [name for name in self.skills if name not in of_all]
        return [
            {"name": name, "folder": folders.get(name), "text": body_of(self.skills[name]).strip()}
            for name in names
        ]

    def _setting(self, by_role: Mapping[str, T]) -> T | None:
        """This call's value in a table by role.

        The keys `judge` and `juror` override the role's.
        """
        return by_role.get(self._call.kind.partition("-")[0]) or by_role.get(self._role.name)
