"""Reads and searches a commit's files. A symbolic link can lead only to another of its files."""

import re
from collections.abc import Callable, Collection
from functools import cache

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.git import printable


def text_at(clone: Clone, commit: str, path: str) -> str | None:
    said = _looked_up(clone, commit, path, "--batch=%(objecttype)")
    kind, _, text = said.partition("\n")
    return printable(text).removeprefix("\ufeff").replace("\r\n", "\n") if kind == "blob" else None


def names_in(clone: Clone, commit: str, folder: str) -> list[str]:
    said = _looked_up(clone, commit, folder, "--batch-check=%(objecttype) %(objectname)")
    kind, _, tree = said.partition(" ")
    return clone.git.paths("ls-tree", "-z", "--name-only", tree) if kind == "tree" else []


def _looked_up(clone: Clone, commit: str, path: str, form: str) -> str:
    if not path.isprintable():
        return ""
    return clone.git("cat-file", form, "--follow-symlinks", stdin=f"{commit}:{path}\n")


def file_reader(clone: Clone, commit: str) -> Callable[[str], str]:
    """A function that reads a file by its path from the package, and gives "" for no file."""
    files = cache(lambda: clone.files(commit))

    def read(name: str) -> str:
        path = clone.checkout.from_root(name)
        return printable(clone.git.file(commit, path) or "") if path in files() else ""

    return cache(read)


def files_holding(clone: Clone, commit: str, texts: Collection[str]) -> dict[str, set[str]]:
    """For each file that holds any of `texts`, those that it holds.

    They reach git through a pipe, since they may be secrets.
    """
    found: dict[str, set[str]] = {}
    command = ("grep", "-zaoF", "--no-line-number", "--no-column", "-f", "-", commit)
    output = clone.git.run(*command, stdin="\n".join(texts), may_say_no=True)[1] if texts else ""
    for path, text in re.findall(rf"{commit}:([^\0]*)\0(.*)\n", output):
        found.setdefault(printable(path), set()).add(text)
    return found
