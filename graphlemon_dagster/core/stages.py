"""Sets the three stages' plans between the engine's own nodes, to make a task's one graph."""

from collections.abc import Collection, Mapping, Sequence

from graphlemon_dagster.core.events import Terms
from graphlemon_dagster.core.graph import (
    ACCEPTANCE,
    BASELINE,
    DELIVER,
    DOCUMENTS,
    FINAL_VERDICT,
    INTEGRATE,
    PLAN_NODE,
    REVIEW,
    Graph,
    Node,
    Plan,
)
from graphlemon_dagster.core.manifest import Stage
from graphlemon_dagster.core.names import NodeId, TaskId

PLANNING_SKILL = "design-dynamic-work-graph"


def build_graph(
    task: TaskId, terms: Terms, plans: Mapping[Stage, Plan], by_hand: Collection[Stage]
) -> Graph:
    """A stage that is not in `plans` is not known yet; one that is `by_hand` has no plan node."""

    def stage(name: Stage, after: NodeId, reads: tuple[NodeId, ...] = ()) -> list[Node]:
        known = _ids(nodes)
        head = [] if name in by_hand else [_plan_node(name, after, reads, known)]
        root = head[0].id if head else after
        return head + _attached(plans.get(name, Plan()), root, reads, known)

    nodes = [Node(id=BASELINE, kind="baseline", facts=terms.gate_facts)]
    documents = stage("planner", BASELINE)
    nodes += [*documents, _review(documents)] if documents else []
    reviewed = nodes[-1].id
    specification = tuple(node.id for node in documents if node.artifact in DOCUMENTS)
    # The Validator gives a second opinion, so it is not shown the Planner's scenarios.
    unbiased = tuple(node.id for node in documents if node.artifact in DOCUMENTS[:-1])
    code = stage("coder", reviewed, specification)
    nodes += [*code, _integrate(code)]
    checks = stage("validator", reviewed, unbiased)
    nodes += checks
    nodes += _gate(task, terms, nodes, checks, specification)
    return Graph(nodes)


def _plan_node(
    stage: Stage, after: NodeId, reads: tuple[NodeId, ...], known: Sequence[NodeId]
) -> Node:
    return Node(
        id=PLAN_NODE[stage],
        kind="plan",
        stage=stage,
        role=stage,
        skill=PLANNING_SKILL,
        depends_on=(after,),
        reads=reads,
        facts=tuple(node for node in known if node.startswith("planner.")),
    )


def _attached(
    plan: Plan, root: NodeId, reads: tuple[NodeId, ...], known: Collection[NodeId]
) -> list[Node]:
    own = set(_ids(plan.nodes))
    attached = []
    for node in plan.nodes:
        # A stale plan may name a document that is gone. It is made again before its nodes run.
        kept = tuple(other for other in node.depends_on if other in own or other in known)
        depends_on = (root, *kept) if own.isdisjoint(kept) else kept
        attached.append(node.changed(depends_on=depends_on, reads=reads))
    return attached


def _review(documents: Sequence[Node]) -> Node:
    return Node(
        id=REVIEW,
        kind="review",
        role="planner_reviewer",
        action="loop_back",
        depends_on=_leaves(documents),
        reads=_ids([node for node in documents if node.kind != "plan"]),
    )


def _integrate(code: Sequence[Node]) -> Node:
    return Node(
        id=INTEGRATE,
        kind="integrate",
        artifact="code_diff",
        depends_on=_leaves(code),
        reads=_ids(code),
    )


def _gate(
    task: TaskId,
    terms: Terms,
    before: Sequence[Node],
    checks: Sequence[Node],
    specification: tuple[NodeId, ...],
) -> list[Node]:
    acceptance = Node(
        id=ACCEPTANCE,
        kind="acceptance",
        artifact="test_report",
        depends_on=(INTEGRATE, *_leaves(checks)),
        reads=_ids([node for node in before if node.artifact]),
        facts=terms.gate_facts,
    )
    verdict = Node(
        id=FINAL_VERDICT,
        kind="verdict",
        role="validator",
        action="dynamic_loop_back",
        depends_on=(ACCEPTANCE,),
        reads=(*specification, INTEGRATE, *_ids([n for n in checks if n.kind != "plan"])),
    )
    deliver = Node(
        id=DELIVER, kind="deliver", depends_on=(FINAL_VERDICT,), reads=(INTEGRATE,), facts=(task,)
    )
    return [acceptance, verdict, deliver]


def _ids(nodes: Sequence[Node]) -> tuple[NodeId, ...]:
    return tuple(node.id for node in nodes)


def _leaves(nodes: Sequence[Node]) -> tuple[NodeId, ...]:
    needed = {other for node in nodes for other in node.depends_on}
    return tuple(node.id for node in nodes if node.id not in needed)
