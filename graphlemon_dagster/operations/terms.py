"""A task's terms, from the settings files and the options that outrank them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.values import Value
from graphlemon_dagster.operations.options import TermOptions
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.files import task_settings, written_keys
from graphlemon_dagster.store.home import Home

_OF_THE_PROJECT = {
    "test_command",
    "setup_command",
    "checks",
    "junit_report",
    "copy_files",
    "sweep_ref",
}
# What `resume` reads again: how the project's code is run, and for how long and by which model.
_READ_AGAIN = _OF_THE_PROJECT | {"sandbox", "timeouts", "models", "effort"}

MOST_COMMAND_BYTES = 100_000


def first_terms(
    home: Home, checkout: Path, options: TermOptions, overrides: Mapping[str, Any]
) -> tuple[ev.Terms, list[str]]:
    """A new task's terms, and notices for the person.

    `overrides` are settings that have no option.
    """
    flags = {**overrides, **_given(options, TaskSettings)}
    limits = flags.pop("loop_limits", None)
    settings, notices = task_settings(home, checkout, flags, limits)
    return ev.Terms(settings=settings, flags=tuple(flags), **_given(options, ev.Terms)), notices


def current_terms(home: Home, task: Task, options: TermOptions | None = None) -> ev.Terms:
    """The task's terms with the settings files read again. Flags still outrank them."""
    old, options = task.terms, options or TermOptions()
    if options.check is not None and not old.check:
        raise BadInput("Only a task that was launched with `--check` can be given another.")
    flags = _given(options, TaskSettings)
    kept = old.settings.model_dump(exclude=_READ_AGAIN - {*old.flags} | {"loop_limits"})
    settings, _ = task_settings(
        home, checkout := Path(task.launch.checkout, task.launch.package), kept | flags
    )
    # A setting that is gone from the file is kept. The file may only be stashed, and that must not
    # switch a check off.
    missing = _OF_THE_PROJECT - written_keys(home, checkout) - flags.keys()
    recorded = {name: getattr(old.settings, name) for name in (*missing, "loop_limits")}
    recorded["checks"] = old.settings.checks | settings.checks
    changes = {
        "settings": settings.model_copy(update=recorded),
        "flags": tuple(dict.fromkeys((*old.flags, *flags))),
    }
    return old.model_copy(update=changes | _given(options, ev.Terms))


def _given(options: TermOptions, holder: type[Value]) -> dict[str, Any]:
    """The options that were given, of those that `holder` has a field for."""
    values = {name: value for name, value in vars(options).items() if name in holder.model_fields}
    given = {
        name: value for name, value in values.items() if value is not None and value is not False
    }
    if "check" in given:
        given["check"] = usable_text(given["check"], "The check", MOST_COMMAND_BYTES)
    return given
