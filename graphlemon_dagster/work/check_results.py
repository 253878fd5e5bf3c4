"""Runs checks on commits for the sweep, each once, however many tasks ask."""

from contextlib import ExitStack

from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.reports import CheckReport, Result
from graphlemon_dagster.work.bench import Bench, Site
from graphlemon_dagster.work.checks import Check, conditions, essence, report_on
from graphlemon_dagster.work.installing import describe_set_up


class CannotSetUp(Blocked):
    pass


class CheckResults:
    """Keeps the last worktree open, since the next task mostly wants the same head."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, str, int], Result] = {}
        self._broken: dict[str, str] = {}
        self._open: dict[str, Bench] = {}
        self._stack = ExitStack()

    def close(self) -> None:
        self._open.clear()
        self._stack.close()

    def report(self, site: Site, commit: str, check: Check, run: int = 0) -> CheckReport:
        key = (conditions(site, commit), digest(essence(check)), run)
        if key not in self._results:
            if run:
                self.close()  # a failure is confirmed where no other check has left anything
            self._results[key] = check.run(self._bench(site, commit))
        return report_on(check, self._results[key])

    def passes(self, site: Site, commit: str, check: Check) -> bool:
        return any(self.report(site, commit, check, run).passed for run in (0, 1))

    def all_pass(self, site: Site, commit: str, checks: list[Check]) -> bool | None:
        """None if that commit cannot be tested."""
        try:
            return all(self.passes(site, commit, check) for check in checks)
        except CannotSetUp:
            return None

    def _bench(self, site: Site, commit: str) -> Bench:
        key = conditions(site, commit)
        if key not in self._broken and key not in self._open:
            self.close()
            self._open[key] = self._stack.enter_context(site.bench("head", commit))
            if not (set_up := self._open[key].set_up()).ok:
                self._broken[key] = f"On {commit[:12]}: {describe_set_up(set_up)}"
        if key in self._broken:
            raise CannotSetUp(self._broken[key])
        return self._open[key]
