"""What a call is, and one session with `claude` that answers it."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from graphlemon_dagster.agent.exchange import Fault, Reply, Request
from graphlemon_dagster.agent.roles import EDIT_TOOLS
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Stopped
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.values import problems
from graphlemon_dagster.vcs.house_rules import house_rules
from graphlemon_dagster.work.bench import Bench
from graphlemon_dagster.work.budget import next_share
from graphlemon_dagster.work.installing import set_up_again
from graphlemon_dagster.work.prompts import Quoter, render
from graphlemon_dagster.work.workshop import Workshop, is_interrupted

A = TypeVar("A", bound=BaseModel)


@dataclass(frozen=True)
class Call(Generic[A]):
    kind: str
    node: NodeId
    role: str
    # The first is the one that it chiefly works by. The role's standing Skills are added.
    skills: tuple[str, ...]
    form: type[A]
    template: str
    values: Mapping[str, object] = field(default_factory=dict)
    # Calls with one purpose have one answer, which is bought once.
    purpose: str | None = None
    may_edit: bool = False
    disallowed_tools: tuple[str, ...] = ()


class Conversation(Generic[A]):
    """Each turn is a process, a reservation and two events."""

    def __init__(self, shop: Workshop, call: Call[A], bench: Bench) -> None:
        self._shop, self._call, self._bench = shop, call, bench
        self._role = shop.team.role(call.role)
        names = tuple(dict.fromkeys((*self._role.file.skills, *call.skills)))
        self._skills = {n: skill.text for n, skill in shop.team.skills(shop.task, names).items()}
        self._request = self._first_request()
        self._paid = 0.0

    def turn(self) -> A | Fault:
        shop = self._shop
        with shop.locks.slot(shop.task.settings.max_parallel, shop.require_running):
            started = self._start()
            reply = shop.claude.call(replace(self._request, cap_usd=started.reserved_usd))
            outcome = reply.fault or self._parsed(reply.answer)
            self._end(started, reply, outcome)
        if isinstance(outcome, Fault):
            self._request = self._follow_up(reply, outcome)
        return outcome

    def _first_request(self) -> Request:
        shop, call, bench, task = self._shop, self._call, self._bench, self._shop.task
        barred = (*call.disallowed_tools, *(() if call.may_edit else EDIT_TOOLS))
        tools = tuple(tool for tool in self._role.tools if tool not in barred)
        can_set_up = task.settings.setup_command and "Bash" in tools
        prompt = render(
            call.template,
            quote=Quoter(bench.handouts),
            goal=shop.store.text(task.launch.goal),
            terms=task.terms,
            notes=[resumed.note for resumed in task.all(ev.TaskResumed) if resumed.note],
            **call.values,
        )
        return Request(
            headers={
                "X-Graphlemon-Task": task.id,
                "X-Graphlemon-Node": call.node,
                "X-Graphlemon-Call": call.kind,
            },
            model=self._model(task),
            system_prompt=render(
                "system",
                role=self._role,
                skills=self._skills,
                rules=house_rules(bench.site.clone, task.launch.base_commit),
            ),
            prompt=prompt,
            schema=_schema(call.form),
            tools=tools,
            place=bench.place,
            handouts=bench.handouts,
            seconds=task.settings.timeouts.call,
            cap_usd=0,
            session=str(uuid.uuid4()),
            resume=False,
            should_stop=lambda: is_interrupted(shop.task),
            on_tool_use=shop.log,
            run_setup=partial(set_up_again, bench) if can_set_up else None,
        )

    def _model(self, task: Task) -> str:
        models, duty = task.settings.models, self._call.kind.partition("-")[0]
        return models.get(duty) or models.get(self._role.name) or self._role.file.model

    def _follow_up(self, reply: Reply, fault: Fault) -> Request:
        if reply.progressed:
            prompt = render("go_on", fault=fault)
            return replace(self._request, resume=True, prompt=prompt)
        if self._request.resume:
            return self._request
        self._paid = 0
        return replace(self._request, session=str(uuid.uuid4()))

    def _start(self) -> ev.CallStarted:
        shop, call, request = self._shop, self._call, self._request
        texts = (request.system_prompt, request.prompt, *self._skills.values())
        system_prompt, prompt, *versions = shop.store.put(*texts)
        started = ev.CallStarted(
            call=uuid.uuid4().hex,
            kind=call.kind,
            node=call.node,
            role=call.role,
            model=request.model,
            skill=call.skills[0],
            skill_versions=dict(zip(self._skills, versions, strict=True)),
            system_prompt=system_prompt,
            prompt=prompt,
            reserved_usd=0,
        )

        def reserve(task: Task) -> list[ev.Event]:
            if task.status != "running":
                raise Stopped
            return [started.model_copy(update={"reserved_usd": next_share(shop.store, task)})]

        return shop.journal.update(reserve).all(ev.CallStarted)[-1]

    def _parsed(self, answer: Any) -> A | Fault:
        try:
            return self._call.form.model_validate(answer)
        except ValidationError as error:
            return Fault("no_answer", f"The answer was not of the form asked: {problems(error)}")

    def _end(self, started: ev.CallStarted, reply: Reply, outcome: A | Fault) -> None:
        cost = None
        if reply.session_cost_usd is not None:
            cost = max(0, reply.session_cost_usd - self._paid)
            self._paid += cost
        fault = outcome if isinstance(outcome, Fault) else None
        answer = "" if isinstance(outcome, Fault) else outcome.model_dump_json(by_alias=True)
        transcript, answer_ref = self._shop.store.put(reply.transcript, answer)
        self._shop.journal.append(
            ev.CallEnded(
                call=started.call,
                cost_usd=cost,
                transcript=transcript,
                fault=fault.kind if fault else None,
                answer=None if fault else answer_ref,
                purpose=self._call.purpose,
            )
        )


_schema: Callable[[type[BaseModel]], dict[str, Any]] = cache(lambda form: form.model_json_schema())
