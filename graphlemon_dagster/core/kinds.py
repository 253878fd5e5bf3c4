"""The kinds of node, and how each behaves.

Other modules ask a node for its traits, and do not test its kind or its stage. Traits are not
stored and are in no fingerprint.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from graphlemon_dagster.core.artifacts import Form
from graphlemon_dagster.core.manifest import Stage

Kind = Literal[
    "baseline", "plan", "work", "join", "review", "integrate", "acceptance", "verdict", "deliver"
]


@dataclass(frozen=True)
class Traits:
    # What the node does, in one sentence. A work node's prompt says that instead.
    duty: str = ""
    # How its output is shown, unless that output is an artifact.
    form: Form = "text"
    # The node comes from a stage's plan. The engine adds all other nodes.
    is_planned: bool = False
    calls_model: bool = False
    # Its output is a plan, so the nodes after it are not known until it is accepted.
    makes_plan: bool = False
    # Its dependents must wait for it, but do not read its output.
    only_orders: bool = False
    # It has no work of its own, and stands for the nodes that it depends on.
    only_joins: bool = False
    # A jury may send it back.
    can_be_blamed: bool = False
    # It is at fault for a conflict that a model resolved badly, and merges again when sent back.
    owns_merges: bool = False
    # Its rejection names the node to send back, which may be another one each time.
    chooses_target: bool = False
    # It writes the branch, so it waits while any rejection is open, and runs again on a resume.
    delivers: bool = False
    # It works on the task's branch, and its edits are delivered. Other nodes work on the base.
    changes_code: bool = False
    # Its worktree is set up, and its commit is the starting point of its dependents.
    runs_code: bool = False
    # It may be told the lines of held-out scripts.
    is_validators: bool = False


_BY_KIND: Mapping[Kind, Traits] = {
    "baseline": Traits(
        "Runs set-up and the checks on the base commit, before any spending.", only_orders=True
    ),
    "plan": Traits(
        "Plans its stage.", calls_model=True, makes_plan=True, only_orders=True, can_be_blamed=True
    ),
    "work": Traits(form="markdown", is_planned=True, calls_model=True, can_be_blamed=True),
    "join": Traits("Joins its inputs, for free.", is_planned=True, only_joins=True),
    "review": Traits(
        "Reviews the documents against the goal.",
        calls_model=True,
        only_orders=True,
        chooses_target=True,
    ),
    "integrate": Traits(
        "Merges the coder nodes' work into one commit, and resolves their conflicts.",
        owns_merges=True,
        changes_code=True,
        runs_code=True,
    ),
    "acceptance": Traits("Runs every check on the merged commit."),
    "verdict": Traits(
        "Rejects a failing gate, or else judges the change.", calls_model=True, only_orders=True
    ),
    "deliver": Traits("Puts the files that were checked on the task's branch.", delivers=True),
}
_BY_STAGE: Mapping[Stage, Mapping[str, Any]] = {
    "planner": {},
    "coder": {"changes_code": True, "runs_code": True},
    "validator": {"is_validators": True, "runs_code": True},
}


@cache
def traits_of(kind: Kind, stage: Stage | None) -> Traits:
    return replace(_BY_KIND[kind], **_BY_STAGE[stage]) if stage else _BY_KIND[kind]
