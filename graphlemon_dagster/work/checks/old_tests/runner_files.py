"""Tells tests, and the files of their runner, from the code that they test."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from graphlemon_dagster.work.checks.languages import language_of
from graphlemon_dagster.work.checks.shell_syntax import descendants, parse, words
from graphlemon_dagster.work.checks.wrappers import (
    MOST_NESTED_WRAPPERS,
    Read,
    program_of,
    recipe_of,
    shell_script_of,
)

_TEST = re.compile(
    r"(^|/)(?i:tests?|__tests__|__snapshots__|__mocks__|testdata|fixtures|(unit|integration)_?tests?)/"
    r"|^(t|testing|e2e)/|(^|/)specs?/.*\.(rb|[cm]?[jt]sx?|lua|sh)$"
    r"|(^|/)test[_-][^/.]*(\.\w+)?$|(^|/)tests?\.\w+$"
    r"|[_.-](test|spec)s?\.\w+$|[a-z]Tests?\.\w+$|\.(snap|bats|golden|expected)$"
)
_RUNNER = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|noxfile\.py|tox\.toml|(site|user)customize\.py"
    r"|(jest|vitest|vite|ava|playwright|karma|cypress)\.(config|conf|setup|workspace)\.\w+|setupTests\.\w+"
    r"|\.(mocha|tap|nyc|c8)rc(\.\w+)?|\.rspec|Rakefile|phpunit\.xml(\.dist)?"
    r"|\.cargo/config(\.toml)?|\.config/nextest\.toml|\.mvn/maven\.config|[^/]+\.mk)$"
)
# The files that each of these commands reads its recipes or settings from.
_FILES_OF = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "npm": (".npmrc",),
}
_SOUNDS_LIKE_A_RUNNER = re.compile(
    r"(^|[/_.-])((run_?)?tests?|checks?|specs?|ci|verify|runner)([_.-][^/]*)?$"
)
_WORKS_IN = ("-C", "--prefix", "--directory")
_READS_OUTPUT = ("pipeline", "command_substitution", "redirected_statement")
_PATH = re.compile(r"[\w@+./-]+")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_usual_runner_file(path: str) -> bool:
    return bool(_RUNNER.search(path))


def sounds_like_a_check(path: str) -> bool:
    return is_test(path) or bool(_SOUNDS_LIKE_A_RUNNER.search(path))


def mentioned(command: str) -> set[str]:
    return {posixpath.normpath(name) for name in _PATH.findall(command)}


def runner_files(command: str, read: Read) -> set[str]:
    """The paths that the command runs or is configured by, whether or not they exist."""
    return {path for path in _files_of(command, "", read, depth=0) if path != "."}


def _files_of(text: str, folder: str, read: Read, depth: int) -> Iterator[str]:
    for syntax in descendants(parse(text), "command") if depth <= MOST_NESTED_WRAPPERS else ():
        command = words(syntax) or [""]
        # A script that a nested command gives operands to, or reads the output of, is taken for the
        # code under test.
        is_read = bool(syntax.parent and syntax.parent.type in _READS_OUTPUT)
        program, operands = program_of(command)
        is_runner = not depth or not (operands or is_read) or sounds_like_a_check(program)
        yield from _files_of_one(command, is_runner, folder, read, depth)
        if command[0] == "cd":
            folder = posixpath.join(folder, *command[1:2])


def _files_of_one(
    command: list[str], is_runner: bool, folder: str, read: Read, depth: int
) -> Iterator[str]:
    elsewhere = [word for flag, word in pairwise(command) if flag in _WORKS_IN]
    folder = posixpath.join(folder, *elsewhere[:1])

    def placed(name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, name))

    yield from map(placed, _settings_of(command, is_nested=depth > 0))
    inner = recipe_of(
        [command[0], *(w for w in command[1:] if w not in elsewhere)], lambda n: read(placed(n))
    )
    if is_runner:
        yield (program := placed(program_of(command)[0]))
        inner += [] if is_test(program) else [shell_script_of(command, lambda n: read(placed(n)))]
    for lines in filter(None, inner):
        yield from _files_of(lines, folder, read, depth + 1)


def _settings_of(command: Sequence[str], is_nested: bool) -> Iterator[str]:
    yield from (file for word in command for file in _FILES_OF.get(word, ()))
    # With `python -m NAME`, a file NAME.py in the root would run in the module's place.
    yield from (f"{module}.py" for flag, module in pairwise(command) if flag == "-m")
    # Source files that a command names are the code under test, as in `cc calc.c test.c`.
    names = (name for word in command for name in _PATH.findall(word) if not language_of(name))
    yield from (name for name in names if not is_nested or sounds_like_a_check(name))
