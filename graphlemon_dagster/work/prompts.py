"""Renders prompts. Users' and models' text is data in a template, and never its source."""

import json
from functools import cache
from html import escape
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphlemon_dagster.work.markdown import fenced, plain

# About half of a model's context, which leaves the rest for its work.
MOST_INLINE_BYTES = 400_000


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("graphlemon_dagster.work"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    # Jinja's own `tojson` escapes for HTML, which a model would have to read through.
    environment.filters |= {"plain": plain, "fenced": fenced, "tojson": _json}
    return environment


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.md.j2").render(values).strip() + "\n"


class Quoter:
    """Sets texts between tags. What the prompt has no room for becomes a file, whole."""

    def __init__(self, handouts: Path) -> None:
        self._handouts, self._room, self._files = handouts, MOST_INLINE_BYTES, 0

    def __call__(self, tag: str, text: str, most: int = MOST_INLINE_BYTES, **labels: object) -> str:
        size = len(text.encode())
        if size > min(most, self._room):
            self._files += 1
            file = self._handouts / f"{self._files}-{tag}.txt"
            file.write_text(text, encoding="utf-8")
            text = f"This is {size:,} bytes long, so it is in a file. Read it: {file}"
        else:
            self._room -= size
        while f"</{tag}>" in text:
            tag += "_"
        attributes = "".join(f' {name}="{escape(str(v))}"' for name, v in labels.items() if v)
        return f"<{tag}{attributes}>\n{text.removesuffix(chr(10))}\n</{tag}>"
