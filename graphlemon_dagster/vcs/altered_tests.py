"""Finds the existing tests that a change altered, skipped or deleted."""

import re

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.git import printable

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testing)[/.]|(^|/)(test[_-]|conftest\.py$|pytest\.ini$)"
    r"|[_.-](test|spec)s?\.|[a-z]Tests?\."
)
_ADDED_SKIP = re.compile(
    r"^\+.*(\bskip|\.Skip|xfail|expectedFailure|collect_ignore|deselect|\bx(it|test|describe)\("
    r"|\.(only|todo)\(|#\[ignore|@Disabled|@Ignore)",
    re.MULTILINE,
)


def altered_tests(clone: Clone, base: str, commit: str) -> tuple[str, ...]:
    fields = clone.git.paths("diff-tree", "-r", "-z", "--name-status", "--no-renames", base, commit)
    changes = zip(fields[::2], fields[1::2], strict=True)
    found = []
    for status, path in changes:
        # A new test alters nothing, but a new conftest.py can switch old ones off.
        if _TEST_FILE.search(path) and (status != "A" or path.endswith("conftest.py")):
            found.append(f"{printable(path)}: {_how(clone, base, commit, status, path)}")
    return tuple(found)


def _how(clone: Clone, base: str, commit: str, status: str, path: str) -> str:
    if status == "D":
        return "deleted"
    patch = clone.diff(base, commit, f":(literal){path}").partition("\n@@")[2]
    added, removed = patch.count("\n+"), patch.count("\n-")
    size = f"+{added} -{removed} lines"
    return f"skips tests ({size})" if _ADDED_SKIP.search(patch) else f"altered ({size})"
