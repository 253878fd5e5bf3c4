"""Runs one node: one attempt, stored, then judged."""

from collections.abc import Callable, Mapping

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import next_number
from graphlemon_dagster.core.freshness import output_digest
from graphlemon_dagster.core.graph import Kind, Node
from graphlemon_dagster.core.loops import accept_plan, retry_at_once
from graphlemon_dagster.core.names import NodeId, headline
from graphlemon_dagster.core.next_step import may_run
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work import authoring, baseline, gate, integration, planning, reviewing
from graphlemon_dagster.work.judging import judge
from graphlemon_dagster.work.products import Finding, Product
from graphlemon_dagster.work.workshop import Workshop, faults_journaled

Produce = Callable[[Workshop, Node], Product]
Judge = Callable[[Workshop, Node], Finding]

_KINDS: Mapping[Kind, tuple[Produce, Judge]] = {
    "baseline": (baseline.measure, judge),
    "plan": (planning.plan, planning.check_plan),
    "work": (authoring.work, judge),
    "join": (authoring.join, judge),
    "review": (reviewing.review, reviewing.read_review),
    "integrate": (integration.integrate, judge),
    "acceptance": (gate.run_gate, judge),
    "verdict": (reviewing.give_verdict, reviewing.read_verdict),
    "deliver": (integration.deliver_branch, judge),
}


def run_node(shop: Workshop, node_id: NodeId) -> ev.AttemptJudged | None:
    """The judgment that it reached, or None if the node could not run, or had no need to."""
    with shop.locks.held("node", shop.journal.task_id, node_id):
        if may_run(shop.task, node_id):
            with faults_journaled(shop.store.home, shop.journal):
                return _attempt(shop, shop.task.graph[node_id])
    return None


def _attempt(shop: Workshop, node: Node) -> ev.AttemptJudged | None:
    produce, appraise = _KINDS[node.kind]
    current = shop.task.freshness.current.get(node.id)
    # An output that a crash left unjudged is judged, not made again.
    if not current or not current.output or current.judgment:
        task = shop.journal.update(lambda task: _start(task, node))
        if node.id not in task.freshness.current:
            return None
        _store(shop, node, task.attempts[node.id][-1].number, produce(shop, node))
    if node.id not in shop.task.freshness.current:
        return None  # a person has sent it back meanwhile, so no judge is paid
    finding = appraise(shop, node)
    task = shop.journal.update(lambda task: _judged(task, node, finding))
    if not finding.ok:
        shop.journal.update(lambda task: retry_at_once(task, node.id, shop.limits))
    return task.attempts[node.id][-1].judgment


def _start(task: Task, node: Node) -> list[ev.Event]:
    if not (fingerprint := task.freshness.fingerprints.get(node.id)):
        return []  # a person has just sent one of its inputs back
    number = next_number(task.attempts.get(node.id, ()))
    return [ev.AttemptStarted(node=node.id, attempt=number, fingerprint=fingerprint)]


def _store(shop: Workshop, node: Node, attempt: int, product: Product) -> None:
    (content,) = shop.store.put(product.content)
    output = ev.Output(
        digest=output_digest(node, product.essence or content, product.commit),
        content=content,
        summary=headline(product.summary, 200),
        parent=product.parent,
        commit=product.commit,
        left_out=product.left_out,
        failing=product.failing,
        branch=product.branch,
    )
    shop.journal.append(ev.OutputStored(node=node.id, attempt=attempt, output=output))


def _judged(task: Task, node: Node, finding: Finding) -> list[ev.Event]:
    judged = ev.AttemptJudged(
        node=node.id,
        attempt=task.attempts[node.id][-1].number,
        ok=finding.ok,
        issues=finding.issues,
        targets=finding.targets,
    )
    return [judged, *(accept_plan(task, node, finding.plan) if finding.plan else ())]
