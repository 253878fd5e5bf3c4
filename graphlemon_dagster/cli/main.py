"""The command's entry point.

Each command imports what it needs when it runs, so that `--help` and `list` never load Dagster.
"""

import io
import re
import sys

import typer

from graphlemon_dagster.cli.commands import dagster, inspect, machine, read, run, skills, steer
from graphlemon_dagster.cli.output import BAD_INPUT, say
from graphlemon_dagster.collector import spare_imports
from graphlemon_dagster.core.errors import GraphlemonError

app = typer.Typer(
    help="Give graphlemon a goal and a git repository; get back a branch that passed checks "
    "which really ran. Start with `graphlemon demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (run, steer, read, inspect, dagster, machine):
    app.add_typer(module.app)
app.add_typer(skills.app, name="skills")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"graphlemon {version('graphlemon')}")
        raise typer.Exit


@app.callback()
def _options(
    _: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    pass


def main() -> None:
    spare_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that knows no ✓
    execute(sys.argv[1:])


def execute(words: list[str]) -> None:
    # An argument such as "-v is broken" is a goal, since no option's name has a space. A leading
    # space hides it from the parser, and is stripped later.
    arguments = [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in words]
    try:
        app(arguments, prog_name="graphlemon")
    except (GraphlemonError, OSError) as error:
        say(f"graphlemon: {error}")
        sys.exit(BAD_INPUT)
