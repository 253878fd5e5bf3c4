"""The title and the body of a task's pull request."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.commit_message import without_orders
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.work.branch.report import report
from graphlemon_dagster.work.branch.scrubbing import scrubber
from graphlemon_dagster.work.outputs import verdict_of

# GitHub refuses a body of more than 65,536 characters.
MOST_BODY_CHARACTERS = 55_000


def pull_request_text(store: Store, clone: Clone, task: Task) -> tuple[str, str]:
    """The title and the body. The title is the subject of the task's first unmerged commit."""
    signed = ("--reverse", "--format=%s", "-F", f"--grep=Graphlemon-Task: {task.id}")
    subjects = clone.git("log", *signed, task.commit(DELIVER), f"^{task.base}")
    body = report(store, task, for_a_pull_request=True)
    if len(body) > MOST_BODY_CHARACTERS:
        body = body.partition("\n<details>\n")[0][:MOST_BODY_CHARACTERS]
        body += f"\n\n`graphlemon report {task.id}` has the rest.\n"
    verdict = verdict_of(store, task)
    if verdict and any(taken.by_hand for taken in task.all(ev.CommitsTakenUp)):
        # After a fix by hand no commit has the verdict's message, so the title is taken from it
        # directly.
        subject = scrubber(store, task)(headline(verdict.commit_message))
        subjects = without_orders(subject) or subjects
    return subjects.partition("\n")[0] or task.title, body
