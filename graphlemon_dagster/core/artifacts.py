"""The types of artifact: the named outputs of a task, which Dagster shows as assets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from graphlemon_dagster.core.manifest import Stage

# How a text is shown. A "report" is Markdown that the engine wrote, and so needs no escaping.
Form = Literal["markdown", "report", "text", "diff"]

HELD_OUT_SCRIPT = "validator_test_script"


@dataclass(frozen=True)
class ArtifactType:
    meaning: str
    # The stages whose plans may name this type.
    stages: tuple[Stage, ...]
    form: Form = "markdown"
    # The gate runs a script as one of its checks.
    is_script: bool = False
    # The engine makes this artifact. A plan that names it only marks a node as a contributor.
    is_the_engines: bool = False


ARTIFACT_TYPES: Mapping[str, ArtifactType] = {
    "brd": ArtifactType("Business requirements", ("planner",)),
    "prd": ArtifactType("Product requirements", ("planner",)),
    "sdd": ArtifactType("Detailed design", ("planner",)),
    "benchmark": ArtifactType("The Planner's acceptance scenarios", ("planner",)),
    "test_dataset": ArtifactType("The Planner's test data", ("planner",), "text"),
    "test_script": ArtifactType("The Planner's check", ("planner",), "text", is_script=True),
    "validator_benchmark": ArtifactType("The Validator's own scenarios", ("validator",)),
    "validator_test_dataset": ArtifactType("The Validator's test data", ("validator",), "text"),
    HELD_OUT_SCRIPT: ArtifactType("The held-out check", ("validator",), "text", is_script=True),
    "code_diff": ArtifactType(
        "The change, as git reports it", ("coder", "validator"), "diff", is_the_engines=True
    ),
    "test_report": ArtifactType(
        "Every check, on the base and on the change",
        ("coder", "validator"),
        "report",
        is_the_engines=True,
    ),
}


def artifacts_for(stage: Stage) -> list[str]:
    """The types that a plan of this stage may name."""
    return [name for name, known in ARTIFACT_TYPES.items() if stage in known.stages]
