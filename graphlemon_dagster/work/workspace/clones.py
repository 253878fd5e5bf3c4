"""Finds a project's private clone in graphlemon's home."""

from pathlib import Path

from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone


def private_clone(home: Home, checkout: Checkout) -> Clone:
    return Clone(home.project(str(checkout.git_folder)) / "clone.git", checkout)


def task_clone(home: Home, task: Task) -> Clone:
    launch = task.launch
    checkout = Checkout(Path(launch.checkout), Path(launch.project), launch.package)
    return private_clone(home, checkout)


def clone_with_checkout(home: Home, task: Task) -> Clone:
    """The task's clone, for work that needs the user's repository. Raises if that is gone."""
    clone = task_clone(home, task)
    clone.checkout.require_exists()
    return clone
