"""Finds the secrets that `copy_files` brings into a project's worktrees."""

from functools import lru_cache

from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.secrets import Secrets, secrets_in
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import files_holding
from graphlemon_dagster.work.workspace.clones import task_clone

# A larger file is data, and not settings.
MOST_SEARCHED_BYTES = 1_000_000


def copied_secrets(clone: Clone, base: str, globs: tuple[str, ...]) -> Secrets:
    """The secrets in the copied files, less any that the base commit contains."""
    sources: dict[str, str] = {}
    for name in clone.checkout.files_matching(globs):
        if (file := clone.checkout.root / name).stat().st_size <= MOST_SEARCHED_BYTES:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            sources |= {secret: name for secret in secrets_in(text) if "\0" not in secret}
    public = _held_by(clone, base, frozenset(sources))
    return Secrets({secret: name for secret, name in sources.items() if secret not in public})


def leak_in(clone: Clone, commit: str, secrets: Secrets) -> str | None:
    """Says which of the commit's files hold a secret, if any does."""
    if not (found := files_holding(clone, commit, secrets.sources)):
        return None
    sources = {secrets.sources[secret] for held in found.values() for secret in held}
    return (
        f"A secret from {some(sorted(sources))} is in {some(found)}. A copied file's secrets are "
        "never committed: read the value from that file when the code runs, or write a placeholder."
    )


@lru_cache(maxsize=64)
def _held_by(clone: Clone, commit: str, texts: frozenset[str]) -> frozenset[str]:
    """The texts that the commit contains.

    A search finds only one of two that overlap, so it is repeated.
    """
    found = texts & set().union(*files_holding(clone, commit, texts).values())
    return found | _held_by(clone, commit, texts - found) if found else found


def task_secrets(home: Home, task: Task) -> Secrets:
    """The secrets, for masking what a person wrote.

    Other text was masked when it was stored, so an error here gives none.
    """
    try:
        return copied_secrets(task_clone(home, task), task.base, task.settings.copy_files)
    except (GraphlemonError, OSError):  # the repository has changed, or is gone
        return Secrets()
