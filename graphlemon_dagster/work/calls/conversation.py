"""One session with `claude` that answers a call. It may go on with an earlier call's session."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Generic

from graphlemon_dagster.agent.exchange import Fault, Reply, Request
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from graphlemon_dagster.core.errors import BadInput, Stopped
from graphlemon_dagster.core.next_step import is_interrupted
from graphlemon_dagster.core.sessions import Session, is_cached, session_to_continue
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.usage import Usage
from graphlemon_dagster.store.live import LiveCall
from graphlemon_dagster.work.calls.answering import answer_schema, read_answer
from graphlemon_dagster.work.calls.briefing import Briefing
from graphlemon_dagster.work.calls.budget import next_share
from graphlemon_dagster.work.calls.call import A, Call
from graphlemon_dagster.work.calls.prompts import render_prompt
from graphlemon_dagster.work.calls.reading import in_the_repository
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.workspace.set_up import set_up_again
from graphlemon_dagster.work.workspace.workspace import Workspace

MOST_SECONDS_FOR_THE_CACHE = 15


class Conversation(Generic[A]):
    """A call's turns. Each runs one `claude` process, on its own share of the budget."""

    def __init__(self, step: StepContext, call: Call[A], workspace: Workspace) -> None:
        self._step, self._call, self._workspace = step, call, workspace
        self._briefing = briefing = Briefing(step, call, workspace)
        system_prompt, *versions = step.store.put(briefing.system_prompt, *briefing.skills.values())
        # Each turn's start is recorded as a copy of this event, with the blanks filled in.
        self._start = ev.CallStarted(
            call="",
            kind=call.kind,
            node=call.node,
            role=call.role,
            model=briefing.model,
            skill=call.skill,
            skill_versions=dict(zip(briefing.skills, versions, strict=True)),
            system_prompt=system_prompt,
            prompt=ev.TextRef(""),
            reserved_usd=0,
            topic=call.topic or call.cache_key,
        )
        session = session_to_continue(step.journal.read(), self._start, time.time())
        self._request = self._opening(session)
        # `claude` goes on with the system prompt that a session began with.
        self._system_prompts = {session.id: session.system_prompt} if session else {}

    def turn(self) -> A | Fault:
        step = self._step
        live = LiveCall(step.store.home, step.journal.task_id, uuid.uuid4().hex)
        with (
            step.locks.slot(step.workspaces.settings.max_parallel, step.require_running),
            step.locks.held("call", live.call),
            self._first_to_the_cache() as let_others_follow,
        ):
            started = self._record_start(live.call)
            live.note_usage(Usage())
            reply = step.agent(
                replace(
                    self._request,
                    cap_usd=started.reserved_usd,
                    on_tool_use=partial(self._note_action, live),
                    on_usage=partial(_note_usage, live, let_others_follow),
                )
            )
            outcome = reply.fault or self._answer_in(reply)
            self._record_end(started, reply, outcome)
            live.end()
        if isinstance(outcome, Fault):
            self._request = self._follow_up(reply, outcome)
        return outcome

    @contextmanager
    def _first_to_the_cache(self) -> Iterator[Callable[[], None]]:
        """Makes calls that start together wait, so that only the first pays to fill the cache.

        A prompt is cached once a reply to it begins. The caller then calls what this yields.
        """
        step, start = self._step, self._start
        with ExitStack() as held:
            if self._briefing.reading and not is_cached(step.journal.read(), start, time.time()):
                name = ("cache", start.model, start.system_prompt)
                held.enter_context(step.locks.if_free(*name, wait=MOST_SECONDS_FOR_THE_CACHE))
            yield held.close

    def _note_action(self, live: LiveCall, action: str) -> None:
        self._step.log(action)
        live.note(action)

    def _opening(self, session: Session | None) -> Request:
        step, call, briefing, workspace = self._step, self._call, self._briefing, self._workspace
        return Request(
            headers={
                "X-Graphlemon-Task": step.journal.task_id,
                "X-Graphlemon-Node": call.node,
                "X-Graphlemon-Call": call.kind,
            },
            model=briefing.model,
            effort=briefing.effort,
            system_prompt=briefing.system_prompt,
            prompt=briefing.message(session),
            schema=answer_schema(),
            tools=briefing.tools,
            refused_tools=briefing.refused_tools,
            confinement=workspace.confinement,
            input_folder=workspace.input_folder,
            seconds=workspace.settings.timeouts.call,
            cap_usd=0,
            session=session.id if session else str(uuid.uuid4()),
            resume=bool(session),
            should_stop=lambda: is_interrupted(step.journal.read()),
            on_tool_use=step.log,
            on_usage=lambda _: None,
            mask=workspace.secrets.mask,
            run_setup=partial(set_up_again, workspace) if briefing.can_set_up else None,
        )

    def _follow_up(self, reply: Reply, fault: Fault) -> Request:
        if reply.usage.replies or reply.usage.was_compacted:
            job = self._briefing.message(None) if reply.usage.was_compacted else ""
            prompt = render_prompt("go_on", fault=fault, job=job)
            return replace(self._request, resume=True, prompt=prompt)
        if self._request.resume and fault.kind != "session_lost":
            return self._request
        return self._opening(None)

    def _record_start(self, call_id: str) -> ev.CallStarted:
        step, request = self._step, self._request
        (prompt,) = step.store.put(request.prompt)
        own = {"call": call_id, "prompt": prompt, "session": request.session}
        own["system_prompt"] = self._system_prompts.get(request.session, self._start.system_prompt)

        def reserve(task: Task) -> list[ev.Event]:
            if task.status != "running":
                raise Stopped
            share = next_share(step.store, task, request.model)
            return [self._start.model_copy(update=own | {"reserved_usd": share})]

        return step.journal.update(reserve).all(ev.CallStarted)[-1]

    def _answer_in(self, reply: Reply) -> A | Fault:
        try:
            return read_answer(self._call, reply.answer, self._workspace)
        except BadInput as error:
            return Fault("no_answer", str(error))

    def _record_end(self, started: ev.CallStarted, reply: Reply, outcome: A | Fault) -> None:
        step, cost = self._step, reply.cost_usd
        if cost is None:
            cost = spending.estimate(step.journal.read(), started, reply.usage.tokens)
        fault = outcome if isinstance(outcome, Fault) else None
        answer = "" if isinstance(outcome, Fault) else outcome.model_dump_json(by_alias=True)
        read = reply.read if started.kind == "plan" else ()
        transcript, answer_ref = step.store.put(reply.transcript, answer)
        step.journal.append(
            ev.CallEnded(
                call=started.call,
                cost_usd=cost,
                is_estimate=reply.cost_usd is None,
                usage=reply.usage,
                transcript=transcript,
                fault=fault.kind if fault else None,
                answer=None if fault else answer_ref,
                purpose=self._call.cache_key,
                read=in_the_repository(read, self._workspace) if read else (),
            )
        )


def _note_usage(live: LiveCall, let_others_follow: Callable[[], None], usage: Usage) -> None:
    let_others_follow()
    live.note_usage(usage)
