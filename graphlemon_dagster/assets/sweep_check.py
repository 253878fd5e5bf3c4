"""The asset check that shows a task's sweep."""

from typing import Any

import dagster as dg

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task


def sweep_check(task: Task) -> dict[str, Any] | None:
    """The check's result for the latest sweep, or None if the task's work has never been merged."""
    if not any(swept.result in ("pass", "regression") for swept in task.all(ev.TaskSwept)):
        return None
    swept = task.all(ev.TaskSwept)[-1]
    facts = swept.model_dump(include={"result", "branch", "head", "first_bad_commit", "detail"})
    is_known_bad = swept.result == "regression"
    return {
        "passed": swept.result == "pass",
        "severity": dg.AssetCheckSeverity.ERROR if is_known_bad else dg.AssetCheckSeverity.WARN,
        "metadata": {name: value for name, value in facts.items() if value},
    }
