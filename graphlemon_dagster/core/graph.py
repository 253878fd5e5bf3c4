"""The work graph: a task's nodes, in an order in which they can run."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import dropwhile

from graphlemon_dagster.core.artifacts import ARTIFACT_TYPES, HELD_OUT_SCRIPT, Form
from graphlemon_dagster.core.kinds import Kind, Traits, traits_of
from graphlemon_dagster.core.manifest import Action, Judgment, Stage
from graphlemon_dagster.core.names import NodeId, digest
from graphlemon_dagster.core.values import Value

Fact = str | bool | None

BASELINE = NodeId("baseline")
REVIEW = NodeId("review")
INTEGRATE = NodeId("integrate")
ACCEPTANCE = NodeId("acceptance")
FINAL_VERDICT = NodeId("final_verdict")
DELIVER = NodeId("deliver")
PLAN_NODE: Mapping[Stage, NodeId] = {
    "planner": NodeId("plan_documents"),
    "coder": NodeId("plan_code"),
    "validator": NodeId("plan_validation"),
}


class Node(Value):
    """One step of a task.

    Every default is filled in, so a stored node runs the same in any release.
    """

    id: NodeId
    kind: Kind
    stage: Stage | None = None
    role: str | None = None
    skill: str | None = None
    prompt: str = ""
    artifact: str | None = None
    node_type: str | None = None
    disallowed_tools: tuple[str, ...] = ()
    judgment: Judgment | None = None
    action: Action = "retry_self"
    max_attempts: int | None = None
    loop_target: NodeId | None = None
    depends_on: tuple[NodeId, ...] = ()
    # Ancestors whose output it reads without an edge.
    reads: tuple[NodeId, ...] = ()
    # The other values that the node depends on, such as the test command.
    facts: tuple[Fact, ...] = ()
    # What the code and its checks must share, in a task that has no documents.
    interface: str = ""

    @property
    def name(self) -> str:
        """The id as its plan wrote it."""
        return self.id.partition(".")[2] or self.id

    @property
    def traits(self) -> Traits:
        return traits_of(self.kind, self.stage)

    @property
    def form(self) -> Form:
        """How the node's output is shown."""
        return ARTIFACT_TYPES[self.artifact].form if self.artifact else self.traits.form

    @property
    def is_script(self) -> bool:
        return bool(self.artifact and ARTIFACT_TYPES[self.artifact].is_script)

    @property
    def is_held_out(self) -> bool:
        """Whether the output is a script that the Coder must not see."""
        return self.artifact == HELD_OUT_SCRIPT

    @property
    def acting_role(self) -> str:
        """The role that a send-back reaches. For `integrate` that is the Coder, who merges."""
        return self.role or "coder"

    @property
    def has_varying_target(self) -> bool:
        """Whether its rejections may send back a different node each time."""
        return self.action == "dynamic_loop_back" or self.traits.chooses_target

    @cached_property
    def inputs(self) -> tuple[NodeId, ...]:
        return tuple(dict.fromkeys((*self.reads, *self.depends_on)))

    @cached_property
    def definition(self) -> str:
        # Defaults are left out, so that a field added later does not change stored fingerprints.
        return digest(self.model_dump(exclude_defaults=True))

    def changed(self, **changes: object) -> "Node":
        """A copy with these changes. `model_copy` would keep the stale cached properties."""
        fields = {name: getattr(self, name) for name in Node.model_fields}
        return Node.model_validate(fields | changes)


class Plan(Value):
    """An accepted manifest: its nodes, each after those that it depends on."""

    nodes: tuple[Node, ...] = ()
    behaviour_preserving: bool = False
    interface: str = ""
    # Whether the Planner found that the goal needs no documents, and no further plans.
    small: bool = False


class Graph:
    def __init__(self, nodes: Iterable[Node]) -> None:
        """`nodes` come in graph order: each after its dependencies."""
        self._nodes = {node.id: node for node in nodes}

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes.values())

    def __contains__(self, node_id: object) -> bool:
        return node_id in self._nodes

    def __getitem__(self, node_id: NodeId) -> Node:
        return self._nodes[node_id]

    def from_first_of(self, node_ids: Collection[NodeId]) -> list[Node]:
        """The first of these nodes in graph order, and every node after it."""
        tail = dropwhile(lambda node_id: node_id not in node_ids, self._nodes)
        return [self._nodes[node_id] for node_id in tail]

    def planned(self, stage: Stage) -> list[Node]:
        """The nodes of that stage's plan."""
        return [node for node in self if node.stage == stage and node.traits.is_planned]

    @property
    def scripts(self) -> list[Node]:
        return [node for node in self if node.is_script]

    @property
    def held_out_scripts(self) -> list[Node]:
        return [node for node in self if node.is_held_out]

    def distances(self, node_id: NodeId) -> dict[NodeId, int]:
        """Each strict ancestor, and how many edges away it is."""
        return distances_from(node_id, {node.id: node.depends_on for node in self})

    def descendants(self, roots: Iterable[NodeId]) -> set[NodeId]:
        """Every node that is strictly downstream of any root."""
        reached, below = set(roots), set()
        for node in self:
            if not reached.isdisjoint(node.depends_on):
                reached.add(node.id)
                below.add(node.id)
        return below


def distances_from(start: NodeId, edges: Mapping[NodeId, Iterable[NodeId]]) -> dict[NodeId, int]:
    found: dict[NodeId, int] = {}
    frontier, distance = [start], 0
    while frontier:
        distance += 1
        reached = {other for node in frontier for other in edges.get(node, ())}
        frontier = [node for node in reached if node not in found]
        found |= dict.fromkeys(frontier, distance)
    return found
