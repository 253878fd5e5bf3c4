"""The one function that maps a task to what happens next, for the sensors and the CLI alike."""

from dataclasses import dataclass, field

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.approvals import approval_request, due_approval, held_nodes
from graphlemon_dagster.core.lifecycle import ACTIVE, FINISHED
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.rejections import open_rejections
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import on_trial

MOST_RUNS_WITHOUT_PROGRESS = 3

_PROGRESS = (
    ev.OutputStored,
    ev.AttemptJudged,
    ev.HeadsMerged,
    ev.CommitsTakenUp,
    ev.VoteCast,
    ev.VotesTallied,
    ev.SkillIterated,
    ev.LoopBackTriggered,
    ev.TaskStarted,
)


@dataclass(frozen=True)
class Rest:
    """Nothing is to be done: the task is finished, paused or blocked, until a person acts."""


@dataclass(frozen=True)
class Start:
    """The task may leave the queue, or its wait is over."""


@dataclass(frozen=True)
class Sleep:
    until: float


@dataclass(frozen=True)
class Halt:
    event: ev.TaskBlocked | ev.TaskPaused


@dataclass(frozen=True)
class Retry:
    """Run the retry job, which answers the open rejections."""


@dataclass(frozen=True)
class Round:
    nodes: tuple[NodeId, ...]


@dataclass(frozen=True)
class Finish:
    """Every node is settled."""

    event: ev.TaskDone = field(default_factory=ev.TaskDone)


Step = Rest | Start | Sleep | Halt | Retry | Round | Finish


def next_step(task: Task, now: float) -> Step:
    """The task's next step. It is asked only while none of the task's runs is going."""
    if task.status not in ACTIVE:
        return Rest()
    if task.status != "running":
        return Sleep(task.lifecycle.until) if now < task.lifecycle.until else Start()
    if stalled := _stalled(task):
        return Halt(stalled)
    if open_rejections(task):
        return Retry()
    if nodes := _round(task):
        return Round(nodes)
    if approval := due_approval(task):
        reason = approval_request(task, approval.subject)
        return Halt(ev.TaskPaused(reason=reason, awaits=approval.subject))
    return Finish()


def may_run(task: Task, node: NodeId) -> bool:
    """Whether the node is still needed, and ready. Each op of a round asks this first."""
    fresh = task.freshness
    if task.status != "running" or node not in fresh.fingerprints or node in fresh.settled:
        return False
    rejected = [rejection.source for rejection in open_rejections(task)]
    must_wait = bool(rejected) if task.graph[node].traits.delivers else node in rejected
    return not must_wait and node not in held_nodes(task)


def run_for(step: Round | Retry, run_id: str, detached: bool) -> ev.RunStarted:
    if isinstance(step, Round):
        return ev.RunStarted(run_id=run_id, job="round", nodes=step.nodes, detached=detached)
    return ev.RunStarted(run_id=run_id, job="retry", detached=detached)


def open_run(task: Task) -> ev.RunStarted | None:
    """The run that was started and has not been seen to end."""
    started = task.last(ev.RunStarted)
    return started if started and started.seq > task.last_seq(ev.RunEnded) else None


def untold(task: Task) -> ev.Event | None:
    """The event that stopped the task, if `notify` should report it and has not yet."""
    cause = task.lifecycle.cause
    awaits_approval = isinstance(cause, ev.TaskPaused) and cause.awaits
    if not cause or not (awaits_approval or task.status in ("done", "failed", "blocked")):
        return None
    return None if any(told.about == cause.seq for told in task.all(ev.PersonNotified)) else cause


def needs_attention(task: Task) -> bool:
    """Whether a driver has anything left to do, if only to tidy up."""
    undecided = task.status in FINISHED and on_trial(task)
    return bool(task.status in ACTIVE or open_run(task) or untold(task) or undecided)


def _round(task: Task) -> tuple[NodeId, ...]:
    unsettled = [node for node in task.graph if node.id not in task.freshness.settled]
    unknown = task.graph.descendants(node.id for node in unsettled if node.traits.makes_plan)
    barred = unknown | held_nodes(task)
    return tuple(node.id for node in unsettled if node.id not in barred)


def runs_without_progress(task: Task) -> int:
    """How many runs have started since the task last moved forward, counting one that is going."""
    since = task.last_seq(*_PROGRESS)
    return sum(run.seq > since for run in task.all(ev.RunStarted))


def _stalled(task: Task) -> ev.TaskBlocked | None:
    idle, ended = runs_without_progress(task), task.last(ev.RunEnded)
    if idle < MOST_RUNS_WITHOUT_PROGRESS or not ended:
        return None
    return ev.TaskBlocked(
        reason=f"{idle} runs in a row ended with no progress. The last: "
        f"{ended.error or 'no error was recorded.'}\n"
        f"Fix the cause, then run `graphlemon resume {task.id}`."
    )


def is_interrupted(task: Task) -> bool:
    """Whether work in flight must end. A block or a wait only keeps new calls from starting."""
    return task.status in ("paused", "cancelled", "failed")
