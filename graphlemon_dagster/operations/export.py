"""Writes out a task's artifacts, and for an unfinished task a branch of the work so far."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.core.artifacts import Form
from graphlemon_dagster.core.commit_message import commit_message
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import PLAN_NODE
from graphlemon_dagster.core.manifest import Manifest
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.hand_work import unchecked_branch
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import deliver
from graphlemon_dagster.work.branch.scrubbing import scrubber
from graphlemon_dagster.work.branch.so_far import as_one_commit, work_so_far
from graphlemon_dagster.work.outputs import content
from graphlemon_dagster.work.workspace.copied_secrets import leak_in
from graphlemon_dagster.work.workspace.workspaces import task_workspaces

_SUFFIXES: Mapping[Form, str] = {"markdown": ".md", "report": ".md", "diff": ".diff", "text": ""}


@dataclass(frozen=True)
class Export:
    folder: Path
    files: list[str]
    branches: list[str]
    # Why some of the work is on no branch.
    withheld: list[str]


def export(store: Store, journal: Journal, to: Path | None) -> Export:
    workspaces = task_workspaces(store.home, journal, interruptible=False)
    workspaces.clear_abandoned()
    task = journal.read()
    folder = to or store.home.path / "exports" / task.id
    files = _files(store, task)
    if to and (taken := [n for n, text in files.items() if _would_overwrite(folder / n, text)]):
        raise BadInput(f"{folder / taken[0]} exists already. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    clone, commits = workspaces.clone, []
    if task.status != "done":
        commits = _unchecked_commits(store, clone, task)
    leaks = {commit: leak_in(clone, commit, workspaces.secrets) for commit in commits}
    safe = [commit for commit, leak in leaks.items() if not leak]
    branches = [deliver(clone, unchecked_branch(clone, task), commit, ()) for commit in safe]
    return Export(folder, list(files), branches, list(filter(None, leaks.values())))


def _would_overwrite(file: Path, text: str) -> bool:
    return file.exists() and file.read_bytes() != text.encode()


def _files(store: Store, task: Task) -> dict[str, str]:
    files = {"goal.md": store.text(task.goal) + "\n"}
    for node in task.graph:
        if node.artifact and task.last_output(node.id):
            name = node.artifact + _SUFFIXES[node.form]
            unique = f"{safe_name(node.id)}-{name}" if name in files else name
            files[unique] = content(store, task, node.id)
    if task.interface:
        files["interface.md"] = task.interface + "\n"
    planned = {
        s: node for s, node in PLAN_NODE.items() if node in task.graph and task.last_output(node)
    }
    if plans := {stage: _manifest(content(store, task, node)) for stage, node in planned.items()}:
        if task.interface:
            next(iter(plans.values()))["interface"] = task.interface
        files["plan.json"] = json.dumps(plans, indent=2, ensure_ascii=False) + "\n"
    return files


def _manifest(answer: str) -> dict[str, object]:
    """A plan node's answer, in the form that `--plan` takes."""
    given = {"nodes": [], **json.loads(answer)}
    return {
        key: value
        for key, value in given.items()
        if key in Manifest.model_fields.keys() - {"interface"}
    }


def _unchecked_commits(store: Store, clone: Clone, task: Task) -> list[str]:
    """The work so far, as clean commits.

    A person may build on one, so it must be fit to deliver.
    """
    message = commit_message(task, store.text(task.goal), scrubber(store, task))
    tips = work_so_far(clone, task)
    commits = [as_one_commit(clone, task, tip, message) for tip in tips if tip != task.base]
    for commit in commits:
        clone.checkout.require_exists()
        clone.keep(f"{task.id}/exports", commit)
    return commits
