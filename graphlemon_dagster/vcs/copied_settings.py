"""Gives the private clone those of the user's git settings that decide what a file holds."""

import json
import shlex
import shutil

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.git import Git

# This file in the clone holds the git settings for each worktree's own repository.
FOR_WORKTREES = "config-for-worktrees"
PATTERN_FILES = ("info/exclude", "info/attributes")

_WANTED = r"^(filter\..*|core\.(autocrlf|eol))$"


def copy_settings(checkout: Checkout, clone: Git) -> None:
    (clone.cwd / "info").mkdir(exist_ok=True)
    for name in PATTERN_FILES:
        if (checkout.git_folder / name).is_file():
            shutil.copyfile(checkout.git_folder / name, clone.cwd / name)
    listed = checkout.git.maybe("config", "-z", "--get-regexp", _WANTED) or ""
    settings = {k: v or "true" for k, _, v in (e.partition("\n") for e in listed.split("\0")[:-1])}
    _copy_filters(checkout, clone, settings)
    harmless = {k: v for k, v in settings.items() if k.startswith(("core.", "filter.lfs."))}
    replace_file(clone.cwd / FOR_WORKTREES, "".join(map(_entry, harmless.items())))


def _copy_filters(checkout: Checkout, clone: Git, settings: dict[str, str]) -> None:
    """Copies the user's filters.

    Without them, a file that they encrypt would be committed as plain text.
    """
    if any(key.startswith("filter.lfs.") for key in settings):
        clone("config", "lfs.storage", checkout.git_folder / "lfs")
        # Otherwise LFS would fetch from wherever an agent's .lfsconfig says.
        clone("config", "lfs.url", checkout.git_folder.as_uri())
    for key, value in settings.items():
        if key.startswith("filter."):
            if not key.startswith("filter.lfs.") and not key.endswith(".required"):
                # A filter runs unconfined, so it starts in the user's checkout, and not among an
                # agent's scripts.
                there = f"cd {shlex.quote(str(checkout.root))}".replace("%", "%%")
                value = f"{there} && unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE && {value}"
            clone("config", key, value)


def _entry(setting: tuple[str, str]) -> str:
    section, _, name = setting[0].rpartition(".")
    return f"[{section}]\n{name} = {json.dumps(setting[1])}\n"
