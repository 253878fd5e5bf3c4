"""What one run of one command gave."""

from pydantic import Field

from graphlemon_dagster.core.values import Value

TAIL_CHARACTERS = 3000


class Cases(Value):
    """The test cases of a JUnit report. A name is repeated if several cases share it."""

    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    uncollected: tuple[str, ...] = ()
    # For a name that both passes and fails: whether each case of it passed, in the report's order.
    mixed: dict[str, tuple[bool, ...]] = Field(default_factory=dict)


class Result(Value):
    exit_code: int | None  # None if the deadline ended it
    output: str
    seconds: float = 0
    # The tracked files that it changed, each with its diff.
    rewritten: dict[str, str] = Field(default_factory=dict)
    cases: Cases | None = None
    # Why the command may not have run to its end, as when a later part of it never started.
    unfinished: str | None = None
    # On the base commit: whether a second run failed in the same way.
    repeats: bool = True

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def is_green(self) -> bool:
        """Whether the command exited 0, and reported no failed case."""
        return self.ok and not (self.cases and (self.cases.failed or self.cases.uncollected))

    @property
    def could_not_run(self) -> bool:
        return self.exit_code in (126, 127)

    @property
    def tail(self) -> str:
        """The end of the output, which is short enough for a message."""
        return self.output[-TAIL_CHARACTERS:].rstrip()

    @property
    def ending(self) -> str:
        return "hit its deadline" if self.exit_code is None else f"exited {self.exit_code}"
