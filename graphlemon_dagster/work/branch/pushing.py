"""Pushes a task's delivered commit. A push is never forced."""

from itertools import chain, count

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.people import fetch_remote_tip
from graphlemon_dagster.vcs.remotes import push, push_remote, remote_head


def require_remote(clone: Clone, branch: str) -> str:
    if not (remote := push_remote(clone.checkout, branch)):
        raise BadInput(
            f"{clone.checkout.root} has no remote to push to. Add one named origin, or set "
            "remote.pushDefault."
        )
    return remote


def push_delivery(clone: Clone, task: Task, remote: str) -> str:
    """Pushes, and returns the remote's branch.

    That keeps its name even if the local one changed.
    """
    delivered, git = task.output(DELIVER), clone.users_git
    assert delivered.commit and delivered.branch
    stem = state.branches(task)[0]
    spare = (f"{stem}-{number}" for number in count(2))
    known = {
        name: fetch_remote_tip(clone, task.id, remote, name) for name in state.remote_branches(task)
    }
    for name, tip in known.items():
        if tip and clone.is_ancestor(delivered.commit, tip):
            return name
        if tip and clone.is_ancestor(tip, delivered.commit):
            push(git, remote, delivered.commit, name)
            return name
        if tip and not state.is_left_behind(task, tip, clone.is_ancestor):
            raise BadInput(
                f"{remote}/{name} has commits that the task lacks. `graphlemon update {task.id}` "
                "takes them up."
            )
    name = next(n for n in chain([delivered.branch], spare) if not remote_head(git, remote, n))
    push(git, remote, delivered.commit, name)
    return name
