"""Loop limits, and how open rejections are answered."""

from collections.abc import Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Node, Plan
from graphlemon_dagster.core.jury import candidates, failed_node
from graphlemon_dagster.core.limit_keys import target_keys, total_keys
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.rejections import Rejection, open_rejections
from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import counted, excerpt


def obstacle(task: Task, limits: Limits) -> list[ev.Event]:
    """The events that stop the task, if any rejection is fatal or past its limit.

    No rejection is answered then. Sending one back could make another stale, and so lift its limit.
    """
    rejections = open_rejections(task)
    for rejection in rejections:
        if rejection.action == "hard_fail":
            fatal = f"{rejection.source} was rejected, and its plan allows no second try: "
            return [ev.TaskFailed(reason=fatal + _last_words(rejection))]
    for rejection in rejections:
        if reason := _dead_end(task, rejection):
            return [ev.RejectionClosed(case=rejection.case), ev.TaskBlocked(reason=reason)]
        if reason := _past_limit(task, rejection, limits):
            return [ev.TaskBlocked(reason=reason)]
    return []


def answer(task: Task, limits: Limits) -> list[ev.Event]:
    """The send-backs for all open rejections, once every jury has ruled."""
    rejections = open_rejections(task)
    if task.status != "running" or any(rejection.targets is None for rejection in rejections):
        return []
    return obstacle(task, limits) or [_send_back(rejection) for rejection in rejections]


def retry_at_once(task: Task, node: NodeId, limits: Limits) -> list[ev.Event]:
    """The send-back of a node that retries itself.

    No other node is concerned, so the retry job is skipped.
    """
    return [
        _send_back(rejection)
        for rejection in open_rejections(task)
        if rejection.source == node
        and rejection.action == "retry_self"
        and not _past_limit(task, rejection, limits)
    ]


def may_send_back(task: Task, source: Node, targets: tuple[NodeId, ...], limits: Limits) -> bool:
    return not _past_limit(task, Rejection("", source.id, source.action, (), targets), limits)


def accept_plan(task: Task, planner: Node, plan: Plan) -> list[ev.Event]:
    """The events that accept a plan.

    If it was sent back and has not changed, its nodes are sent back with the same feedback.
    """
    assert planner.stage
    accepted = ev.PlanAccepted(stage=planner.stage, plan=plan)
    earlier = [event for event in task.all(ev.PlanAccepted) if event.stage == planner.stage]
    if not earlier or not _is_unchanged(earlier[-1].plan, plan):
        return [accepted]
    nodes = task.graph.planned("coder") if plan.small else plan.nodes
    workers = tuple(node.id for node in nodes if node.traits.calls_model)
    return [accepted] + [
        loop.model_copy(update={"source": planner.id, "targets": workers})
        for loop in loops_to(task, planner.id)
        if loop.seq > earlier[-1].seq and loop.source != planner.id
    ]


def loops_to(task: Task, node: NodeId) -> list[ev.LoopBackTriggered]:
    return [loop for loop in task.all(ev.LoopBackTriggered) if node in loop.targets]


def pair_limit(source: Node, target: Node, limits: Limits) -> int:
    keyed = [limits.by_key[key] for key in target_keys(target) if key in limits.by_key]
    if source.max_attempts is not None:
        return min(source.max_attempts, limits.ceiling, *keyed)
    return keyed[0] if keyed else limits.default


def total_limit(source: Node, limits: Limits) -> int:
    keyed = (limits.by_key[key] for key in total_keys(source) if key in limits.by_key)
    return next(keyed, limits.total)


def _is_unchanged(old: Plan, new: Plan) -> bool:
    before, after = ({node.definition for node in plan.nodes} for plan in (old, new))
    return before == after and old.interface == new.interface


def _send_back(rejection: Rejection) -> ev.LoopBackTriggered:
    return ev.LoopBackTriggered(
        case=rejection.case,
        source=rejection.source,
        targets=rejection.targets or (),
        feedback=rejection.feedback,
        diagnosis=rejection.ruling.diagnosis or None if rejection.ruling else None,
    )


def _dead_end(task: Task, rejection: Rejection) -> str | None:
    if rejection.ruling and rejection.ruling.kind == "environment":
        return (
            f"The jury blames the environment, not the work: {rejection.ruling.diagnosis}\n"
            f"Fix that, then run `graphlemon resume {task.id}`."
        )
    jury_can_choose = rejection.targets is None and candidates(task, failed_node(rejection))
    if rejection.targets or jury_can_choose:
        return None
    return (
        f"{rejection.source} was rejected, and there is no node to send back: "
        f"{_last_words(rejection)}\nRun `graphlemon resume {task.id}` to try it again, "
        f"or `graphlemon send-back {task.id} --node NODE --feedback TEXT`."
    )


def _past_limit(task: Task, rejection: Rejection, limits: Limits) -> str | None:
    if rejection.source == ev.PERSON:
        return None
    source, earlier = task.graph[rejection.source], _counted(task, rejection)
    extra = sum(resumed.extra_loops for resumed in task.all(ev.TaskResumed))
    varies = rejection.action == "dynamic_loop_back" or source.traits.chooses_target
    if varies and len(earlier) >= total_limit(source, limits) + extra:
        targets = list(dict.fromkeys(target for loop in earlier for target in loop.targets))
        return _limit_reason(task, rejection, targets, len(earlier))
    for target in rejection.targets or ():
        used = sum(target in loop.targets for loop in earlier)
        if used >= pair_limit(source, task.graph[target], limits) + extra:
            return _limit_reason(task, rejection, [target], used)
    return None


def _counted(task: Task, rejection: Rejection) -> list[ev.LoopBackTriggered]:
    loops = task.all(ev.LoopBackTriggered)
    restarts = [loop.seq for loop in loops if loop.source == ev.PERSON]
    restarts += [bug.seq for bug in task.all(ev.BugRecorded) if bug.origin == "person"]
    restarts += [task.last_seq(ev.CommitsTakenUp, ev.GoalCorrected)]
    if rejection.action == "retry_self":
        judgments = [attempt.judgment for attempt in task.attempts[rejection.source]]
        restarts += [judgment.seq for judgment in judgments if judgment and judgment.ok]
    since = max(restarts, default=0)
    return [loop for loop in loops if loop.source == rejection.source and loop.seq > since]


def sender(source: NodeId, targets: Sequence[NodeId]) -> str:
    """Who sent the targets back, as the subject of a sentence."""
    if source == ev.PERSON:
        return "the task's owner"
    return "its own check" if [*targets] == [source] else source


def _limit_reason(task: Task, rejection: Rejection, targets: Sequence[NodeId], used: int) -> str:
    who = sender(rejection.source, targets)
    return (
        f"Loop limit reached: {who} has sent {', '.join(targets) or 'work'} back "
        f"{counted(used, 'time')}. Last feedback: {_last_words(rejection)}\n"
        f"Run `graphlemon resume {task.id} --extra-loops 1` to allow more."
    )


def _last_words(rejection: Rejection) -> str:
    return excerpt("\n".join(rejection.feedback), 2000)
