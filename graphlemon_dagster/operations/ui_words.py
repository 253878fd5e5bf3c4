"""Rewords a message for the UI, where a person has buttons and fields in place of commands.

Reasons are stored as the command line tells them, and stored events are never rewritten.
"""

import re
from dataclasses import fields
from typing import Any

from graphlemon_dagster.operations.actions import ACTIONS
from graphlemon_dagster.operations.options import Launch, flag_of, label_of

_BUTTONS = {name.replace("_", "-"): action.button for name, action in ACTIONS.items()}
_FORMS: tuple[type[Any], ...] = (Launch, *(action.options for action in ACTIONS.values()))
_FIELDS = {flag_of(item): item for options in _FORMS for item in fields(options)}

_COMMAND = re.compile(
    rf"(?P<verb>\b[Rr]un )?`graphlemon (?P<name>{'|'.join(_BUTTONS)})(?P<rest>| [^`]*)`"
)
# Our own messages set a flag in backticks. A command's output, which they may quote, seldom does.
_FLAG = re.compile(rf"`({'|'.join(_FIELDS)})(?: [A-Z]+)?`")
_FLAG_WITH_NUMBER = re.compile(rf"({'|'.join(_FIELDS)}) (\d+)")
_PHRASES = {
    r"Read them with `graphlemon export [\w-]+`": "Read them",
    r"\nOr mend it by hand: run `graphlemon export .*": "",
    r"It waits for the sensors of `graphlemon up`.*": "It waits for its turn.",
    r"`graphlemon list` shows them all": "The board shows them all",
}


def in_ui_words(message: str) -> str:
    for phrase, words in _PHRASES.items():
        message = re.sub(phrase, words, message)
    message = _COMMAND.sub(_button, message)
    return _FLAG.sub(lambda found: _field(found[1]), message)


def suggested_values(message: str) -> dict[str, str]:
    """By field, the values that the message's commands give, for a form to start from."""
    rests = " ".join(found["rest"] for found in _COMMAND.finditer(message))
    return {_FIELDS[flag].name: value for flag, value in _FLAG_WITH_NUMBER.findall(rests)}


def _button(found: re.Match[str]) -> str:
    verb = {"Run ": "Press ", "run ": "press "}.get(found["verb"], "")
    values = _FLAG_WITH_NUMBER.findall(found["rest"])
    filled = "".join(f", with {_field(flag)} set to {value}," for flag, value in values)
    return f"{verb}{_BUTTONS[found['name']]}{filled}"


def _field(flag: str) -> str:
    return f"“{label_of(_FIELDS[flag])}”"
