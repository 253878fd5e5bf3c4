"""Puts the base commit's tests back into a Rust file, which holds them beside its code."""

import re

from pygments.lexers.rust import RustLexer

from graphlemon_dagster.work.checks.languages import bare_code

_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\s*(pub\S* )?mod \w+\s*(?=\{)", re.MULTILINE)
_DOC_COMMENT = re.compile(r"^[ \t]*//[/!](.*)", re.MULTILINE)
_EXAMPLE = re.compile(r"^ *```.*\n(?s:.*?)^ *```", re.MULTILINE)


def restored(old: str, new: str) -> str:
    """The new code with the old test modules, and with the doc tests that it has lost."""
    old_modules, (new_modules, code) = _split(old)[0], _split(new)
    if old_modules not in ([], new_modules):
        new = "\n".join([code, *old_modules, ""])
    kept = {" ".join(example.split()) for example in _examples(new)}
    lost = [example for example in _examples(old) if " ".join(example.split()) not in kept]
    if not lost:
        return new
    # A doc test does not depend on the item that it documents, so any item can carry it.
    comment = "".join(f"///{line}\n" for line in "\n".join(lost).splitlines())
    return f"{new.rstrip()}\n\n{comment}#[cfg(doctest)]\npub struct OldDocTests;\n"


def _examples(text: str) -> list[str]:
    return _EXAMPLE.findall("\n".join(_DOC_COMMENT.findall(text)))


def _split(text: str) -> tuple[list[str], str]:
    """The file's test modules, and the rest of it."""
    bare, modules, rest, position = bare_code(text, RustLexer()), [], "", 0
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
