"""Launches a task from a filled-in form: the Launchpad's, or the board's."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.operations.launch import prepare
from graphlemon_dagster.operations.options import Launch
from graphlemon_dagster.store.home import expanded
from graphlemon_dagster.store.store import Store


def launch_from_form(store: Store, form: Mapping[str, Any], say: Say, **overrides: Any) -> Task:
    """Queues a task. A file that the form names is looked for relative to the repository."""
    if not (repo := expanded(written := form.get("repo", ""))).is_absolute():
        raise BadInput(f"The repository must be a full path, and {written!r} is not.")
    files = [item.name for item in fields(Launch) if item.type == Path | None]
    in_repo = {name: repo / expanded(form[name]) if form.get(name) else None for name in files}
    values: dict[str, Any] = {**form, **in_repo, "repo": repo}
    launched = prepare(store, Launch(**values), say, **overrides)
    return store.journal(launched.task).append(launched)
