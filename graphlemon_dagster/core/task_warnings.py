"""Projection: what should a reviewer know, although it does not stop the task?"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some

_NO_TESTS = "There is no test command, so none of the project's own tests ran."


def warnings_of(task: Task) -> list[str]:
    """The task's warnings, as sentences. A warning disappears when the work behind it is redone."""
    found = [] if task.settings.test_command else [_NO_TESTS]
    found += [warning for taken in task.all(ev.CommitsTakenUp) for warning in taken.warnings]
    for node_id, attempt in task.freshness.current.items():
        if attempt.output and attempt.output.dropped:
            found.append(
                f"Changes by {node_id} are not in the commit: {some(attempt.output.dropped)}."
            )
        found += attempt.output.warnings if attempt.output else ()
        found += attempt.judgment.warnings if attempt.judgment else ()
    return list(dict.fromkeys(found))


def flake_warning(check: str, where: str) -> str:
    return (
        f"The check `{check}` is flaky: {where} it failed, and then passed twice on a clean tree."
    )
