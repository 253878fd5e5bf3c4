"""`send-back`: a person reports what is wrong with a task's work."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import FINAL_VERDICT, Node
from graphlemon_dagster.core.node_names import node_to_redo
from graphlemon_dagster.core.rejections import open_rejections, report_case
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.after_delivery import review_of
from graphlemon_dagster.operations.decisions import going_on, steer
from graphlemon_dagster.operations.options import SendingBack
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.branch.taking_up import taken_up
from graphlemon_dagster.work.workspace.clones import task_clone


def send_back(store: Store, journal: Journal, request: SendingBack) -> Task:
    feedback, node, from_pr = request.feedback, request.node, request.from_pr
    own = [] if from_pr and feedback is None else [usable_text(feedback or "", "The feedback")]
    review = [review_of(store, journal.read())] if from_pr else []

    def decide(task: Task) -> list[ev.Event]:
        target = node_to_redo(task, node) if node else None
        events = _bug_report(task, "\n\n".join([*own, *review]), target)
        if not node and not jury.candidates(task, FINAL_VERDICT):
            raise BadInput(f"{task.id} has produced nothing yet that could be sent back.")
        # A person outranks a plan's `hard_fail`.
        fatal = [r.case for r in open_rejections(task) if r.action == "hard_fail"]
        events += [ev.RejectionClosed(case=case) for case in fatal]
        events += taken_up(store, task_clone(store.home, task), task)
        events += [ev.PullRequestAsked(kind="ready")] if from_pr else []
        return [*events, *going_on(store.home, task)]

    return steer(store.home, journal, decide)


def _bug_report(task: Task, feedback: str, target: Node | None) -> list[ev.Event]:
    """The events for a person's feedback. Without a target it stays open, and a jury finds one."""
    bug = ev.BugRecorded(origin="person", description=feedback, node=target.id if target else None)
    if not target:
        return [bug]
    # This send-back makes these rejections stale, so their feedback is passed on with it.
    concerned = {target.id, *task.graph.descendants([target.id])}
    unheard = [r for r in open_rejections(task) if r.source in concerned]
    said = [f"Still open, from {r.source}: {line}" for r in unheard for line in r.feedback]
    loop = ev.LoopBackTriggered(
        case=report_case(task.seq + 1),
        source=ev.PERSON,
        targets=(target.id,),
        feedback=(*said, feedback),
    )
    return [bug, loop]
