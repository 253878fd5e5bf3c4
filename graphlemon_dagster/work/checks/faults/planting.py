"""Plants faults in a change that has passed, one at a time, to see if a check notices."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.core.check_rules import objection
from graphlemon_dagster.core.reports import CheckReport, Planting
from graphlemon_dagster.vcs.changes import added_lines
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.execution import execute
from graphlemon_dagster.work.checks.faults.choosing import (
    MOST_SOURCE_BYTES,
    Candidate,
    choose_faults,
)
from graphlemon_dagster.work.checks.old_tests.alterations import Alterations
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.sequence import Check
from graphlemon_dagster.work.workspace.hosts import NetworkRefused
from graphlemon_dagster.work.workspace.workspace import Workspace

# A check's deadline, from the time that it took on the change. A fault that makes it hang counts as
# noticed.
DEADLINE_FACTOR, DEADLINE_SPARE_SECONDS = 3, 3
_OUT_OF_TIME = "the time was up (timeouts.planted_faults)."


class _CutShort(Exception):
    """The remaining faults cannot be tried. The message says why."""


def plant_faults(
    runner: Runner, subject: Subject, reports: Mapping[Check, CheckReport], changes: Alterations
) -> Planting | None:
    """Tries faults against the checks.

    `runner` is the one that gave `reports`, so its workspace is reused.
    """
    workspaces = subject.workspaces
    if not (limit := workspaces.settings.timeouts.planted_faults):
        return None
    workspace = runner.workspace(subject, [check for check in reports if check.is_the_projects])
    rewritten = {path for report in reports.values() for path in report.result.rewritten}
    paths = [p for p, how in changes.statuses.items() if how != "D" and changes.is_code(p)]
    chosen = choose_faults(_sources(subject, workspace, [p for p in paths if p not in rewritten]))
    return _Trial(workspace, reports, time.monotonic() + limit).run(chosen)


def _sources(
    subject: Subject, workspace: Workspace, paths: Sequence[str]
) -> Iterator[tuple[str, str, set[int]]]:
    clone, base = subject.workspaces.clone, subject.workspaces.base
    lines = added_lines(clone, base, subject.commit) if paths else {}
    for path in filter(lines.get, paths):
        file = workspace.worktree.path / path
        if _is_plain(file) and file.stat().st_size <= MOST_SOURCE_BYTES:
            yield path, os.fsdecode(file.read_bytes()), lines[path]


def _is_plain(file: Path) -> bool:
    """Whether this is a regular file, reached by no link. The tested code may have made one."""
    return file.resolve() == file and file.is_file()


@dataclass
class _Trial:
    workspace: Workspace
    reports: Mapping[Check, CheckReport]
    ends_at: float
    written_at: int = 0

    def run(self, chosen: Sequence[Candidate]) -> Planting:
        noticed: list[Candidate] = []
        survivors: list[Candidate] = []
        try:
            self._try_cheap_checks(chosen, noticed)
            self._try_sequence([c for c in chosen if c not in noticed], noticed, survivors)
            if not noticed and survivors:
                self._try_with_builds(noticed, survivors)
            reason = None
        except _CutShort as error:
            left = len(chosen) - len(noticed) - len(survivors)
            reason = f"{left or len(survivors)} could not be tried against every check: {error}"
        faults = tuple(candidate.fault for candidate in survivors)
        return Planting(noticed=len(noticed), survivors=faults, cut_short=reason)

    def _try_cheap_checks(self, chosen: Sequence[Candidate], noticed: list[Candidate]) -> None:
        """Tries the checks that are quicker than the tests, before a fault is built."""
        tests = sum(self._seconds(check) for check in self.reports if check.kind == "tests")
        cheap = [check for check in self._sequence() if self._seconds(check) < tests]
        if cheap and chosen:
            self._require_passing(cheap)
            for candidate in chosen:
                noticed += [candidate] if self._notices(cheap, candidate) else []

    def _try_sequence(
        self, left: Sequence[Candidate], noticed: list[Candidate], survivors: list[Candidate]
    ) -> None:
        if left:
            self._require_passing(self._sequence())
        for candidate in left:
            (noticed if self._notices(self._sequence(), candidate) else survivors).append(candidate)

    def _try_with_builds(self, noticed: list[Candidate], survivors: list[Candidate]) -> None:
        """Tries the survivors with set-up and the named checks, which may compile the code."""
        builds = [check for check in self.reports if not check.tests_behaviour]
        if not builds or any(map(self._fails, [*builds, *self._sequence()])):
            # If the builds cannot run twice in one worktree, the first results stand.
            return
        # If the time runs out, those that are left stay survivors.
        for candidate in survivors[:]:
            with self._planted(candidate):
                refused = [check.kind for check in builds if self._fails(check)]
                # A fault that set-up refuses never reaches a check, and counts neither way.
                if "set_up" in refused:
                    survivors.remove(candidate)
                elif any(map(self._fails, self._sequence())):
                    survivors.remove(candidate)
                    noticed.append(candidate)

    def _sequence(self) -> list[Check]:
        """The checks to try: the tests first, since the others may need what they build."""
        checks = [check for check in self.reports if check.tests_behaviour]
        return sorted(checks, key=lambda check: (check.kind != "tests", self._seconds(check)))

    def _seconds(self, check: Check) -> float:
        return self.reports[check].result.seconds

    def _require_passing(self, checks: Sequence[Check]) -> None:
        """Stops unless the checks pass without a fault.

        One that fails anyway would seem to notice all.
        """
        if failed := next(filter(self._fails, checks), None):
            raise _CutShort(f"`{failed.name}` fails when it runs again in the same worktree.")

    def _notices(self, checks: Sequence[Check], candidate: Candidate) -> bool:
        with self._planted(candidate):
            return any(map(self._fails, checks))

    @contextmanager
    def _planted(self, candidate: Candidate) -> Iterator[None]:
        file = self.workspace.worktree.path / candidate.path
        original = os.fsdecode(file.read_bytes()) if _is_plain(file) else ""
        self._write(file, candidate.applied_to(original))
        yield
        self._write(file, original)

    def _fails(self, check: Check) -> bool:
        left = self.ends_at - time.monotonic()
        deadline = self._seconds(check) * DEADLINE_FACTOR + DEADLINE_SPARE_SECONDS
        if left < self._seconds(check):
            raise _CutShort(_OUT_OF_TIME)
        try:
            result = execute(self.workspace, check, min(deadline, left))
        # The fault has changed an address that set-up fetches.
        except NetworkRefused:
            return True
        if result.exit_code is None and left < deadline:
            raise _CutShort(_OUT_OF_TIME)
        return objection(result, self.reports[check].result) is not None

    def _write(self, file: Path, text: str) -> None:
        if not _is_plain(file):
            raise _CutShort(f"a check removed {printable(file.name)}.")
        # Each write gets a later second, since caches such as Python's compare only size and time.
        self.written_at = max(self.written_at, int(time.time())) + 1
        file.write_bytes(os.fsencode(text))
        os.utime(file, (self.written_at, self.written_at))
        self.workspace.worktree.stage([str(file.relative_to(self.workspace.worktree.path))])
