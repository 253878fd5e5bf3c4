"""Launches the demo. Only the model is replaced: `claude`, git and Dagster are real."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphlemon_dagster.agent.claude.proof import require_proof
from graphlemon_dagster.agent.claude.provider import provider_variables
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.agent.scripted.api import only_scripted, scripted_api
from graphlemon_dagster.agent.scripted.script import Script
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import NoSandbox
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.spending import SCRIPTED_MODEL
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.demo import story
from graphlemon_dagster.operations.launch import prepare
from graphlemon_dagster.operations.options import Launch
from graphlemon_dagster.store.store import Store, open_store
from graphlemon_dagster.vcs.git import Git, require_git


@contextmanager
def prepared_demo(say: Say) -> Iterator[tuple[Store, ev.TaskLaunched]]:
    """Prepares the demo's task.

    It is stored in the usual home, so that the UI can show it afterwards.
    """
    require_git()
    if (store := open_store()).settings.executor == "celery":
        # Workers elsewhere could not reach the scripted model.
        os.environ["GRAPHLEMON_HOME"] = str(store.home.path / "demo")
        os.environ.pop("DAGSTER_HOME", None)
        store = open_store()
    say("The model is scripted, so no key is used and the cost shown is billed to nobody.")
    say("claude, git and Dagster are real.")
    with (
        scripted_api(story.story(Script())) as endpoint,
        tempfile.TemporaryDirectory() as claude_home,
    ):
        _replace_environment(only_scripted(endpoint, Path(claude_home)))
        request = Launch(goal=story.GOAL, repo=_example_repository(store))
        launched = prepare(store, request, lambda _: None, **_settings(store, say))
        say(f"Task {launched.task}: {story.GOAL}\n")
        yield store, launched


def _replace_environment(scripted: dict[str, str]) -> None:
    for name in provider_variables(os.environ):
        del os.environ[name]
    # The example's tests need a python3, and this process runs on one.
    path = os.pathsep.join([str(Path(sys.executable).resolve().parent), *os.get_exec_path()])
    os.environ.update(scripted, PATH=path)


def _settings(store: Store, say: Say) -> dict[str, Any]:
    """The demo's settings, which replace those of the home."""
    settings = TaskSettings().model_dump() | {
        "test_command": story.TEST_COMMAND,
        "setup_command": "",
        "models": dict.fromkeys(RoleRegistry(store.home).roles, SCRIPTED_MODEL),
    }
    try:
        require_proof(store.home)
    except NoSandbox:
        say(
            "The sandbox cannot start here, so the demo turns it off. `graphlemon doctor` says why."
        )
        settings["sandbox"] = {"mode": "off"}
    return settings


def _example_repository(store: Store) -> Path:
    (demos := store.home.path / "demo").mkdir(exist_ok=True)
    root = Path(tempfile.mkdtemp(prefix="textkit-", dir=demos))
    for name, text in story.REPOSITORY.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    git = Git(root)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    git("add", "--force", ".")
    git("update-ref", "HEAD", git.commit(git("write-tree"), [], "Start textkit\n"))
    return root
