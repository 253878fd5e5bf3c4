"""Measures how one commit differs from another."""

import re
from operator import sub

from graphlemon_dagster.vcs.clone import Clone


def added_lines(clone: Clone, old: str, new: str) -> dict[str, set[int]]:
    """By path, the numbers of its new and changed lines. A file that only moved has none."""
    plain = ("--no-ext-diff", "--no-textconv", "--find-renames", "--no-prefix", "--unified=0")
    patches = clone.git.run("diff-tree", "-r", "-p", *plain, old, new)[1]
    found: dict[str, set[int]] = {}
    for patch in patches.split("\ndiff --git "):
        if named := re.search(r"^\+\+\+ (.*?)\t?$", patch, re.MULTILINE):
            hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*) @@", patch, re.MULTILINE)
            found[named[1]] = {int(at) + n for at, count in hunks for n in range(int(count or 1))}
    return found


def growth(clone: Clone, old: str, new: str) -> dict[str, int]:
    """How many bytes each added or modified file has gained. A file that only moved is left out."""
    fields = clone.git.paths(
        "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=AM", old, new
    )
    blobs = [blob for entry in fields[::2] for blob in entry.split()[2:4]]
    said = clone.git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join([*blobs, ""]))
    sizes = [int(line) if line.isdigit() else 0 for line in said.splitlines()]
    return dict(zip(fields[1::2], map(sub, sizes[1::2], sizes[::2]), strict=True))
