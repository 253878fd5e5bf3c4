"""Finds the commit that broke a check."""

from collections.abc import Callable

from graphlemon_dagster.vcs.clone import Clone


def first_bad_commit(
    clone: Clone, good: str, bad: str, is_good: Callable[[str], bool | None]
) -> str | None:
    """The first commit after `good` that is bad, or None if history was rewritten.

    `is_good` returns None for a commit that cannot be tested. Only descendants of `good` are tried:
    `git bisect` would also try side branches that never had the feature, and blame those.
    """
    suspects = set(clone.git("rev-list", "--ancestry-path", bad, f"^{good}").split())
    if not suspects:
        return None
    cleared = [f"^{good}"]
    while True:
        between = clone.git("rev-list", "--topo-order", bad, *cleared).split()[1:]
        if not (left := [commit for commit in between if commit in suspects]):
            return bad
        middle = left[len(left) // 2]
        suspects.remove(middle)
        if (verdict := is_good(middle)) is True:
            cleared.append(f"^{middle}")
        elif verdict is False:
            bad = middle
