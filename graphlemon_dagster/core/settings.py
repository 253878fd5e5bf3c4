"""The settings, with their defaults and the values that each accepts."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.reports import OWN_CHECK, SET_UP, TEST_COMMAND
from graphlemon_dagster.core.values import AnyCase, Value, Written, lower_keys


def _inside_repository(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] == "/" or ".." in parts or "\0" in path:
        raise ValueError("must be a relative path inside the repository")
    if any("**" in part and part != "**" for part in parts):
        raise ValueError("** must stand alone between slashes")
    return path


def _full_path(path: str) -> str:
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError("must start with / or ~/")
    return path


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w :-]{0,59}", name):
        raise ValueError("a check's name is up to 60 letters, digits, spaces, hyphens and colons")
    if name in (SET_UP, TEST_COMMAND, OWN_CHECK):
        raise ValueError("is the name of one of the gate's own checks")
    return name


def _cron(text: str) -> str:
    if len(text.split()) != 5:
        raise ValueError('must have five fields, like "0 2 * * *"')
    return text


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError("is not a time zone; write one like Europe/Paris") from None
    return name


Count = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]
Dollars = Annotated[float, Field(gt=0, strict=True)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86400, strict=True)]
Command = Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")]
InsidePath = Annotated[str, AfterValidator(_inside_repository)]
CheckName = Annotated[str, AfterValidator(_check_name)]
FullPath = Annotated[str, AfterValidator(_full_path)]
ApprovalSubject = Literal["documents", "plans"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]


class Limits(Value):
    """How often work may be sent back. `by_key` holds the keys like `coder:*`."""

    default: Count = 3
    total: Count = 5
    ceiling: Count = 10
    by_key: dict[str, Count] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = lower_keys(given)
        keyed = {key: value for key, value in given.items() if ":" in key}
        plain = {key: value for key, value in given.items() if ":" not in key}
        return {**plain, "by_key": keyed} if keyed else plain

    def with_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        by_key = self.by_key | lower_keys(changes.get("by_key", {}))
        return {**self.model_dump(), **changes, "by_key": by_key}


class Timeouts(Written):
    call: Seconds = 3600
    check: Seconds = 1800
    # The time for all planted faults together. With 0, none is planted.
    planted_faults: Annotated[float, Field(ge=0, le=7 * 86400, strict=True)] = 120


class Sandbox(Written):
    mode: Annotated[Literal["required", "off"], AnyCase] = "required"
    setup_network: Annotated[Literal["proxy", "host"], AnyCase] = "proxy"
    allowed_domains: tuple[str, ...] = ()
    local_ports: tuple[Annotated[int, Field(ge=1, le=65535)], ...] = ()
    allow_read: tuple[FullPath, ...] = ()
    allow_write: tuple[FullPath, ...] = ()
    pass_env: tuple[str, ...] = ()


class Sweep(Written):
    cron: Annotated[str, AfterValidator(_cron)] = "0 2 * * *"
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    days: Positive = 90


class TaskSettings(Written):
    """What a task records at its launch."""

    test_command: Command | None = None
    setup_command: Command | None = None
    checks: Annotated[dict[CheckName, Command], BeforeValidator(lower_keys)] = Field(
        default_factory=dict
    )
    junit_report: (
        Annotated[str, AfterValidator(lambda path: path and _inside_repository(path))] | None
    ) = None
    copy_files: tuple[InsidePath, ...] = ()
    sweep_ref: str | None = None
    budget_usd: Dollars = 25
    max_parallel: Positive = 4
    approve: tuple[Annotated[ApprovalSubject, AnyCase], ...] = ()
    timeouts: Timeouts = Field(default_factory=Timeouts)
    loop_limits: Limits = Field(default_factory=Limits)
    models: Annotated[dict[str, str], BeforeValidator(lower_keys)] = Field(default_factory=dict)
    effort: Annotated[dict[str, Annotated[Effort, AnyCase]], BeforeValidator(lower_keys)] = Field(
        default_factory=dict
    )
    sandbox: Sandbox = Field(default_factory=Sandbox)

    @property
    def conditions(self) -> str:
        """A digest of the settings that any command's result depends on."""
        # Defaults are left out, so that a setting added later does not change stored fingerprints.
        named = self.model_dump(
            include={"junit_report", "copy_files", "sandbox"}, exclude_defaults=True
        )
        return digest(named, float(self.timeouts.check))


class Settings(TaskSettings):
    """The home's settings file.

    The keys added here belong to the installation, and are never journaled.
    """

    daily_budget_usd: Dollars = 100
    max_active_tasks: Positive = 2
    notify: tuple[str, ...] = ()
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    executor: Annotated[Literal["threads", "multiprocess", "celery"], AnyCase] = "threads"
    sweep: Sweep = Field(default_factory=Sweep)

    @model_validator(mode="after")
    def _celery_needs_redis(self) -> Self:
        broker = self.broker_url.get_secret_value() if self.broker_url else ""
        if self.executor == "celery" and not broker.startswith("redis"):
            raise ValueError(
                'executor = "celery" needs a broker_url, like redis://127.0.0.1:6379/0'
            )
        return self
