"""Looks into a task's work for free, and changes nothing: `diff` and `check`."""

import secrets

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.reports import GateReport
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.operations.terms import current_terms
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.sandbox.network.permit import Permit
from graphlemon_dagster.sandbox.terminal import open_shell
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import tip_of
from graphlemon_dagster.vcs.people import fetch_commit, fetch_named
from graphlemon_dagster.work.branch.so_far import work_so_far
from graphlemon_dagster.work.checks.gate import run_gate
from graphlemon_dagster.work.workspace.clones import clone_with_checkout, task_clone
from graphlemon_dagster.work.workspace.copied_secrets import task_secrets
from graphlemon_dagster.work.workspace.set_up import describe_set_up, set_up
from graphlemon_dagster.work.workspace.workspaces import Workspaces


def change_so_far(store: Store, task: Task) -> str:
    """The task's change as a patch. Work that conflicts with the rest follows as a second patch."""
    clone = task_clone(store.home, task)
    tips = _work(clone, task)
    patches = (clone.diff(clone.git("merge-base", task.base, tip), tip) for tip in tips)
    return task_secrets(store.home, task).mask("".join(patches))


def check(store: Store, task: Task, ref: str | None, say: Say) -> GateReport:
    """Runs the gate, with the settings that `resume` would read, and without planted faults."""
    task, workspaces, commit = _subject(store, task, ref)
    return run_gate(store, workspaces, task, commit, say)


def shell(store: Store, task: Task, ref: str | None, say: Say) -> int:
    task, workspaces, commit = _subject(store, task, ref)
    with workspaces.open("shell", commit) as workspace:
        if task.settings.setup_command:
            say(describe_set_up(set_up(workspace)))
        say(f"This is {commit[:12]} in the sandbox. What you change here is thrown away.")
        return open_shell(workspace.confinement, Permit(None, task.settings.sandbox.local_ports))


def _work(clone: Clone, task: Task) -> list[str]:
    """The commits of the task's work.

    For a finished task, they include what people added to its local branch.
    """
    delivered = task.output(DELIVER) if task.status == "done" and clone.checkout.exists else None
    tip = delivered and tip_of(clone.checkout.git, delivered.branch or "")
    if delivered and tip and tip != delivered.commit:
        return [fetch_commit(clone, task.id, tip)]
    return work_so_far(clone, task)


def _subject(store: Store, task: Task, ref: str | None) -> tuple[Task, Workspaces, str]:
    clone = clone_with_checkout(store.home, task)
    terms = current_terms(store.home, task)
    timeouts = terms.settings.timeouts.model_copy(update={"planted_faults": 0})
    settings = terms.settings.model_copy(update={"timeouts": timeouts})
    as_if = ev.TaskResumed(seq=task.seq + 1, terms=terms.model_copy(update={"settings": settings}))
    if ref is None:
        commit = _work(clone, task)[0]
    else:
        commit = fetch_named(clone, task.id, usable_text(ref, "The ref"))
    owner = f"check-{secrets.token_hex(4)}"
    return task.after([as_if]), Workspaces(store.home, clone, settings, owner, task.base), commit
