"""Puts the base commit's tests back into a Rust file, which holds them beside its code."""

import re

from graphlemon_dagster.work.checks.languages import bare_code, language_of

_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\s*(pub\S* )?mod \w+\s*(?=\{)", re.MULTILINE)


def may_hold_tests(path: str) -> bool:
    return path.endswith(".rs")


def with_old_inline_tests(path: str, old: str | None, new: str | None) -> str | None:
    """The new code with the old test modules, or None if the change has left those alone."""
    if not old or not new:
        return None
    old_modules, (new_modules, code) = _split(path, old)[0], _split(path, new)
    return "\n".join([code, *old_modules, ""]) if old_modules not in ([], new_modules) else None


def _split(path: str, text: str) -> tuple[list[str], str]:
    """The file's test modules, and the rest of it."""
    lexer = language_of(path)
    assert lexer
    bare, modules, rest, position = bare_code(text, lexer), [], "", 0
    for found in _TEST_MODULE.finditer(text):
        # A module that is only quoted, in a string or a comment, has no brace in the bare code.
        if found.start() >= position and bare[found.end()] == "{":
            end = _end_of_block(bare, found.end())
            modules.append(text[found.start() : end])
            rest, position = rest + text[position : found.start()], end
    return modules, rest + text[position:]


def _end_of_block(bare: str, start: int) -> int:
    """`bare` has no strings or comments, so each brace in it counts."""
    depth = 0
    for brace in re.compile("[{}]").finditer(bare, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return len(bare)
