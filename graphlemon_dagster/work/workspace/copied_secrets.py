"""Finds the secrets that `copy_files` brings into a project's worktrees."""

from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from graphlemon_dagster.core.errors import BadInput, GraphlemonError
from graphlemon_dagster.core.secrets import Secrets, secrets_in
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import files_holding
from graphlemon_dagster.vcs.folders import file_state
from graphlemon_dagster.work.workspace.clones import task_clone

MOST_TEXT_BYTES = 50_000_000
# A binary file holds data, and not settings, so only its start is searched.
MOST_BINARY_BYTES = 1_000_000
# Every commit and every text is searched for each secret.
MOST_SECRETS = 50_000


def require_searchable(checkout: Checkout, globs: tuple[str, ...]) -> None:
    """Refuses copied files whose secrets could not all be found, or not be looked for."""
    for name in checkout.files_to_copy(globs):
        if (file := checkout.root / name).stat().st_size > MOST_TEXT_BYTES and _is_text(file):
            raise BadInput(
                f"copy_files: {name} is too large to search for secrets. A text file may have "
                f"{MOST_TEXT_BYTES // 10**6} MB. Compress it, and unpack it in `setup_command`."
            )
    if len(sources := _sources(checkout, globs)) > MOST_SECRETS:
        ((name, _),) = Counter(sources.values()).most_common(1)
        raise BadInput(
            f"copy_files: over {MOST_SECRETS:,} values look like secrets, most of them in {name}. "
            "If that file is only data, compress it, and unpack it in `setup_command`."
        )


def copied_secrets(clone: Clone, base: str, globs: tuple[str, ...]) -> Secrets:
    """The secrets in the copied files, less any that the base commit contains."""
    sources = _sources(clone.checkout, globs)
    public = _held_by(clone, base, frozenset(sources))
    return Secrets({secret: name for secret, name in sources.items() if secret not in public})


def _sources(checkout: Checkout, globs: tuple[str, ...]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for name in checkout.files_matching(globs):
        file = (checkout.root / name).resolve()
        with suppress(OSError):  # a file that cannot be read cannot be copied either
            sources |= dict.fromkeys(_search(file, file_state(file)), name)
    return sources


@lru_cache(maxsize=4096)
def _search(file: Path, _state: str) -> frozenset[str]:
    """The state is part of the cache's key, so that an edited file is searched again."""
    with file.open(encoding="utf-8-sig", errors="replace") as content:
        text = content.read(MOST_TEXT_BYTES if _is_text(file) else MOST_BINARY_BYTES)
    return frozenset(secret for secret in secrets_in(text) if "\0" not in secret)


def _is_text(file: Path) -> bool:
    """This is git's rule."""
    with file.open("rb") as content:
        return b"\0" not in content.read(8000)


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
    """The secrets, for masking a diff or what a person wrote. Other text is stored masked."""
    clone, globs = task_clone(home, task), task.settings.copy_files
    try:
        return copied_secrets(clone, task.base, globs)
    except (GraphlemonError, OSError):  # the base cannot be read, so nothing is known to be public
        return Secrets(_sources(clone.checkout, globs))
