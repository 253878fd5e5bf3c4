"""Arguments and options that several commands take."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from graphlemon_dagster.operations.options import TermOptions, flag_of

Command = Callable[..., None]

AsJson = Annotated[bool, Option("--json", help="Print one JSON document; progress goes to stderr.")]
TaskName = Annotated[str, Argument(metavar="TASK", help="A task's id, or its unique beginning.")]
Repo = Annotated[Path, Option(metavar="PATH", help="The repository.")]
OnlyRepo = Annotated[Path | None, Option(metavar="PATH", help="Only this repository's tasks.")]
Detach = Annotated[bool, Option("--detach", help="Queue it for `graphlemon up`, and return.")]
Note = Annotated[str | None, Option(metavar="TEXT", help="A note for the calls that follow.")]


def spread(options: type[Any], argument: str | None = None) -> Callable[[Command], Command]:
    """A decorator that adds an option for each field of `options`.

    The command receives them together, as its first parameter.
    """
    # A command's own options are listed before those that it shares.
    declared = sorted(fields(options), key=lambda item: hasattr(TermOptions, item.name))
    added = [_parameter(item, is_argument=item.name == argument) for item in declared]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            command(options(**{item.name: given.pop(item.name) for item in declared}), **given)

        _, *own = signature(command).parameters.values()
        parameters = added + [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
        gathered.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return gathered

    return decorate


def _parameter(item: Field[Any], is_argument: bool) -> Parameter:
    shown = {"metavar": item.metadata["value"], "help": item.metadata["help"]}
    flag = flag_of(item)
    annotation = Annotated[item.type, Argument(**shown) if is_argument else Option(flag, **shown)]  # type: ignore[name-defined]
    return Parameter(item.name, Parameter.KEYWORD_ONLY, default=item.default, annotation=annotation)
