"""Chooses small faults to plant in the lines that a change adds."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice, zip_longest

from pygments.lexer import Lexer

from graphlemon_dagster.core.reports import PlantedFault
from graphlemon_dagster.core.wording import without_escapes
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.languages import bare_code, language_of

MOST_FAULTS = 12
MOST_SOURCE_BYTES = 500_000
LONGEST_LINE = 400

_OPPOSITES = {
    "===": "!==",
    "!==": "===",
    "==": "!=",
    "!=": "==",
    "<=": ">",
    ">=": "<",
    "<": ">=",
    ">": "<=",
    "-eq": "-ne",
    "-ne": "-eq",
    "-lt": "-ge",
    "-le": "-gt",
    "-gt": "-le",
    "-ge": "-lt",
    "is not": "is",
    "is": "is not",
    "not in": "in",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "//": "*",
    "%": "*",
    "+=": "-=",
    "-=": "+=",
    "&&": "||",
    "||": "&&",
    "and": "or",
    "or": "and",
    "True": "False",
    "False": "True",
    "true": "false",
    "false": "true",
}
_LEFT, _RIGHT = r"(?<=[\w)\]] )", r"(?= [\w(\[$-])"
_COMPARISON = r"(?<![=!<>])([=!]==?|[<>]=)(?![=>])"
_ARITHMETIC = rf"{_LEFT}(//|[-+]=|[-+*/%]){_RIGHT}|(?<=[\w)\]])(?<!\d[eE])[+*](?=[\w(])"
_NUMBER = r"(?<![\w.$])(0|[1-9]\d{0,8})(?![\w.])"
# The patterns for faults, the most useful first. `<`, `>`, `*` and `-` count only between two
# values, since they have other meanings.
_ANYWHERE = (
    rf"{_COMPARISON}|{_LEFT}[<>]{_RIGHT}",
    _ARITHMETIC,
    rf"{_LEFT}(&&|\|\||and|or)(?=\s|$)",
    r"\b([Tt]rue|[Ff]alse)\b",
    _NUMBER,
)
_IN_PYTHON = (_ANYWHERE[0], r"\b(is not|not in|is)\b", *_ANYWHERE[1:])
# In a shell, operators are changed only in tests and arithmetic. Elsewhere they redirect and
# expand.
_SHELL_TESTS = r"(?<= )(-(eq|ne|lt|le|gt|ge)|[=!]=)(?= )"
_SHELL_SUMS = re.compile(r"(?<=\(\()(?:[^()\n]|\([^()\n]*\))*(?=\)\))")
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(docs?|examples?|benchmarks?|vendor|third_party)/|(^|/)(setup\.py|\.[^/]*)$|\.config\.\w+$"
)


@dataclass(frozen=True)
class Candidate:
    fault: PlantedFault
    # The file, the span of its text to replace, and what to write there.
    path: str
    start: int
    end: int
    replacement: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


def choose_faults(files: Iterable[tuple[str, str, Collection[int]]]) -> list[Candidate]:
    """Picks faults from each file's path, text and changed lines.

    There is at most one to a line, and they are spread over the files.
    """
    found = (candidates_in(*file) for file in files if not _NOT_THE_PRODUCT.search(file[0]))
    by_file = list(islice(filter(None, found), MOST_FAULTS))
    turns = (n for row in zip_longest(*([n] * len(c) for n, c in enumerate(by_file))) for n in row)
    shares = Counter(islice((n for n in turns if n is not None), MOST_FAULTS))
    return [
        candidates[len(candidates) * nth // shares[n]]
        for n, candidates in enumerate(by_file)
        for nth in range(shares[n])
    ]


def candidates_in(path: str, text: str, lines: Collection[int]) -> list[Candidate]:
    if not lines or len(text) > MOST_SOURCE_BYTES or not (lexer := language_of(path, text)):
        return []
    found, start = [], 0
    pairs = zip(text.split("\n"), bare_code(text, lexer).split("\n"), strict=True)
    for number, (line, bare) in enumerate(pairs, 1):
        if number in lines and len(line) <= LONGEST_LINE and (span := _weak_spot(bare, lexer)):
            old = line[span[0] : span[1]]
            new = str(int(old) + 1) if old.isdigit() else _OPPOSITES[old]
            before, after = (_shown(line, span, written) for written in (old, new))
            fault = PlantedFault(path=printable(path), line=number, before=before, after=after)
            found.append(Candidate(fault, path, start + span[0], start + span[1], new))
        start += len(line) + 1
    return found


def _weak_spot(bare: str, lexer: Lexer) -> tuple[int, int] | None:
    if "Literal[" in bare:
        # This line is a type annotation, where no test could notice a fault.
        return None
    whole = (0, len(bare))
    if "sh" in lexer.aliases:
        sums = [found.span() for found in _SHELL_SUMS.finditer(bare)]
        in_sums = (_COMPARISON, r"(?<=[\w) ])[-+*/%](?=[\w( $])", _NUMBER)
        searches = [
            (_SHELL_TESTS, whole),
            *((pattern, span) for pattern in in_sums for span in sums),
        ]
    else:
        searches = [(p, whole) for p in (_IN_PYTHON if "python" in lexer.aliases else _ANYWHERE)]
    matches = (re.compile(pattern, re.ASCII).search(bare, *span) for pattern, span in searches)
    return next((found.span() for found in matches if found), None)


def _shown(line: str, span: tuple[int, int], written: str) -> str:
    """The line, or the part of a long one around the fault."""
    left, right = line[: span[0]].lstrip(), line[span[1] :].rstrip()
    text = f"{'…' * (len(left) > 50)}{left[-50:]}{written}{right[:50]}{'…' * (len(right) > 50)}"
    return without_escapes(printable(text)).replace("`", "'")
