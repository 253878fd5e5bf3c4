"""What `init` proposes for a project, before it has tried anything."""

from dataclasses import dataclass, field

JUNIT = "junit.xml"


@dataclass(frozen=True)
class Proposal:
    """The commands to try. Each list holds alternatives, the best first."""

    # The first installs the tools of `checks` too, and the last only what the tests need.
    set_ups: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    checks: dict[str, str] = field(default_factory=dict)
