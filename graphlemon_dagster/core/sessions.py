"""Projection: which conversation with `claude` may a call go on with, and is it still cached?"""

from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.spending import calls
from graphlemon_dagster.core.task import Task

# The API keeps a prompt in its cache for five minutes after its last use.
CACHE_SECONDS = 270
# A finished session is continued only if it has grown by fewer tokens than this. The bound is lower
# once it has left the cache, since all of it is then paid for again.
MOST_GROWTH_IF_CACHED, MOST_GROWTH_IF_NOT = 120_000, 30_000

# After these faults, continuing the same session would not help.
_DEAD_ENDS = ("no_answer", "session_lost")


@dataclass(frozen=True)
class Session:
    id: str
    system_prompt: ev.TextRef
    # The messages that the model has replied to, and still has in its context.
    prompts: tuple[ev.TextRef, ...]
    # False if the session was interrupted before its answer.
    was_answered: bool


def session_to_continue(task: Task, call: ev.CallStarted, now: float) -> Session | None:
    """The earlier session that this call should continue, if any.

    An interrupted one is always continued, since its work is stored nowhere else.
    """
    earlier = [(start, end) for start, end in calls(task) if start.topic == call.topic]
    if not call.topic or not earlier:
        return None
    last, ending = earlier[-1]
    # A changed Skill needs a new session, or the model would still see the old text.
    is_alike = (last.model, last.skill_versions) == (call.model, call.skill_versions)
    if not (is_alike and last.session and ending) or ending.fault in _DEAD_ENDS:
        return None
    turns = [(s, e) for s, e in earlier if s.session == last.session and e and e.usage.replies]
    if not turns:
        return None
    latest = turns[-1][1]
    most = MOST_GROWTH_IF_CACHED if now - latest.at < CACHE_SECONDS else MOST_GROWTH_IF_NOT
    if latest.answer and sum(end.usage.grown_by for _, end in turns) > most:
        return None
    summed_up = max((end.seq for _, end in turns if end.usage.was_compacted), default=0)
    prompts = tuple(start.prompt for start, _ in turns if start.seq > summed_up)
    return Session(last.session, last.system_prompt, prompts, bool(latest.answer))


def is_cached(task: Task, call: ev.CallStarted, now: float) -> bool:
    """Whether another call has just been served with this one's system prompt."""
    return any(
        (start.model, start.system_prompt) == (call.model, call.system_prompt)
        for start, end in calls(task)
        if end and end.usage.replies and now - end.at < CACHE_SECONDS
    )
