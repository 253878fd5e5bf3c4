"""Runs a script that a model wrote, by the interpreter that its shebang names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.work.checks.scripts.python_flaws import python_flaw
from graphlemon_dagster.work.checks.scripts.shell_flaws import shell_flaw
from graphlemon_dagster.work.workspace.workspace import Workspace

# By interpreter: the suffix that its files take, and the flags that only check their syntax.
_LANGUAGES = {
    "sh": (".sh", ("-n",)),
    "bash": (".sh", ("-n",)),
    "python": (".py", ("-m", "py_compile")),
    "node": (".js", ("--check",)),
}
NO_SHEBANG = Result(
    exit_code=126,
    output="The content must be the script itself, starting with a shebang such as #!/bin/sh.",
)


def is_waived(node: Node, text: str) -> bool:
    """Whether the answer is "N/A".

    The Planner may have no script to give, but the Validator must.
    """
    return not node.is_held_out and text.strip().upper() == "N/A"


def run_script(
    workspace: Workspace, text: str, env: Mapping[str, str], seconds: float | None
) -> Result:
    return _run(workspace, text, (), env, seconds) if interpreter_of(text) else NO_SHEBANG


def check_syntax(workspace: Workspace, text: str) -> Result:
    if not interpreter_of(text):
        return NO_SHEBANG
    language = _language(text)
    return _run(workspace, text, language[1], {}) if language else Result(exit_code=0, output="")


def find_interpreter(workspace: Workspace, text: str) -> Result:
    """Fails if the script's interpreter does not exist there."""
    if not (words := interpreter_of(text)):
        return NO_SHEBANG
    look = 'command -v "$1" >/dev/null || { echo "The interpreter $1 is missing."; exit 127; }'
    return workspace.run(["/bin/sh", "-c", look, "sh", words[0]])


def _run(
    workspace: Workspace,
    text: str,
    flags: Sequence[str],
    env: Mapping[str, str],
    seconds: float | None = None,
) -> Result:
    language = _language(text)
    if workspace.start.resolve() != workspace.start or not workspace.start.is_dir():
        return Result(exit_code=1, output="The package's folder is gone, or has become a link.")
    # The script is written where commands start, so that it can import the project's modules.
    name = f"graphlemon_check_{digest(text)[:8]}{language[0] if language else ''}"
    file = workspace.start / name
    file.unlink(missing_ok=True)
    file.write_text(as_run(text), encoding="utf-8")
    try:
        return workspace.run(
            ["/usr/bin/env", "--", *interpreter_of(text), *flags, f"./{name}"],
            env=env,
            seconds=seconds,
        )
    finally:
        file.unlink(missing_ok=True)


def as_run(text: str) -> str:
    """The script as it is written to its file."""
    return text.lstrip("\ufeff \t\r\n").replace("\r\n", "\n")


def interpreter_of(text: str) -> list[str]:
    first = as_run(text).partition("\n")[0]
    words = first[2:].split() if first.startswith("#!") and "\0" not in first else []
    if words and PurePosixPath(words[0]).name == "env":
        return words[2:] if words[1:2] == ["-S"] else words[1:]
    return words


def _language(text: str) -> tuple[str, tuple[str, ...]] | None:
    return _LANGUAGES.get(_interpreter_name(text))


def _interpreter_name(text: str) -> str:
    """The interpreter's name, without its folder and its version."""
    return re.sub(r"[\d.]+$", "", PurePosixPath("".join(interpreter_of(text)[:1])).name)


def flaw_of(text: str) -> str | None:
    """Why the script could pass although the code is wrong, and how to mend that."""
    name, flags = _interpreter_name(text), interpreter_of(text)[1:]
    try:
        if name in ("sh", "bash", "dash", "zsh"):
            return shell_flaw(as_run(text), flags)
        return python_flaw(as_run(text)) if name == "python" and "-m" not in flags else None
    except (RecursionError, MemoryError):
        return "The script is nested too deeply to be read. Write it as simple statements."
