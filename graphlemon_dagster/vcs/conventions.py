"""Reads a repository's rules for agents, such as CLAUDE.md, as the base commit has them.

`claude` would read the worktree's. The Coder could then write its own judge's instructions, and a
link could lead to any secret on the machine.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import text_at

MOST_CHARACTERS, MOST_NAMED = 100_000, 100
TOO_LONG = "This file is too long to be shown here. Read it in your worktree."

_IMPORT = re.compile(r"(?:^|\s)@([\w./-]*\w)")
_RULE_FILE = re.compile(
    r"(?P<folder>|.*?/)(?:(?P<claude>(\.claude/)?CLAUDE\.md)|(?P<agents>AGENTS\.md)"
    r"|\.claude/rules/.*\.md)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Conventions:
    # By path: the rules of the root and of each folder down to the package, and what they import.
    texts: dict[str, str]
    # The rule files of other folders, those inside the package first.
    elsewhere: list[str]


@lru_cache(maxsize=16)
def conventions(clone: Clone, commit: str) -> Conventions:
    package = f"{clone.checkout.package}/".lstrip("/")
    folders = _rule_files(sorted(clone.files(commit)))
    above = sorted(
        (path for path in folders if package.startswith(folders[path])), key=folders.__getitem__
    )
    texts = _with_imports(clone, commit, above)
    others = [path for path in folders if path not in texts and path not in above]
    others.sort(key=lambda path: not path.startswith(package))
    return Conventions(texts, others[:MOST_NAMED])


def _rule_files(paths: Iterable[str]) -> dict[str, str]:
    """Each rule file, with the folder that it governs. AGENTS.md counts only without CLAUDE.md."""
    documents = (path for path in paths if path.lower().endswith(".md") and path.isprintable())
    found = [match for match in map(_RULE_FILE.fullmatch, documents) if match]
    with_claude = {match["folder"] for match in found if match["claude"]}
    return {m[0]: m["folder"] for m in found if not (m["agents"] and m["folder"] in with_claude)}


def _with_imports(clone: Clone, commit: str, paths: Iterable[str]) -> dict[str, str]:
    waiting, found = [*paths], dict[str, str]()
    for path in waiting:
        if path not in found and (text := text_at(clone, commit, path)):
            fits = len(text) + sum(map(len, found.values())) <= MOST_CHARACTERS
            found[path] = text if fits else TOO_LONG
            folder = posixpath.dirname(path)
            named = (posixpath.join(folder, name) for name in _IMPORT.findall(found[path]))
            waiting += [p for p in map(posixpath.normpath, named) if not p.startswith(("/", ".."))]
    return found
