"""The names and tags by which a task and its Dagster runs find each other."""

from graphlemon_dagster.core.names import TaskId, underscored

LOCATION = REPOSITORY = "graphlemon"
TASK_TAG = "graphlemon/task"
# The journal's id for a run. A round's Dagster run has the same id, but Dagster chooses a retry
# run's.
RUN_TAG = "graphlemon/run"
SWEEP_TAG = "graphlemon/sweep"
RETRY_TAG = "graphlemon/retry_run"
CLAUDE_POOL = "claude"

_JOB_PREFIX = "task_"


def job_name(task: TaskId) -> str:
    return _JOB_PREFIX + underscored(task)


def task_of(job: str) -> TaskId | None:
    name = job.removeprefix(_JOB_PREFIX)
    return TaskId(name.replace("_", "-")) if name != job else None
