"""A task's shape: all that the engine adds to its plans, to make its graph.

A task records its shape when it is launched. So a release can give new tasks another graph, while
stored tasks keep their fingerprints and pay for nothing again.
"""

from typing import Literal

from pydantic import Field

from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.kinds import Kind
from graphlemon_dagster.core.manifest import Action, Stage
from graphlemon_dagster.core.values import Value


class Part(Value):
    """How the engine sets up its own nodes of one kind."""

    role: str | None = None
    skill: str | None = None
    action: Action = "retry_self"
    # The names of the task's facts that go into the node's fingerprint, such as `test_command`.
    facts: tuple[str, ...] = ()


class Shape(Value):
    """The engine's part of a graph.

    A new field needs a default that leaves stored graphs as they were.
    """

    parts: dict[Kind, Part]
    # For each stage and for the verdict, the types of the Planner's documents that it is given.
    documents: dict[Stage | Literal["verdict"], tuple[str, ...]]
    # The plans for stages that skip their plan call, as for a small goal. If this is empty, none
    # skips it.
    stock_plans: dict[Stage, Plan] = Field(default_factory=dict)

    def part(self, kind: Kind) -> Part:
        return self.parts.get(kind, Part())


_COMMANDS = ("setup_command", "test_command", "junit_report", "check")
_FIRST_FACTS = (*_COMMANDS, "behaviour_preserving", "fix_failing")

# Format 1 recorded no shape, and its tasks have this one. It must never change.
FIRST_SHAPE = Shape(
    parts={
        "baseline": Part(facts=_FIRST_FACTS),
        "plan": Part(skill="design-dynamic-work-graph"),
        "review": Part(role="planner_reviewer", action="loop_back"),
        "acceptance": Part(facts=_FIRST_FACTS),
        "verdict": Part(role="validator", action="dynamic_loop_back"),
        "deliver": Part(facts=("task",)),
    },
    documents={
        "coder": ("brd", "prd", "sdd", "benchmark"),
        # The Validator gives a second opinion, so it is not shown the Planner's scenarios.
        "validator": ("brd", "prd", "sdd"),
        "verdict": ("brd", "prd", "sdd", "benchmark"),
    },
)

_GATE_FACTS = (*_FIRST_FACTS, "base", "checks")

# The shape that a new task gets. The launch adds the stock plans, which name its roles' Skills.
CURRENT_SHAPE = Shape(
    parts=FIRST_SHAPE.parts
    | {
        "baseline": Part(facts=(*_GATE_FACTS, "conditions")),
        "integrate": Part(facts=("base",)),
        "acceptance": Part(facts=_GATE_FACTS),
    },
    documents=FIRST_SHAPE.documents,
)
