"""Keeps users' and models' text as text in Markdown."""

import re
from collections.abc import Callable
from itertools import pairwise

from markdown_it import MarkdownIt

_PUNCTUATION = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])")
_CODE_BLOCKS = ("fence", "code_block")
# A span of code, or else text up to the next backtick that could begin one.
_PIECE = re.compile(r"(?P<code>(?P<run>`++).+?(?<!`)(?P=run)(?!`))|`+|(?:\\.?|[^`\\])+", re.DOTALL)
# This matches an existing escape, or a character that would be read as a tag, as emphasis inside a
# name, as an entity, as an image or as a link's definition.
_LIVE = re.compile(r"(\\.)|[<_]|(?<=\w)\*(?=\w)|&(?=#?\w+;)|(?<=!)\[|\[(?=[^][\n]+\]:)", re.DOTALL)


def plain(text: object) -> str:
    """Escapes a text for one line of a paragraph, a list or a table."""
    return _escaped(" ".join(str(text).split()))


def with_code(text: object) -> str:
    """Like `plain`, but what stands between two backticks is shown as code."""
    parts = re.split(r"((?<!`)`[^`]+`(?!`))", " ".join(str(text).split()))
    return "".join(part if n % 2 else _escaped(part) for n, part in enumerate(parts))


def code(text: object) -> str:
    """Sets a name or a command as code, within a line or a table's cell."""
    line = " ".join(str(text).split())
    return plain(line) if re.search(r"[`|]|^$", line) else f"`{line}`"


def prose(text: str) -> str:
    """Escapes each line as `with_code` does, and keeps paragraphs and lists."""
    return "\n".join(map(with_code, text.strip().split("\n")))


def _escaped(text: str) -> str:
    return _unlinked(_PUNCTUATION.sub(lambda found: f"\\{found.group()}", text))


def _unlinked(escaped: str) -> str:
    """Stops GitHub from linking a bare address that holds an escape."""
    return re.sub(r"(?:(?=://)|(?<=www)(?=\.))(?=\S{0,2000}?\\)", r"\\", escaped)


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def inert(document: str) -> str:
    """Escapes what looks like HTML or an image in a model's Markdown, and keeps the rest."""

    def escaped(text: str) -> str:
        return _unlinked(_LIVE.sub(lambda found: found[1] or f"\\{found[0]}", text))

    return _outside_code(document, escaped)


def without_mentions(document: str) -> str:
    """Breaks each @name, which on a pull request would notify somebody."""
    return _outside_code(document, lambda text: text.replace("@", "@\N{ZERO WIDTH SPACE}"))


def _outside_code(document: str, change: Callable[[str], str]) -> str:
    """Applies `change` to all but code, where an escape would be shown as typed."""
    lines = re.sub(r"\r\n?", "\n", document).split("\n")
    blocks = MarkdownIt("commonmark", {"html": False}).enable("table").parse(document)
    code = {n for b in blocks if b.map and b.type in _CODE_BLOCKS for n in range(*b.map)}
    # A span of code may go on over several lines, but not beyond its paragraph or its row.
    starts = {block.map[0] for block in blocks if block.map and block.type == "inline"}
    starts |= {0, *code, *(n + 1 for n in code), *(n for n, line in enumerate(lines) if not line)}
    rows, pieces = {block.map[0] for block in blocks if block.map and block.type == "tr_open"}, []
    for start, end in pairwise(sorted({*starts, len(lines)})):
        piece = "\n".join(lines[start:end])
        pieces.append(piece if start in code else _outside_spans(piece, change, start in rows))
    return "\n".join(pieces)


def _outside_spans(paragraph: str, change: Callable[[str], str], is_a_row: bool) -> str:
    def changed(found: re.Match[str]) -> str:
        if not found["code"]:
            return change(found[0])
        # A bar would end the span in a table, and so would a tag that begins a line anywhere.
        code = re.sub(r"(?<!\\)\|", r"\\|", found[0]) if is_a_row else found[0]
        return re.sub(r"\n[ >]*(?=<)", " ", code)

    return _PIECE.sub(changed, paragraph)
