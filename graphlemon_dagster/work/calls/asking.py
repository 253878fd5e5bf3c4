"""Gets one answer from a model. It retries through outages, and never buys an answer twice."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise

from graphlemon_dagster.agent.claude.proof import require_proof
from graphlemon_dagster.agent.exchange import Fault, FaultKind
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked, MustWait, Stopped
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.calls.call import A, Call
from graphlemon_dagster.work.calls.conversation import Conversation
from graphlemon_dagster.work.calls.dead_calls import settle_dead_calls
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.workspace.workspace import Workspace

# Seconds to pause before each further try. `claude` has retried for minutes by then.
PAUSES: Mapping[FaultKind, tuple[float, ...]] = {
    "outage": (1, 4, 15, 45),
    "no_answer": (0, 0, 0),
    "cut_short": (0, 0),
    "compacted": (0,) * 10,
}
# The waits for a usage limit that does not say when it resets. Each is twice the last.
FIRST_WAIT_SECONDS, MOST_WAITS = 30, 5


def ask(step: StepContext, call: Call[A], workspace: Workspace) -> A:
    for ended in step.journal.read().all(ev.CallEnded):
        if ended.purpose == call.cache_key and ended.answer:
            return call.form.model_validate_json(step.store.text(ended.answer))
    if workspace.confinement.enabled:
        # The step may be on another machine, or another release, than the launch was.
        require_proof(step.store.home)
    # A call that died may have been an earlier try at this one.
    settle_dead_calls(step.store, step.journal)
    conversation = Conversation(step, call, workspace)
    tries: Counter[FaultKind] = Counter()
    while isinstance(outcome := conversation.turn(), Fault):
        step.log(outcome.detail)
        _recover(step, call, outcome, tries[outcome.kind])
        tries[outcome.kind] += 1
    return outcome


def ask_at(step: StepContext, call: Call[A], name: str, commit: str | None = None) -> A:
    """Ask in a worktree that is thrown away."""
    with step.workspaces.open(name, commit or step.journal.read().base) as workspace:
        return ask(step, call, workspace)


def _recover(step: StepContext, call: Call[A], fault: Fault, earlier: int) -> None:
    """Returns when the call may go on, and raises if it may not."""
    match fault.kind:
        case "stopped":
            raise Stopped
        case "usage_limit":
            raise _usage_limit(step.journal.read(), fault)
        case "needs_person":
            raise Blocked(f"The {call.kind} call for {call.node} cannot go on. {fault.detail}")
        case "session_lost":
            pass  # the next turn begins a new one
        case "over_share":
            pass  # the next reservation tells whether any budget is left
        case "outage" | "no_answer" | "cut_short" | "compacted":
            if earlier == len(pauses := PAUSES[fault.kind]):
                raise Blocked(
                    f"The {call.kind} call for {call.node} gave up after {earlier + 1} tries. "
                    f"{fault.detail}"
                )
            until = time.monotonic() + pauses[earlier]
            while time.monotonic() < until:
                step.require_running()
                time.sleep(0.2)


def _usage_limit(task: Task, fault: Fault) -> MustWait | Blocked:
    if fault.until and fault.until > time.time() - 1:
        return _wait(fault, fault.until + 1)
    served_at = max((end.seq for end in task.all(ev.CallEnded) if end.answer), default=0)
    if (waits := _waits_since(task, max(served_at, task.last_seq(ev.TaskBlocked)))) < MOST_WAITS:
        return _wait(fault, time.time() + FIRST_WAIT_SECONDS * 2**waits)
    return Blocked(
        f"Claude still refuses after {waits} waits, and does not say until when. {fault.detail}"
    )


def _waits_since(task: Task, seq: int) -> int:
    """Counts the waits since that event. Calls that were refused together count as one."""
    kinds = [type(e) for e in task.since(seq) if _is_a_start_or_a_refusal(e)]
    return sum(pair == (ev.TaskWaiting, ev.TaskStarted) for pair in pairwise(kinds))


def _is_a_start_or_a_refusal(event: ev.Event) -> bool:
    is_refusal = isinstance(event, ev.TaskWaiting) and event.cause == "usage_limit"
    return is_refusal or isinstance(event, ev.TaskStarted)


def _wait(fault: Fault, until: float) -> MustWait:
    moment = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M:%S} UTC"
    reason = f"Claude's usage limit is reached. The task goes on at {moment}. {fault.detail}"
    return MustWait("usage_limit", reason.rstrip(), until)
