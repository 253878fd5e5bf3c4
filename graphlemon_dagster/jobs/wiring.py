"""What the jobs share: their resources, and how an op gets its `StepContext`."""

from contextlib import suppress
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.links import task_link
from graphlemon_dagster.core.names import TaskId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.tags import TASK_TAG
from graphlemon_dagster.operations.ui_words import in_ui_words
from graphlemon_dagster.resources.claude import ClaudeResource
from graphlemon_dagster.resources.limits import LoopLimits
from graphlemon_dagster.resources.skills import SkillLibraryResource
from graphlemon_dagster.resources.store import StoreResource
from graphlemon_dagster.resources.worktree import WorktreeResource
from graphlemon_dagster.work.context import StepContext

STEP_RESOURCES = {"store", "claude", "worktrees", "skills", "loop_limits"}
# This silences the console only. Everything still reaches the event log, and so the UI.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

RESOURCES: dict[str, Any] = {
    "store": StoreResource(),
    "claude": ClaudeResource(),
    "worktrees": WorktreeResource(),
    "skills": SkillLibraryResource(),
    "loop_limits": LoopLimits(),
}


def step_context(context: dg.OpExecutionContext) -> StepContext:
    """The context for the task that the run is tagged with."""
    if TASK_TAG not in context.run.tags:
        raise dg.Failure(f"The sensors launch this job. By hand, it needs the tag {TASK_TAG}.")
    given = context.resources
    journal = given.store.journal(TaskId(context.run.tags[TASK_TAG]))

    def log(line: str) -> None:
        # A failure to log, as while Dagster's database restarts, must not end a call.
        with suppress(Exception):
            context.log.info(line)

    limits = given.loop_limits.over(journal.read().settings.loop_limits)
    return StepContext(
        given.store, journal, given.claude, given.worktrees(journal), given.skills, limits, log
    )


def run_config(task: Task) -> dict[str, Any]:
    limits = task.settings.loop_limits.model_dump()
    return {"resources": {"loop_limits": {"config": limits}}, **QUIET}


def fail_if_stopped(task: Task) -> None:
    """Fails the op if the task has stopped, so that unfinished work never shows as green."""
    if task.status not in ("running", "done"):
        reason = in_ui_words(task.lifecycle.reason or "It goes on in another run.")
        raise failure(task, f"The task is {task.status}. {reason}")


def failure(task: Task, message: str) -> dg.Failure:
    return dg.Failure(message, metadata=task_link(task.id), allow_retries=False)
