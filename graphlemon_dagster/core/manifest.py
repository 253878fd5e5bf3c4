"""A plan as a model or a person writes it. `plan_rules` says whether it makes sense."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, ConfigDict, Field

from graphlemon_dagster.core.values import AnyCase, Written

Stage = Literal["planner", "coder", "validator"]
Action = Literal["retry_self", "loop_back", "dynamic_loop_back", "hard_fail"]
Name = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
Keyword = Annotated[str, AnyCase]

STAGES: tuple[Stage, ...] = ("planner", "coder", "validator")


class Judgment(Written):
    kind: Annotated[Literal["none", "mechanical", "llm"], AnyCase] = "none"
    check_ref: Keyword | None = None
    judge_prompt: str | None = None


class OnFail(Written):
    action: Annotated[Action, AnyCase] = "retry_self"
    max_attempts: int | None = Field(
        default=None, ge=0, description="How often it may send work back."
    )


class Promotion(Written):
    artifact_type: Keyword


class Tools(Written):
    disallowed_tools: tuple[str, ...] = ()


def _allow_id(schema: dict[str, Any]) -> None:
    """Adds `id` to the schema, since pydantic publishes only a field's first alias."""
    schema["properties"]["id"] = {"type": "string", "description": "Another name for node_id."}
    schema["required"].remove("node_id")


class NodeSpec(Written):
    model_config = ConfigDict(json_schema_extra=_allow_id)

    node_id: Name = Field(validation_alias=AliasChoices("node_id", "id"))
    depends_on: tuple[Name, ...] = ()
    task_prompt: str | None = None
    artifact_type: Keyword | None = None
    promotes_to_artifact: Promotion | None = None
    node_type: str | None = None
    subagent_type: Keyword | None = None
    skill_ref: Keyword | None = None
    tools: Tools | None = None
    judgment: Judgment | None = None
    on_fail: OnFail | None = None

    @property
    def artifact(self) -> str | None:
        promotion = self.promotes_to_artifact
        return promotion.artifact_type if promotion else self.artifact_type

    @property
    def disallowed_tools(self) -> tuple[str, ...]:
        return self.tools.disallowed_tools if self.tools else ()


class Edge(Written):
    source: Name = Field(alias="from")
    target: Name = Field(alias="to")
    edge_type: Annotated[Literal["needs_judgment", "zero_token", "on_failure"], AnyCase] = (
        "needs_judgment"
    )


class Manifest(Written):
    """One stage's part of the work graph."""

    nodes: tuple[NodeSpec, ...]
    edges: tuple[Edge, ...] = ()
    # The names and behaviour that code and checks must agree on. A longer text would be a design,
    # and need a review.
    interface: str | None = Field(default=None, max_length=12_000)
    # Whether the goal is a pure refactoring. Only a validator plan can declare that.
    behaviour_preserving: bool = False
