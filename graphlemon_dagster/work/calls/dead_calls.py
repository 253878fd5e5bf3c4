"""Records the end of calls whose process died, so that they release their unspent budget."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.live import LiveCall
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store


def settle_dead_calls(store: Store, journal: Journal) -> None:
    """Ends each call that has no end and whose lock is free. A live call always holds its lock."""
    for call, end in spending.calls(journal.read()):
        if not end and not Locks(store.home).is_held("call", call.call):
            _settle(store, journal, call)


def _settle(store: Store, journal: Journal, call: ev.CallStarted) -> None:
    live = LiveCall(store.home, journal.task_id, call.call)
    usage = live.usage()
    (transcript,) = store.put("\n".join([*live.actions(), "[fault] Its process died."]))

    def ending(task: Task) -> list[ev.Event]:
        if any(end.call == call.call for end in task.all(ev.CallEnded)):
            return []
        ended = ev.CallEnded(call=call.call, cost_usd=None, transcript=transcript, fault="died")
        # With no token count, the call's whole share stays reserved.
        if not usage:
            return [ended]
        cost = spending.estimate(task, call, usage.tokens)
        return [ended.model_copy(update={"cost_usd": cost, "usage": usage, "is_estimate": True})]

    journal.update(ending)
    live.end()
