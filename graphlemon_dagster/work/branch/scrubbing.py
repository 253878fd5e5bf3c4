"""Removes what must not leave the machine from a text: held-out scripts, paths and secrets."""

import re
from collections.abc import Callable
from pathlib import Path

from graphlemon_dagster.core.task import Task
from graphlemon_dagster.sandbox.confinement import temp_root
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.held_out import held_out_censor
from graphlemon_dagster.work.workspace.copied_secrets import task_secrets

Scrub = Callable[[str], str]


def scrubber(store: Store, task: Task) -> Scrub:
    secrets, censor = task_secrets(store.home, task), held_out_censor(store, task)
    worktrees, temp = re.escape(str(store.home.worktrees)), re.escape(str(temp_root()))
    # Inner folders come first. A path in a worktree or the checkout is shown from its root.
    names = {
        rf"{worktrees}/[^/\s]+/home\b": "~",
        rf"{temp}/\w+/tmp\b": "$TMPDIR",
        rf"{worktrees}/[^/\s]+/[0-9a-f]{{10}}\b": ".",
        _folder(store.home.path): "$GRAPHLEMON_HOME",
        _folder(Path(task.launch.checkout)): ".",
        _folder(Path(task.launch.project)): ".git",
        **{_folder(home): "~" for home in {Path.home(), Path.home().resolve()} if home.name},
    }

    def scrub(text: str) -> str:
        text = censor(secrets.mask(text))
        for pattern, name in names.items():
            text = re.sub(pattern, name, text)
        return text

    return scrub


def _folder(path: Path) -> str:
    return rf"(?<![\w.]){re.escape(str(path))}(?![\w-])"
