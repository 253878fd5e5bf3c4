"""Puts back the base commit's tests in a file that holds them beside its code or its prose."""

import posixpath
from collections.abc import Callable

from graphlemon_dagster.work.checks.old_tests import doctests, rust_tests

# By suffix, the function that takes the old and the new text, and gives the new with the old tests.
_RESTORERS: dict[str, Callable[[str, str], str]] = {
    ".rs": rust_tests.restored,
    ".py": doctests.restored_in_code,
    **dict.fromkeys((".rst", ".txt", ".md"), doctests.restored_in_prose),
}


def may_hold_tests(path: str) -> bool:
    return posixpath.splitext(path)[1] in _RESTORERS


def with_old_inline_tests(path: str, old: str | None, new: str | None) -> str | None:
    """The new text with the old tests, or None if the change has left those alone."""
    # Rust compiles only the files that a module declares, so a deleted one cannot be run again.
    if not old or (new is None and path.endswith(".rs")):
        return None
    restored = _RESTORERS[posixpath.splitext(path)[1]](old, new or "")
    return None if restored == (new or "") else restored
