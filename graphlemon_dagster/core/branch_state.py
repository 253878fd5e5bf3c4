"""Projection: what has been delivered and pushed, and what does the work go on from?"""

from collections.abc import Callable

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER, FINAL_VERDICT, Node
from graphlemon_dagster.core.task import Task


def deliveries(task: Task) -> list[ev.OutputStored]:
    return task.outputs_stored(DELIVER)


def branches(task: Task) -> list[str]:
    """The branches that the task has delivered on. It has several if one could not be moved."""
    return list(dict.fromkeys(filter(None, (stored.output.branch for stored in deliveries(task)))))


def remote_branches(task: Task) -> list[str]:
    """The names that the task's branch may have on the remote, the one last pushed first."""
    pushed = (event.branch for event in reversed(task.all(ev.BranchPushed)))
    return list(dict.fromkeys((*pushed, *branches(task))))


def heads(task: Task) -> tuple[str, ...]:
    return taken.heads if (taken := task.last(ev.CommitsTakenUp)) else ()


def included(task: Task) -> frozenset[str]:
    return frozenset(taken.included if (taken := task.last(ev.CommitsTakenUp)) else ())


def coder_commits(task: Task, before: int) -> set[str]:
    """Every commit of a coder node, finished or not, that was recorded before that event."""
    made = [(s.seq, s.node, s.output.commit) for s in task.all(ev.OutputStored)]
    made += [(saved.seq, saved.node, saved.commit) for saved in task.all(ev.WorkSaved)]
    return {c for seq, node, c in made if c and seq < before and node.startswith("coder.")}


def first_base(task: Task) -> str:
    """The base of the task's first delivery.

    Checks must fail there, since a later base may already contain the change.
    """
    if task.launch.parent and included(task):
        return task.launch.base_commit
    first = next((stored.seq for stored in deliveries(task)), task.seq + 1)
    earlier = [taken.base for taken in task.all(ev.CommitsTakenUp) if taken.seq < first]
    return earlier[-1] if earlier else task.launch.base_commit


def may_have_merged(task: Task) -> bool:
    """Whether the current base may already contain the task's change."""
    return bool(deliveries(task)) or first_base(task) != task.base


def has_work(task: Task) -> bool:
    return bool(task.all(ev.WorkSaved))


def is_finished_by_hand(task: Task, node: Node) -> bool:
    """Whether a person's commits replace the node's work. A send-back or a new goal ends that."""
    since = task.last_seq(ev.LoopBackTriggered, ev.GoalCorrected)
    return any(
        node.id in taken.by_hand for taken in task.all(ev.CommitsTakenUp) if taken.seq > since
    )


def standing_verdict(task: Task) -> ev.Output | None:
    """The last delivery's verdict, unless a model has worked or a person has objected since."""
    if not (delivered := deliveries(task)):
        return None
    at = delivered[-1].seq
    has_changed = (
        task.last_seq(ev.LoopBackTriggered, ev.BugRecorded, ev.GoalCorrected, ev.WorkSaved) > at
        or any(merge.by_model and merge.seq > at for merge in task.all(ev.HeadsMerged))
        or any(taken.by_hand and taken.seq > at for taken in task.all(ev.CommitsTakenUp))
    )
    return None if has_changed else delivered_verdict(task)


def delivered_verdict(task: Task) -> ev.Output | None:
    """The verdict that the last delivery was made on."""
    at = max((stored.seq for stored in deliveries(task)), default=0)
    verdicts = [stored for stored in task.outputs_stored(FINAL_VERDICT) if stored.seq < at]
    return verdicts[-1].output if verdicts else None


def resolved_with_people(task: Task) -> list[str]:
    """The merge commits in which a model resolved a conflict with the base, or people's work."""
    theirs = {c for taken in task.all(ev.CommitsTakenUp) for c in (taken.base, *taken.heads)}
    merges = (merge for merge in task.all(ev.HeadsMerged) if merge.by_model)
    return [merge.commit for merge in merges if merge.heads[-1] in theirs]


def has_unpushed_delivery(task: Task) -> bool:
    """Whether the task has been pushed before, and has delivered another commit since."""
    pushed = task.last(ev.BranchPushed)
    return bool(pushed and pushed.commit != task.commit(DELIVER))


def pull_request(task: Task) -> str | None:
    opened = (pushed.pull_request for pushed in reversed(task.all(ev.BranchPushed)))
    return next(filter(None, opened), None)


def pull_request_asked(task: Task) -> ev.PullRequestKind | None:
    """The kind of pull request that the next delivery must push, if any.

    Each request is good for one push.
    """
    asked, pushed = task.last(ev.PullRequestAsked), task.last_seq(ev.BranchPushed)
    if asked and asked.seq > pushed:
        return asked.kind
    return None if pushed else task.launch.pull_request


def is_left_behind(task: Task, tip: str, is_ancestor: Callable[[str, str], bool]) -> bool:
    """Whether all of a branch is merged already, and the task has gone on without it."""
    left = (commit for taken in task.all(ev.CommitsTakenUp) for commit in taken.left)
    return any(is_ancestor(tip, commit) for commit in left)
