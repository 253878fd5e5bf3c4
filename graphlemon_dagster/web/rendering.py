"""Renders pages. Users' and models' text is escaped wherever a template shows it."""

import re
import time
from datetime import UTC, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from graphlemon_dagster.core.wording import headline, some, usd
from graphlemon_dagster.operations.ui_words import in_ui_words
from graphlemon_dagster.web import dagster_links
from graphlemon_dagster.web.board import state_of

# With these off, a tag, a link or an image is shown as it was typed.
_ALIVE = ["html_block", "html_inline", "image", "link", "autolink", "reference", "entity"]
_OURS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(_ALIVE)
_THEIRS = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_THEIRS.disable([*_ALIVE, "escape"])
_UNITS = {"d": 86400, "h": 3600, "min": 60}


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html.j2").render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("graphlemon_dagster.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (age, document, headline, in_ui_words, markdown, moment, some, usd, with_code)
    environment.filters |= {function.__name__: function for function in filters}
    environment.globals |= {"dagster": dagster_links, "state_of": state_of}
    return environment


def markdown(text: str) -> Markup:
    """Renders Markdown that graphlemon has written, and has already escaped."""
    return Markup(_OURS.render(text))


def document(text: str) -> Markup:
    """Renders a model's Markdown, without taking `__init__` or `a*b*c` for emphasis."""
    blocks = _THEIRS.parse(text)
    for token in (token for block in blocks for token in block.children or ()):
        if token.tag in ("em", "strong") and token.markup != "**":
            token.type, token.content = "text", token.markup
    return Markup(_THEIRS.renderer.render(blocks, _THEIRS.options, {}))


def with_code(text: str) -> Markup:
    """Escapes a text, and sets what stands between backticks as code."""
    return Markup(re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"<code>\1</code>", str(escape(text))))


def age(at: float) -> str:
    seconds = time.time() - at
    spans = (
        f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS.items() if seconds >= size
    )
    return next(spans, "just now")


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"
