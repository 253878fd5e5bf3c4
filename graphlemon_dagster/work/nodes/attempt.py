"""One attempt at a node: its output is stored, and then judged."""

from collections.abc import Callable

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import next_number
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.loops import accept_plan, retry_at_once
from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.work.nodes.results import Finding


def attempt(
    journal: Journal,
    node: Node,
    limits: Limits,
    produce: Callable[[Task], ev.Output],
    judge: Callable[[Task], Finding],
) -> ev.AttemptJudged | None:
    """Runs and judges the node. Returns None if a person sent it or an input back meanwhile."""
    current = journal.read().freshness.current.get(node.id)
    # An output that a crash left unjudged is judged, not made again.
    if not current or not current.output or current.judgment:
        task = journal.update(lambda task: _started(task, node))
        if node.id not in task.freshness.current:
            return None
        number = task.attempts[node.id][-1].number
        journal.append(ev.OutputStored(node=node.id, attempt=number, output=produce(task)))
    if node.id not in (task := journal.read()).freshness.current:
        return None
    finding = judge(task)
    task = journal.update(lambda task: _judged(task, node, finding))
    if not finding.ok:
        journal.update(lambda task: retry_at_once(task, node.id, limits))
    return task.attempts[node.id][-1].judgment


def _started(task: Task, node: Node) -> list[ev.Event]:
    if not (fingerprint := task.freshness.fingerprints.get(node.id)):
        return []  # a person has just sent one of its inputs back
    number = next_number(task.attempts.get(node.id, ()))
    return [ev.AttemptStarted(node=node.id, attempt=number, fingerprint=fingerprint)]


def _judged(task: Task, node: Node, finding: Finding) -> list[ev.Event]:
    judged = ev.AttemptJudged(
        node=node.id,
        attempt=task.attempts[node.id][-1].number,
        ok=finding.ok,
        issues=finding.issues,
        targets=finding.targets,
        warnings=finding.warnings,
        for_planted_faults=finding.for_planted_faults,
    )
    return [judged, *(accept_plan(task, node, finding.plan) if finding.plan else ())]
