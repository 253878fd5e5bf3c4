"""Finds the public names that a change brings, without any of the code behind them."""

import re
from collections.abc import Iterator
from math import inf

from graphlemon_dagster.core.wording import excerpt
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import text_at
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.languages import bare_code, language_of
from graphlemon_dagster.work.checks.old_tests.runner_files import is_test

MOST_FILES, MOST_SOURCE_CHARACTERS = 50, 500_000
LONGEST_SIGNATURE, MOST_CHARACTERS = 1000, 12_000

_MODIFIERS = r"(?:(?:export|default|pub|public|static|async|abstract|final) +)*"
_FUNCTIONS, _TYPES = "def|function|func|fun|fn", "class|interface|struct|enum|trait"
# Some languages have no word for a function, but mark what is public.
_EXPORTS = r"export +(?:const|let|var|type)\b|public\b|(?:module\.)?exports\.\w"
_START = re.compile(
    rf"^(?P<indent>[ \t]*)(?:{_MODIFIERS}(?:(?P<function>{_FUNCTIONS})|{_TYPES})\b"
    rf"(?P<private> *_(?!_init__))?|{_EXPORTS})",
    re.MULTILINE,
)
# `_STOP` finds where a signature ends: at a body or a value, but not at an `=` that defines a
# function.
_IS_A_FUNCTION = r" *(?:async )?(?:function\b|\([^()]*\)(?::[^=;]*)? *=>)"
_STOP = re.compile(rf"[(\[]|[)\]]|=>|=(?!{_IS_A_FUNCTION})|[{{;\n]|:")
_FLAG = re.compile(r"""(?i:option|argument|flag)\w*\(\s*["'](?:-\w["', ]+)?(--[a-z][\w-]*)""")


def new_signatures(clone: Clone, base: str, commit: str) -> str:
    """Each changed source file's path, followed by the declarations that are new in it."""
    lines = []
    for path in [path for path in clone.changes(base, commit) if not is_test(path)][:MOST_FILES]:
        if (text := text_at(clone, commit, path)) and language_of(path, text):
            old = {*signatures_in(path, text_at(clone, base, path) or "")}
            new = (found for found in dict.fromkeys(signatures_in(path, text)) if found not in old)
            lines += [printable(path), *(f"  {printable(found)}" for found in new)]
    return excerpt("\n".join(lines), MOST_CHARACTERS)


def signatures_in(path: str, text: str) -> Iterator[str]:
    """A file's definitions, up to where their bodies begin, and its command-line flags."""
    text = text[:MOST_SOURCE_CHARACTERS]
    if lexer := language_of(path, text):
        code = bare_code(text, lexer)
        for found in _public(code):
            end = _end_of_signature(code, found.start(), ends_at_colon="python" in lexer.aliases)
            yield " ".join(text[found.start() : end].split())
        yield from _FLAG.findall(text)


def _public(code: str) -> Iterator[re.Match[str]]:
    """The public definitions. Nothing inside a function or a private definition is public."""
    closed_at = inf
    for found in _START.finditer(code):
        if (depth := len(found["indent"])) <= closed_at:
            closed_at = depth if found["function"] or found["private"] else inf
            if not found["private"]:
                yield found


def _end_of_signature(code: str, start: int, *, ends_at_colon: bool) -> int:
    depth = 0
    for found in _STOP.finditer(code, start, start + LONGEST_SIGNATURE):
        if found[0] in "([":
            depth += 1
        elif found[0] in ")]":
            depth -= 1
        elif depth <= 0 and (found[0] != ":" or ends_at_colon):
            return found.start()
    return start + len(code[start : start + LONGEST_SIGNATURE].partition("\n")[0])
