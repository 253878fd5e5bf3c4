"""What the two jobs that people launch by hand have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from graphlemon_dagster.agent.credentials import billing_notice, who_pays
from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.tags import LOCATION, REPOSITORY, TASK_TAG, job_name


@contextmanager
def plain_failures() -> Iterator[None]:
    """The message that the command line would print, as the step's failure."""
    try:
        yield
    except GraphlemonError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def blank_form(fields: type[dg.Config], **first: str) -> dict[str, Any]:
    """Every field at its default, so that the Launchpad shows what can be set."""
    return {"config": {name: field.default for name, field in fields.model_fields.items()} | first}


def link_to(context: dg.OpExecutionContext, task: Task) -> dg.Output[None]:
    context.instance.add_run_tags(context.run_id, {TASK_TAG: task.id})
    context.log.info(
        "The sensors take it from here. Its job, linked below, is listed in a few seconds."
    )
    context.log.info(billing_notice(who_pays()))
    metadata: dict[str, Any] = {
        "task": task.id,
        "job": dg.MetadataValue.job(job_name(task.id), LOCATION, repository_name=REPOSITORY),
        "status": task.status,
    }
    return dg.Output(None, metadata=metadata)
