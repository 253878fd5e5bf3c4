"""Reads a repository's CLAUDE.md.

`claude` could do so itself, but it would follow a link out of the worktree, to any secret.
"""

import re
from pathlib import Path

MOST_BYTES = 100_000
_IMPORT = re.compile(r"(?:^|\s)@([\w./-]*\w)")


def house_rules(worktree: Path) -> dict[str, str]:
    """By path: CLAUDE.md, `.claude/rules`, and the files that they import with `@path`."""
    waiting = [worktree / "CLAUDE.md", worktree / ".claude/CLAUDE.md"]
    waiting += sorted(worktree.glob(".claude/rules/**/*.md"))
    found: dict[str, str] = {}
    room = MOST_BYTES
    for path in waiting:
        if not path.is_file() or not (file := path.resolve()).is_relative_to(worktree):
            continue
        if (name := str(file.relative_to(worktree))) in found:
            continue
        if (size := file.stat().st_size) > room:
            found[name] = "This file is too long to be shown here. Read it in your worktree."
            continue
        room -= size
        found[name] = file.read_text(encoding="utf-8-sig", errors="replace")
        waiting += [
            file.parent / other for other in _IMPORT.findall(found[name]) if len(other) < 200
        ]
    return found
