"""HTML forms, made from the same options as the commands, and read back into them."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, fields
from typing import Any

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.operations.options import Launch, Resumption, kind_of, label_of

# The fields that most people need. A form's others are folded away.
_FIRST: Mapping[type, tuple[str, ...]] = {
    Launch: ("goal", "repo", "check", "budget_usd", "quick", "pr"),
    Resumption: ("extra_loops", "budget_usd", "note"),
}
# The board has no goal file, since a browser pastes the text.
_LEFT_OUT = ("goal_file",)
_WIDGETS = {"GOAL": "textarea", "TEXT": "textarea", "NODE": "node", "CMD": "command"}


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    help: str
    widget: str


@dataclass(frozen=True)
class Form:
    first: list[Input]
    more: list[Input]


def form_of(options: type) -> Form:
    inputs = {item.name: _input(item) for item in fields(options) if item.name not in _LEFT_OUT}
    first = [inputs.pop(name) for name in _FIRST.get(options, [*inputs])]
    return Form(first, [*inputs.values()])


def filled_in(options: type, sent: Mapping[str, str]) -> dict[str, Any]:
    """The form's values, by option. An empty field counts as not given."""
    given = (item for item in fields(options) if sent.get(item.name, "").strip())
    return {item.name: _value(item, sent[item.name].strip()) for item in given}


def _input(item: Field[Any]) -> Input:
    by_kind = {bool: "checkbox", int: "integer", float: "decimal"}.get(kind_of(item))
    widget = by_kind or _WIDGETS.get(item.metadata["value"], "text")
    return Input(item.name, label_of(item), item.metadata["help"], widget)


def _value(item: Field[Any], text: str) -> object:
    try:
        # Browsers send each line break as CRLF.
        return kind_of(item)(text.replace("\r\n", "\n"))
    except ValueError:
        whole = "whole " * (kind_of(item) is int)
        raise BadInput(f"{label_of(item)} must be a {whole}number.") from None
