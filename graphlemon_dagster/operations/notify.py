"""Runs the operator's `notify` command."""

import json
import logging
import subprocess

from graphlemon_dagster.core import summary
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.sandbox.lifeline import Lifeline
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.workspace.copied_secrets import task_secrets

NOTIFY_SECONDS = 20

logger = logging.getLogger("graphlemon")


def notify(store: Store, task: Task, event: str, detail: str = "") -> None:
    """Runs the command. Its failure is logged, and does not affect the task."""
    if not (command := store.settings.notify):
        return
    facts = summary.full(task) | {"event": event} | ({"detail": detail} if detail else {})
    message = json.dumps(task_secrets(store.home, task).mask_within(facts))
    with Lifeline(store.home.locks) as lifeline:
        process = subprocess.Popen(
            lifeline.supervised("/usr/bin/env", "--", *command),
            cwd=store.home.path,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )
        try:
            process.communicate(message.encode(), NOTIFY_SECONDS)
        except subprocess.TimeoutExpired:
            lifeline.cut()
    if process.wait():
        logger.warning("The notify command failed (exit %s) for %s.", process.returncode, task.id)
