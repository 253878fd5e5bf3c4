"""Reads the JUnit reports that a test command wrote."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphlemon_dagster.core.results import Cases

MOST_REPORT_BYTES = 100_000_000

# These patterns are how pytest, unittest, Jest and Go report a file whose tests never ran.
_NEVER_RAN = re.compile(
    r"collection failure|_FailedTest|suite failed to run|\[(build|setup) failed\]", re.IGNORECASE
)
# Node reports such a file as one case, under the file's name.
_NODE_FILE = re.compile(r".+\.[cm]?[jt]s")


class JUnitReports:
    """The reports that one run writes.

    Create this just before the command, so that older ones are ignored.
    """

    def __init__(self, root: Path, pattern: str) -> None:
        self._root, self._pattern = root, pattern
        self._before = self._stamps()

    def read(self, mask: Callable[[str], str]) -> Cases | None:
        """The cases, or None if no report can be read. Nothing is excused then."""
        files = [file for file, stamp in self._stamps().items() if self._before.get(file) != stamp]
        if sum(file.stat().st_size for file in files) > MOST_REPORT_BYTES:
            return None
        try:
            tops = [ElementTree.parse(file).getroot() for file in files]
            reports = [top for top in tops if top.tag in ("testsuites", "testsuite")]
            cases = [found for report in reports for found in _cases(report, ())]
        except (SyntaxError, ValueError, LookupError, RecursionError):
            return None
        # The worktree's path is removed, since a case must have the same name in every worktree.
        named = [(mask(n.replace(f"{self._root}/", "")), _outcome(n, case)) for n, case in cases]
        return _by_outcome(named) if reports else None

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        matches = {self._root / self._pattern, *self._root.glob(self._pattern)}
        files = (
            f for match in matches for f in (match.rglob("*.xml") if match.is_dir() else [match])
        )
        # A link out of the worktree is not followed: the tested code made it, and this runs
        # unconfined.
        inside = sorted(f for f in files if f.is_file() and f.resolve().is_relative_to(self._root))
        return {file: (file.stat().st_ino, file.stat().st_ctime_ns) for file in inside}


def _by_outcome(cases: Sequence[tuple[str, str]]) -> Cases:
    names, outcomes = defaultdict(list), defaultdict(list)
    for name, outcome in cases:
        names[outcome].append(name)
        outcomes[name].append(outcome)
    mixed = {
        name: [outcome == "passed" for outcome in seen]
        for name, seen in outcomes.items()
        if {"passed", "failed"} <= {*seen}
    }
    return Cases.model_validate({**names, "mixed": mixed})


def _cases(element: Element, suites: tuple[str, ...]) -> Iterator[tuple[str, Element]]:
    if element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    for child in element:
        if child.tag == "testcase":
            parts = (*suites, child.get("classname", ""), child.get("name", ""))
            yield "::".join(dict.fromkeys(filter(None, map(str.strip, parts)))), child
        yield from _cases(child, suites)


def _outcome(name: str, case: Element) -> str:
    faults = [child for child in case if child.tag in ("failure", "error")]
    skip = case.find("skipped")
    # Node runs a test that is marked todo, and ignores how it ends.
    if not faults or (skip is not None and skip.get("type") == "todo"):
        return "passed" if skip is None else "skipped"
    said = " ".join([name, *(fault.get("message", "") for fault in faults)])
    is_file = case.get("failure") == "test failed" and _NODE_FILE.fullmatch(case.get("name", ""))
    return "uncollected" if is_file or _NEVER_RAN.search(said) else "failed"
