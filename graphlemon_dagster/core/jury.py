"""Who can be blamed for a rejection, and what the votes add up to."""

from collections import Counter
from collections.abc import Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import FINAL_VERDICT, Node
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.rejections import Rejection
from graphlemon_dagster.core.task import Task

FIRST_JURORS, TIE_BREAKER = ("content", "linkage"), "history"
JURORS = (*FIRST_JURORS, TIE_BREAKER)


def failed_node(rejection: Rejection) -> NodeId:
    """The node that a jury starts from.

    A person's feedback counts as a rejection by the verdict.
    """
    return FINAL_VERDICT if rejection.source == ev.PERSON else rejection.source


def candidates(task: Task, failed: NodeId) -> list[NodeId]:
    """The failed node's ancestors whose output a model made, in graph order."""
    ancestors = task.graph.distances(failed)
    return [
        node.id
        for node in task.graph
        if node.id in ancestors and task.last_output(node.id) and can_be_blamed(task, node)
    ]


def votes_on(task: Task, case: str) -> list[ev.VoteCast]:
    votes = [vote for vote in task.all(ev.VoteCast) if vote.case == case]
    return sorted(votes, key=lambda vote: JURORS.index(vote.juror))


def jurors_due(task: Task, rejection: Rejection) -> list[str]:
    """The jurors to call next. The third is called only if that vote could change the ruling."""
    votes = {vote.juror: vote for vote in votes_on(task, rejection.case)}
    if unheard := [juror for juror in FIRST_JURORS if juror not in votes]:
        return unheard
    one, other = (votes[juror] for juror in FIRST_JURORS)
    is_a_candidate = one.target in candidates(task, failed_node(rejection))
    on_one_cause = one.kind == "environment" or (one.target == other.target and is_a_candidate)
    they_agree = one.kind == other.kind and on_one_cause
    return [] if they_agree or TIE_BREAKER in votes else [TIE_BREAKER]


def tally(task: Task, rejection: Rejection) -> ev.VotesTallied:
    votes, choices = votes_on(task, rejection.case), candidates(task, failed_node(rejection))

    def ruling(
        target: NodeId | None, kind: ev.DefectKind, backers: Sequence[ev.VoteCast]
    ) -> ev.VotesTallied:
        # Only the best matching diagnosis is passed on, since the others would repeat it.
        closest = sorted(backers, key=lambda vote: (not vote.detail.strip(), vote.kind != kind))
        diagnosis = closest[0].detail if closest else ""
        majority = len(backers) >= 2
        return ev.VotesTallied(
            case=rejection.case, target=target, kind=kind, diagnosis=diagnosis, majority=majority
        )

    if len(outside := [vote for vote in votes if vote.kind == "environment"]) >= 2:
        return ruling(None, "environment", outside)
    votes = [vote for vote in votes if vote.target in choices and vote not in outside]
    counts = Counter(NodeId(vote.target) for vote in votes)
    chosen = next((node for node, count in counts.items() if count >= 2), None)
    target = chosen or _without_majority(task, rejection, choices, set(counts))
    backers = [vote for vote in votes if vote.target == target]
    systemic = chosen and 2 * sum(vote.kind == "skill_defect" for vote in backers) > len(backers)
    return ruling(target, "skill_defect" if systemic else "content_error", backers)


def can_be_blamed(task: Task, node: Node) -> bool:
    if node.traits.owns_merges:
        return any(merge.by_model and merge.node == node.id for merge in task.all(ev.HeadsMerged))
    return node.traits.can_be_blamed


def _without_majority(
    task: Task, rejection: Rejection, choices: Sequence[NodeId], voted_for: set[NodeId]
) -> NodeId:
    coders = [node.id for node in task.graph.planned("coder") if node.id in choices]
    if failed_node(rejection) == FINAL_VERDICT and coders:
        # Without a majority a coder node is chosen, never a check, so that doubt cannot weaken a
        # check.
        changed = [node for node in coders if task.output(node).commit != task.output(node).parent]
        pool = [node for node in coders if node in voted_for] or changed or coders
    else:
        distances = task.graph.distances(failed_node(rejection))
        nearest = min(distances[node] for node in choices)
        pool = [node for node in choices if distances[node] == nearest]
    send_backs = Counter(node for loop in task.all(ev.LoopBackTriggered) for node in loop.targets)
    return min(pool, key=lambda node: send_backs[node])
