"""Base classes for frozen values, and plain words for what is wrong with one."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from graphlemon_dagster.core.wording import some


class Value(BaseModel):
    # Validators are built on first use, so that a command pays only for those that it needs.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Written(Value):
    """A value that people write by hand, so the letter case of its keys does not matter."""

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, given: Any) -> Any:
        return lower_keys(given)


def lower_keys(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    folded = {str(key).lower(): value for key, value in given.items()}
    if len(folded) < len(given):
        raise ValueError("a key is given twice, in different letter case")
    return folded


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


AnyCase = BeforeValidator(_lower)


def problems(error: ValidationError) -> str:
    """Names each key at fault, with the cause. Values are left out, since one may be a password."""
    found = []
    for item in error.errors():
        where = ".".join(str(part) for part in item["loc"])
        unknown = item["type"] == "extra_forbidden"
        cause = "unknown key" if unknown else item["msg"].removeprefix("Value error, ")
        found.append(f"{where}: {cause}" if where else cause)
    return some(found, between="; ")
