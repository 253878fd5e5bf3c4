"""A fork is a new task that copies another's results, and sends one node back."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.branch_state import first_base
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.node_names import node_to_redo
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.launch import new_task_id
from graphlemon_dagster.operations.terms import current_terms
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.store import Store

NO_NOTE = "A person asked for another version of this."


def prepare_fork(
    store: Store, parent: Task, node: str, note: str | None
) -> tuple[ev.TaskLaunched, list[ev.Event]]:
    """The new task's first event, and those that follow it in the same append."""
    target = node_to_redo(parent, node)
    feedback = NO_NOTE if note is None else usable_text(note, "The note")
    launched = parent.launch.model_copy(
        update={
            "task": new_task_id(store, parent.title),
            "terms": current_terms(store.home, parent),
            "parent": parent.id,
            "fork_point": target.id,
            "base_commit": first_base(parent),
            "branch": None,
            "pull_request": None,
        }
    )
    plans = [e for e in parent.since(0) if isinstance(e, ev.PlanAccepted | ev.GoalCorrected)]
    results = [event for other in parent.graph for event in _result(parent, other, target)]
    send_back = ev.LoopBackTriggered(
        case=ev.FORK_CASE, source=ev.PERSON, targets=(target.id,), feedback=(feedback,)
    )
    # Work that was done on top of the parent's branch needs that branch below it.
    taken = [
        event.model_copy(update={"by_hand": (), "news": (), "handed_in": event.heads})
        for event in parent.all(ev.CommitsTakenUp)[-1:]
    ]
    shared = (*taken, *parent.all(ev.HeadsMerged), *parent.all(ev.Approved))
    return launched, [*plans, *shared, *results, send_back]


def _result(parent: Task, node: Node, target: Node) -> list[ev.Event]:
    """The events that copy a node's last attempt into the fork.

    Settled nodes are copied, and so is the target, to be revised.
    """
    attempt = parent.latest(node.id)
    is_reusable = node.id in parent.freshness.settled and not node.traits.delivers
    wanted = node.id == target.id or is_reusable
    if not (wanted and attempt and attempt.output and attempt.judgment):
        return []
    stored = ev.OutputStored(node=node.id, attempt=1, output=attempt.output)
    started, judged = (
        e.model_copy(update={"attempt": 1}) for e in (attempt.started, attempt.judgment)
    )
    return [started, stored, judged]
