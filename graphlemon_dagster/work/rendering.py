"""Renders templates. Users' and models' text is data in a template, and never its source."""

import json
from collections.abc import Callable
from functools import cached_property

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from graphlemon_dagster.work.markdown import code, fenced, plain, prose, with_code

_ESCAPES = (plain, code, fenced, with_code, prose)


class Templates:
    """The Markdown templates in one package's `templates` folder."""

    def __init__(self, package: str) -> None:
        self._package = package

    def render(self, template: str, **values: object) -> str:
        return self._environment.get_template(f"{template}.md.j2").render(values).strip() + "\n"

    @cached_property
    def _environment(self) -> Environment:
        environment = Environment(
            loader=PackageLoader(self._package),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        # Jinja's own `tojson` escapes for HTML, which a model would have to read through.
        environment.filters |= {
            **{escape.__name__: _scrubbing(escape) for escape in _ESCAPES},
            "tojson": _json,
        }
        return environment


def _scrubbing(escape: Callable[..., str]) -> Callable[..., str]:
    """Wraps a filter so that a template's `scrub` sees each text before it is escaped."""

    @pass_context
    def apply(context: Context, text: object, *arguments: str) -> str:
        return escape(context.get("scrub", str)(str(text)), *arguments)

    return apply


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
