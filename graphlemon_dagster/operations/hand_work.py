"""Takes back work that a person has finished by hand."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.rejections import open_rejections
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import usual_branch
from graphlemon_dagster.vcs.people import fetch_commit, fetch_named
from graphlemon_dagster.work.branch.taking_up import taken_up
from graphlemon_dagster.work.workspace.clones import task_clone


def unchecked_branch(clone: Clone, task: Task) -> str:
    return usual_branch(clone.checkout, f"{task.id}-unchecked")


def hand_in(store: Store, task: Task, ref: str | None) -> list[ev.Event]:
    """The events that take up a person's commits.

    With no `ref`, those are found on the exported or the delivered branch.
    """
    clone = task_clone(store.home, task)
    if ref is not None:
        commits = [fetch_named(clone, task.id, usable_text(ref, "The ref"))]
    else:
        commits = _added_to_exports(clone, task) if clone.checkout.exists else []
    taken = taken_up(store, clone, task, by_hand=commits) if clone.checkout.exists else []
    finished = {node for event in taken for node in event.by_hand}
    answered = (r.case for r in open_rejections(task) if r.source in finished)
    return [*taken, *(ev.RejectionClosed(case=case) for case in answered)]


def _added_to_exports(clone: Clone, task: Task) -> list[str]:
    listing = ("for-each-ref", "--format=%(objectname)")
    tips = clone.checkout.git(*listing, f"refs/heads/{unchecked_branch(clone, task)}*").split()
    known = clone.git(*listing, f"refs/graphlemon/{task.id}/exports").split() if tips else []
    known += [head for taken in task.all(ev.CommitsTakenUp) for head in taken.heads]
    fetched = (fetch_commit(clone, task.id, tip) for tip in tips if tip not in known)
    return [tip for tip in fetched if not any(clone.is_ancestor(tip, old) for old in known)]
