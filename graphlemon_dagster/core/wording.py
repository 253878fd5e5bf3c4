"""Shortens and cleans text, for messages that people and models read."""

import re
from collections.abc import Callable, Iterable

# Tells a person one line of news.
Say = Callable[[str], None]

_ESCAPES = re.compile(
    r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()].)|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_ISSUE_HEADER = re.compile(r"\Atitle:\t(.+)\n(?:[\w-]+:.*\n)+--(?:\n|\Z)")
# The lines that say most about a failure, the most telling kind first.
_TELLING = [
    re.compile(
        r"^E  +\S|Assertion\w*(Error|Failure)|assertion.* failed|^Expected|expected.*(got|but)"
    ),
    re.compile(r"^\w*(error|Error|Exception)\b|: (fatal )?error\b|panicked at|^--- FAIL|^not ok "),
]


def without_escapes(text: str) -> str:
    """The text without escape codes, or any control character but tab and line feed."""
    return _ESCAPES.sub("", text)


def some(items: Iterable[str], most: int = 20, between: str = ", ") -> str:
    """Joins the first few items, and says how many more there are."""
    listed = list(items)
    more = f"{between}and {len(listed) - most:,} more" if len(listed) > most else ""
    return between.join(listed[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def usd(amount: float) -> str:
    return f"${amount:,.2f}"


def excerpt(text: str, most: int) -> str:
    """The start and the end of a text that is too long."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[…]\n{text[-most // 2 :]}"


def headline(text: str, width: int = 72) -> str:
    """The first line of a text, printable and no wider than `width`."""
    first = without_escapes(text.strip().partition("\n")[0][: width * 20])
    line = " ".join("".join(c if c.isprintable() else " " for c in first[: width * 4]).split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def without_issue_header(goal: str) -> str:
    """The title and the body, if the goal is what `gh issue view` prints into a pipe."""
    return _ISSUE_HEADER.sub(r"\1\n\n", goal)


def gist(text: str, width: int = 240) -> str:
    """Summarizes a command's output in one line: its first error, or else its start and its end."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for telling in _TELLING:
        if (at := next((n for n, line in enumerate(lines) if n and telling.search(line)), 0)) > 0:
            return headline(" ".join([headline(lines[0], 60), *lines[at : at + 3]]), width)
    words = " ".join(text.split())
    if len(words) <= width:
        return words
    start, end = words[: width // 2], words[3 - width // 2 :]
    # The words that the cuts have split are left out, unless there is no space to cut at.
    return f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"
