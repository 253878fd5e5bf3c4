"""Checks one finished task on a branch's head, and finds the commit that broke it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.operations.frozen_checks import Failures, FrozenChecks
from graphlemon_dagster.operations.landing import Head
from graphlemon_dagster.vcs.bisection import first_bad_commit
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.people import commits_touching, landing_of

# How many commits one sweep may try for a task, to find where it landed or was mended.
MOST_TRIED = 10
MOST_CULPRITS = 5

# For each failure's name, the commit that caused it, if that is known.
Culprits = dict[str, str | None]


@dataclass(frozen=True)
class RegressionSearch:
    checks: FrozenChecks
    earlier: Sequence[ev.TaskSwept]
    # Whether a fork or an earlier delivery may pass the same checks. A pass then does not prove
    # that this commit was merged.
    has_other_versions: bool
    head: Head

    def examine(self) -> ev.TaskSwept:
        head = self.head
        swept = ev.TaskSwept(
            commit=self.commit,
            head=head.commit,
            branch=head.branch,
            result="unmerged",
            detail=head.doubt,
        )
        if not ((self._last and self._last.result != "unmerged") or self._landing):
            return swept
        if not (failures := self.checks.failures(head.commit, self.checks.judged)):
            return swept.model_copy(update={"result": "pass"})
        culprits = self._culprits(failures)
        known = self._last.failing.values() if self._last else ()
        # New failures come first, and then the one that the last sweep named.
        named = self._last and self._last.first_bad_commit
        order = sorted(
            culprits, key=lambda name: (culprits[name] in known, culprits[name] != named)
        )
        found = {
            "first_bad_commit": culprits[order[0]],
            "failing": {name: culprits[name] for name in order},
            "detail": failures[order[0]][1].failure,
        }
        return swept.model_copy(update={"result": "regression", **found})

    @property
    def commit(self) -> str:
        """The commit that the task delivered."""
        return self.checks.task.commit(DELIVER)

    @property
    def _clone(self) -> Clone:
        return self.checks.workspaces.clone

    @cached_property
    def _last(self) -> ev.TaskSwept | None:
        """The last sweep that reached a result, unless the branch has been rewritten since."""
        sweeps = (s for s in reversed(self.earlier) if s.commit == self.commit and s.head)
        if not (last := next(sweeps, None)) or last.branch != self.head.branch:
            return None
        return last if self._clone.is_ancestor(last.head or "", self.head.commit) else None

    @cached_property
    def _landing(self) -> str | None:
        """The commit in which the task's work was merged, if any.

        A squash that a reviewer rewrote is recognized by the checks that it makes pass.
        """
        clone, head = self._clone, self.head.commit
        if (landing := landing_of(clone, self.commit, head)) or self.has_other_versions:
            return landing
        if not (showing := self.checks.showing_the_change):
            return None
        self.checks.failures(head, [])  # raises if set-up fails there
        seen = (self._last and self._last.head) or self.checks.task.base
        alike = [*filter(self._touches_most, commits_touching(clone, seen, head, self._changed))]
        return next(
            (c for c in (*alike[-MOST_TRIED:], head) if self.checks.all_pass(c, showing)), None
        )

    def _touches_most(self, commit: str) -> bool:
        """Whether the commit changes most of the task's files.

        Many commits change just one, such as a changelog.
        """
        shared = self._files_of(commit).intersection(self._changed)
        return 2 * len(shared) > len(self._changed)

    def _culprits(self, failures: Failures) -> Culprits:
        last = self._last
        if not (last and last.head and last.result == "regression"):
            good = last.head if last and last.head and last.result == "pass" else self.commit
            return self._first_culprits(failures, good)
        old = {name: last.failing[name] for name in failures if name in last.failing}
        new = [name for name in failures if name not in old]
        if mended := old and self._mended_since(last.head, failures, old):
            old = self._bisect(mended, failures, [*old])
        return old | self._bisect(last.head, failures, new)

    def _first_culprits(self, failures: Failures, good: str) -> Culprits:
        # A check that now fails even on a commit where it once passed has lost a tool, and shows no
        # bug.
        names = [n for n in failures if self.checks.is_free_of(good, failures, [n]) is not False]
        if not names:
            detail = next(iter(failures.values()))[1].failure
            raise Blocked(f"It cannot be run: it now fails on {good[:12]} too. {detail}")
        clone, head = self._clone, self.head.commit
        if clone.is_ancestor(good, head):
            return self._bisect(good, failures, names)
        # The delivered commit is not in the history, as after a squash.
        for start in filter(None, (self._landing, self.checks.task.base)):
            if self.checks.is_free_of(start, failures, names) is not False:
                return self._bisect(start, failures, names)
        return dict.fromkeys(names, self._landing)

    def _mended_since(self, swept: str, failures: Failures, old: Culprits) -> str | None:
        """A commit since the last sweep on which the old failures were fixed.

        Only commits to the files concerned are tried.
        """
        paths = set(self._changed).union(*map(self._files_of, filter(None, {*old.values()})))
        tried = commits_touching(self._clone, swept, self.head.commit, paths)[::-1]
        return next(
            (c for c in tried[:MOST_TRIED] if self.checks.is_free_of(c, failures, old)), None
        )

    def _bisect(self, good: str, failures: Failures, names: list[str]) -> Culprits:
        """The commit behind each failure, oldest first.

        After one is found, the search goes on for the failures that it does not explain.
        """
        found, clone = Culprits(), self._clone
        while names and len({*found.values()}) < MOST_CULPRITS:
            is_good = partial(self.checks.is_free_of, failures=failures, names=names)
            if not (bad := first_bad_commit(clone, good, self.head.commit, is_good)):
                break
            spared = [name for name in names if self.checks.is_free_of(bad, failures, [name])]
            found |= {name: bad for name in names if name not in spared}
            good, names = bad, spared
        return found | dict.fromkeys(names)

    def _files_of(self, commit: str) -> set[str]:
        return {*self._clone.changes(f"{commit}^", commit)}

    @cached_property
    def _changed(self) -> list[str]:
        return [*self._clone.changes(self.checks.task.base, self.commit)]
