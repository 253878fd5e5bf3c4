"""What the checks found on the base commit, and in the gate."""

import re

from pydantic import Field

from graphlemon_dagster.core import check_rules
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.values import Value

SET_UP, TEST_COMMAND, OWN_CHECK = "set-up", "test command", "your check"
# With fewer planted faults than this, it may be chance that no check noticed any.
TELLING_FAULTS = 3

# What differs between two runs that fail alike: times, addresses, seeds and temporary files.
_NOISE = re.compile(
    r"\b[\d.]+ ?(ms|s|seconds)\b|duration_ms:? [\d.]+|\d\d:\d\d:[\d.]+|0x[0-9a-f]{6,}"
    r"|(?i:seed)\W{1,3}\d+|/tmp/\S+"
)


class CheckReport(Value):
    """One check on one commit, over as many runs as it took to decide."""

    name: str
    key: str = ""  # a digest of all that its result depends on
    node: NodeId | None = None  # the node that wrote the script
    result: Result
    passed: bool
    flaky: bool = False
    excused: tuple[str, ...] = ()
    note: str | None = None
    on_base: Result | None = None  # None if it was not run there
    # The result on the first delivery's base. It is set if the base has moved since, and so may
    # contain the change.
    on_first_base: Result | None = None
    may_show: bool = True  # set-up and the named checks never show a change

    @property
    def failure(self) -> str:
        subject = "Set-up fails on this code. It" if self.name == SET_UP else f"Check `{self.name}`"
        lines = [f"{subject} {self.result.ending}.", self.note, self.result.output]
        return "\n".join(filter(None, lines)).rstrip()

    @property
    def shows_change(self) -> bool:
        before = (self.on_first_base or self.on_base) if self.passed and self.may_show else None
        return bool(before and check_rules.shows_change(before, self.result))


class Baseline(Value):
    """Set-up, the tests and the named checks on the base commit."""

    results: dict[str, Result] = Field(default_factory=dict)  # by the check's name
    flaky: tuple[str, ...] = ()
    # The paths that these commands create: `litter` if git does not ignore them, and `ignored` if
    # it does. A folder's path ends in a slash.
    litter: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    @property
    def tests(self) -> Result | None:
        return self.results.get(TEST_COMMAND)

    @property
    def rewritten(self) -> dict[str, str]:
        """The tracked files that these commands change, each with its diff."""
        return {p: diff for result in self.results.values() for p, diff in result.rewritten.items()}

    @property
    def is_green(self) -> bool:
        return not self.flaky and all(result.is_green for result in self.results.values())


class OldTests(Value):
    """How the base commit's tests fare on the changed code."""

    # The test files that were restored from the base, and the result of that run, if there was one.
    restored: tuple[str, ...] = ()
    run: CheckReport | None = None
    # What the verdict must give a reason for.
    concerns: tuple[str, ...] = ()


class PlantedFault(Value):
    path: str
    line: int
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{self.before}` became `{self.after}`"


class Planting(Value):
    """The faults that were planted in the changed lines."""

    noticed: int = 0
    survivors: tuple[PlantedFault, ...] = ()
    # Why some faults were not tried against every check. They count neither way.
    cut_short: str | None = None

    @property
    def planted(self) -> int:
        return self.noticed + len(self.survivors)

    @property
    def none_noticed(self) -> bool:
        return not self.noticed and self.planted >= TELLING_FAULTS


class GateReport(Value):
    commit: str
    checks: tuple[CheckReport, ...] = ()
    problem: str | None = None  # a failure that is no single check's
    altered_tests: tuple[str, ...] = ()
    behaviour_preserving: bool = False
    old_tests: OldTests = Field(default_factory=OldTests)
    faults: Planting | None = None  # None if none was to be planted

    @property
    def tests(self) -> CheckReport | None:
        return next((check for check in self.checks if check.name == TEST_COMMAND), None)

    @property
    def failures(self) -> list[str]:
        failed = [check.failure for check in self.checks if not check.passed]
        return [self.problem, *failed] if self.problem else failed

    @property
    def passes_unproven(self) -> bool:
        """Whether every check passes, but would have passed without the change too."""
        return not self.failures and not any(check.shows_change for check in self.checks)

    @property
    def hides_change(self) -> bool:
        """Whether no check shows a change that is meant to alter behaviour."""
        return self.passes_unproven and not self.behaviour_preserving

    def fails_like(self, other: "GateReport") -> bool:
        """Whether both reports fail, with the same output."""
        return bool(self.failures) and self._what_failed() == other._what_failed()

    def _what_failed(self) -> list[object]:
        failed = (check for check in self.checks if not check.passed)
        said = [(c.name, c.result.exit_code, _NOISE.sub("", c.result.output)) for c in failed]
        return [_NOISE.sub("", self.problem or ""), *said]
