"""Reads the files that people write: settings, goals and plans."""

import os
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.narrowing import HOME_ONLY, narrowed
from graphlemon_dagster.core.settings import Sandbox, Settings, TaskSettings
from graphlemon_dagster.core.spending import SCRIPTED_MODEL
from graphlemon_dagster.core.values import problems
from graphlemon_dagster.store.home import SETTINGS_FILE, Home, expanded

M = TypeVar("M", bound=BaseModel)

MOST_SETTINGS_BYTES = 1_000_000


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise BadInput(f"{path} is over the limit of {most_bytes:,} bytes.")
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def validated(model: type[M], data: Any, origin: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise BadInput(f"{origin}: {problems(error)}") from None


def home_settings(home: Home) -> Settings:
    settings = validated(Settings, _read_toml(home.settings_file), home.settings_file)
    if settings.executor == "celery" and not find_spec("dagster_celery"):
        raise BadInput('executor = "celery" needs the extra `celery`. Install graphlemon with it.')
    return settings


def task_settings(
    home: Home, checkout: Path, flags: dict[str, Any], limits: dict[str, Any] | None = None
) -> tuple[TaskSettings, list[str]]:
    """Merges the home's file, the repository's and the flags. Also returns notices to print."""
    path = checkout / SETTINGS_FILE
    written = _read_toml(path) if path != home.settings_file else {}
    if refused := sorted(HOME_ONLY & {key.lower() for key in written}):
        raise BadInput(
            f"{path}: {', '.join(refused)} cannot be set by a repository. "
            f"Move it to {home.settings_file}."
        )
    settings, held = narrowed(home_settings(home), validated(TaskSettings, written, path))
    if SCRIPTED_MODEL in settings.models.values():
        # Its calls are not counted against the day's budget, and a gateway might serve any name.
        raise BadInput(f"models: {SCRIPTED_MODEL} is only for the demo. Name a real model.")
    notices = [f"{path} may only lower {key}, so your own value stands." for key in held]
    notices += _without_effect(settings.sandbox)
    given = flags | {"loop_limits": settings.loop_limits.with_changes(limits or {})}
    return validated(TaskSettings, settings.model_dump() | given, "The options"), notices


def written_keys(home: Home, checkout: Path) -> set[str]:
    """The settings that either file gives a value."""
    files = (home.settings_file, checkout / SETTINGS_FILE)
    return {key.lower() for file in files for key in _read_toml(file)}


def _without_effect(sandbox: Sandbox) -> list[str]:
    lent = (*sandbox.allow_read, *sandbox.allow_write)
    return [
        *(
            f"{name} does not exist, so it is not lent."
            for name in lent
            if not os.access(expanded(name), os.F_OK)
        ),
        *(
            f"allowed_domains: {name} is not a host, like example.com or *.example.com."
            for name in sandbox.allowed_domains
            if "/" in name or name.startswith(".")
        ),
    ]


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        return tomllib.loads(read_text(path, MOST_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply.") from None
