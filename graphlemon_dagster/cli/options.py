"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document; progress goes to stderr.")]
TaskName = Annotated[str, Argument(metavar="TASK", help="A task's id, or its unique beginning.")]
Repo = Annotated[Path, Option(metavar="PATH", help="The repository.")]
OnlyRepo = Annotated[Path | None, Option(metavar="PATH", help="Only this repository's tasks.")]
Detach = Annotated[bool, Option("--detach", help="Leave it to the sensors of `graphlemon up`.")]
Note = Annotated[str | None, Option(metavar="TEXT", help="A note for the calls that follow.")]
TestCommand = Annotated[str | None, Option(metavar="CMD", help="Runs the project's tests.")]
SetupCommand = Annotated[
    str | None, Option(metavar="CMD", help="Installs the project in a worktree.")
]
Budget = Annotated[
    float | None, Option(metavar="USD", help="The most that the task may spend, in all.")
]
Check = Annotated[
    str | None,
    Option(metavar="CMD", help="Your own acceptance check, in place of the Validator's."),
]
BehaviourPreserving = Annotated[
    bool,
    Option("--behaviour-preserving", help="A refactoring: checks may pass on the base too."),
]
FixFailing = Annotated[
    bool, Option("--fix-failing", help="The tests fail today, and must turn green.")
]
