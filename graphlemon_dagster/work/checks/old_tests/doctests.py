"""Puts back the Python doctests that a change has edited or removed.

Definitions are found by their text, since the project's Python may be newer than ours.
"""

import re
from collections import Counter
from dataclasses import dataclass

# An example runs from its prompt to the next prompt, blank line or end of the docstring.
_EXAMPLE = re.compile(r"""(?<!>)>>> .*(?:\n[ \t]*(?!>>>|\"""|''')\S.*)*""")
_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_END_OF_HEADER = re.compile(r":[ \t]*(#.*)?\r?\n")
# The blank lines and comments that open a body, its indent, and its docstring if it has one.
_OPENING = re.compile(
    r"\ufeff?(?:[ \t]*(?:#.*)?\r?\n)*(?P<indent>[ \t]*)"
    r"""(?P<docstring>(?:[rRuU]?(?P<quotes>\"""|''')(?s:\\.|[^\\])*?(?P=quotes))?)"""
)
_CARRIER = "\n\ndef _old_doctest_{}() -> None:\n    {}\n"


@dataclass(frozen=True)
class _Docstring:
    start: int
    end: int
    indent: str
    text: str  # empty if there is none


def restored_in_prose(old: str, new: str) -> str:
    return old if _has_lost_examples(old, new) else new


def restored_in_code(old: str, new: str) -> str:
    """The new code, with the old docstring wherever a definition has lost an example."""
    before, after = _docstrings(old), _docstrings(new)
    for name, now in reversed(after.items()):
        if (was := before.get(name)) and _has_lost_examples(was.text, now.text):
            text = was.text if now.text else f"{was.text}\n{now.indent}"
            new = new[: now.start] + text + new[now.end :]
    # An example sees its module's names, so any function there can carry a removed definition's.
    lost = (was.text for name, was in before.items() if name not in after and ">>> " in was.text)
    return new + "".join(_CARRIER.format(number, text) for number, text in enumerate(lost, 1))


def _has_lost_examples(old: str, new: str) -> bool:
    was, now = ({" ".join(e.split()) for e in _EXAMPLE.findall(text)} for text in (old, new))
    return not was <= now


def _docstrings(code: str) -> dict[tuple[str, int], _Docstring]:
    """Each docstring in order, by dotted name and by number, since a setter repeats a name."""
    found = {("", 1): (last := _docstring_at(code, 0))}
    seen, names = Counter[str](), dict[int, str]()
    definitions = [*_DEFINITION.finditer(code)]
    starts = [*(definition.start() for definition in definitions), len(code)]
    for definition, next_start in zip(definitions, starts[1:], strict=True):
        header = _END_OF_HEADER.search(code, definition.end(), next_start)
        # A definition has no docstring if it fits on one line, or if a docstring only quotes it.
        if header and definition.end() > last.end:
            depth = len(definition[1])
            names = {at: name for at, name in names.items() if at < depth} | {depth: definition[2]}
            name = ".".join(names.values())
            seen[name] += 1
            found[name, seen[name]] = last = _docstring_at(code, header.end())
    return found


def _docstring_at(code: str, body: int) -> _Docstring:
    opening = _OPENING.match(code, body)
    assert opening
    return _Docstring(*opening.span("docstring"), opening["indent"], opening["docstring"])
