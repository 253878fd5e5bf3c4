"""Loop limits, as Dagster config."""

from dataclasses import dataclass
from typing import Any

import dagster as dg
from pydantic import Field

from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.store.files import validated


@dataclass(frozen=True)
class GivenLimits:
    """The limits that a run's config sets."""

    changes: dict[str, Any]

    def over(self, defaults: Limits) -> Limits:
        return validated(Limits, defaults.with_changes(self.changes), "loop_limits")


class LoopLimits(dg.ConfigurableResource[GivenLimits]):
    """How often work may be sent back. What is left out comes from the settings."""

    default: int | None = Field(default=None, description="Send-backs from one node to one target.")
    total: int | None = Field(
        default=None, description="Send-backs from a node whose target varies."
    )
    ceiling: int | None = Field(default=None, description="The most that a plan may ask for.")
    by_key: dict[str, int] | None = Field(
        default=None, description='Limits by target, as in {"coder:*": 2, "planner:sdd": 1}.'
    )

    def create_resource(self, context: dg.InitResourceContext) -> GivenLimits:
        return GivenLimits(self.model_dump(exclude_none=True))
