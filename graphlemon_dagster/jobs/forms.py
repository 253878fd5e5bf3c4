"""What the two jobs that people launch by hand have in common."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import dagster as dg

from graphlemon_dagster.agent.claude.billing import billing_notice
from graphlemon_dagster.assets.links import task_link
from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.tags import TASK_TAG
from graphlemon_dagster.operations.options import kind_of
from graphlemon_dagster.operations.ui_words import in_ui_words


@contextmanager
def plain_failures() -> Iterator[None]:
    """Turns bad input into a Dagster failure that has a message, and no stack trace."""
    try:
        yield
    except GraphlemonError as error:
        # This is safe to change, since the run has its own process and ends with this step.
        sys.tracebacklimit = 0
        raise dg.Failure(in_ui_words(str(error)), allow_retries=False) from None


def form_fields(options: type[Any]) -> dict[str, dg.Field]:
    """A Launchpad field for each option. A path is written as text."""
    return {
        item.name: dg.Field(
            dg.Noneable(kind_of(item)) if item.default is None else kind_of(item),
            default_value=str(item.default) if isinstance(item.default, Path) else item.default,
            description=item.metadata["help"],
        )
        for item in fields(options)
    }


def blank_form(form: Mapping[str, dg.Field], **first: str) -> dict[str, Any]:
    """Every field at its default, so that the Launchpad shows what can be set."""
    defaults = {name: item.default_value for name, item in form.items() if item.default_provided}
    return {"config": defaults | first}


def link_to(context: dg.OpExecutionContext, task: Task) -> dg.Output[None]:
    context.instance.add_run_tags(context.run_id, {TASK_TAG: task.id})
    if task.status in ACTIVE:
        context.log.info(f"The sensors take it from here. {billing_notice()}")
    return dg.Output(None, metadata=task_link(task.id) | {"status": task.status})
