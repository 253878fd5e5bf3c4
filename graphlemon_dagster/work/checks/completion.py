"""Tells whether a test command that failed had run to its end.

A failing case may be excused only then. Otherwise, in `pytest && mypy`, mypy would never run.
"""

import re
import secrets
import shlex
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from tree_sitter import Node as Syntax

from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.work.checks.shell_syntax import descendants, parse, simple_commands, source
from graphlemon_dagster.work.checks.wrappers import shell_script_of, steps_of
from graphlemon_dagster.work.workspace.workspace import Workspace

MOST_READ_BYTES = 1_000_000

_STOPS_EARLY = re.compile(
    r"(?<!\S)(--exitfirst|--maxfail|--bail|--?fail-?fast|--stepwise)\b|pytest\b[^&;|]*\s-[qvs]*x"
)
_STOPPED_EARLY = re.compile(r"stopping after \d+ failures|Test suite failed to run|Interrupted: ")
_RUNS_TESTS = re.compile(
    r"(^|[ /])(pytest|jest|mocha|vitest|ava|tape?|rspec|phpunit|gotestsum|nextest|mvnw?|gradlew?"
    r"|--test)( |$)|junit|<testsuite"
)
_STOPS_AT_A_FAILURE = re.compile(r"(set|sh) +-\w*e|errexit|&&|\|\|.*\bexit\b")
_OPTIONAL = ("if_statement", "case_statement", "function_definition", "command_substitution")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")


class Trace:
    """Wraps a command so that bash logs each part as it starts."""

    def __init__(self, workspace: Workspace, command: str) -> None:
        self._root, self._start, self._written = workspace.worktree.path, workspace.start, command
        self._file = workspace.confinement.temp / f"parts-{secrets.token_hex(4)}"
        self._syntax = parse(command)
        parts = [_spaced(source(part)) for part in _required(self._syntax)]
        self._parts = parts if len(parts) > 1 else []

    @property
    def command(self) -> str:
        note = f'printf "%s\\0" "$BASH_COMMAND" >> {shlex.quote(str(self._file))}'
        return f"set -T; trap {shlex.quote(note)} DEBUG; " * bool(self._parts) + self._written

    def unfinished(self, output: str) -> str | None:
        """Why the command may have stopped early, in words that can follow "since", or None."""
        # Bash cannot trace what make, npm or a script runs, so that is read from their files.
        wrapped = [steps_of(c, self._file_text, _may_stop) for c in simple_commands(self._written)]
        texts = (" ".join(step) for steps in wrapped for step in steps)
        if any(map(_STOPS_EARLY.search, texts)) or _STOPPED_EARLY.search(output):
            return "the runner may stop before it has run every test"
        if any(descendants(self._syntax, *_LOOPS)):
            return "a loop in the command may have stopped at the first failure"
        started = [_spaced(text) for text in _read(self._file).split("\0")]
        for part in self._parts:
            # Bash notes a command with its redirections.
            if not any(re.match(rf"{re.escape(part)}($| [\d&]*[<>])", text) for text in started):
                return f"the command stopped before `{headline(part)}`"
        later = next(filter(None, map(self._after_the_tests, wrapped)), None)
        return f"`{headline(' '.join(later))}` runs only if the tests pass" if later else None

    def _after_the_tests(self, steps: list[list[str]]) -> list[str] | None:
        """The step after the test runner, if any.

        If no step looks like a runner, the first is assumed.
        """
        steps = [step for step in steps if step[0] not in ("set", "cd", "exit")]
        texts = (" ".join([*step, shell_script_of(step, self._file_text)]) for step in steps)
        runner = next((n for n, text in enumerate(texts) if _RUNS_TESTS.search(text)), 0)
        return next(iter(steps[runner + 1 :]), None)

    def _file_text(self, name: str) -> str:
        file = self._start / name
        is_a_path = re.fullmatch(r"[\w./-]{1,200}", name)
        is_ours = is_a_path and file.resolve().is_relative_to(self._root)
        return _read(file) if is_ours else ""


def _may_stop(_: list[str], script: str) -> bool:
    """Whether a script may stop at a failure. One that writes the report is itself the runner."""
    return bool(_STOPS_AT_A_FAILURE.search(script)) and "<testsuite" not in script


def _read(file: Path) -> str:
    """Reads a file, but never through a link: the tested code made it, and this runs unconfined."""
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(MOST_READ_BYTES)


def _required(syntax: Syntax) -> Iterator[Syntax]:
    """The parts that run whenever nothing fails."""
    if syntax.type in ("command", "test_command"):
        yield syntax
    elif syntax.type not in _OPTIONAL:
        for child in takewhile(lambda child: child.type != "||", syntax.children):
            yield from _required(child)


def _spaced(text: str) -> str:
    return " ".join(text.replace("\\\n", "").split())
