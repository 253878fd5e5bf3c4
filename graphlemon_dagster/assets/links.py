"""Links from Dagster's pages to the board, which the same server shows."""

from typing import Any

import dagster as dg

BOARD = "/tasks"


def task_page(task: str) -> str:
    return f"{BOARD}/{task}"


def skill_page(task: str, version: str) -> str:
    return f"{task_page(task)}/skills/{version}"


def task_link(task: str) -> dict[str, Any]:
    """A link to the task's page, as Dagster metadata."""
    return {"task": dg.MetadataValue.url(task_page(task))}
