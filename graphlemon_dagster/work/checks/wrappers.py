"""Follows a command into what it runs: a make target, a script in package.json, or a file."""

import json
import re
from collections.abc import Callable, Sequence

from graphlemon_dagster.work.checks.shell_syntax import simple_commands

# Gives the text of a file of the project's, or "" if there is none.
Read = Callable[[str], str]

MOST_NESTED_WRAPPERS = 5

_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_INTERPRETER = re.compile(
    r"(.*/)?((ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl|php|tsx|ts-node)"
)


def recipe_of(command: Sequence[str], read: Read) -> list[str]:
    """The lines that make or npm would run for this command. Any other has none."""
    if command[0] == "make":
        return _make_steps(read("GNUmakefile") or read("Makefile"), command[1:])
    if command[0] in _PACKAGE_MANAGERS:
        return _script_steps(read("package.json"), command[1:])
    return []


def program_of(command: Sequence[str]) -> tuple[str, list[str]]:
    """The file that the command may run, alone or by an interpreter, and its operands."""
    operands = [word for word in command if not word.startswith("-")] or [""]
    at = max(
        (n + 1 for n, word in enumerate(operands[:-1]) if _INTERPRETER.fullmatch(word)), default=0
    )
    return operands[at], operands[at + 1 :]


def shell_script_of(command: Sequence[str], read: Read) -> str:
    """The text of the project's shell script that the command runs, if it runs one."""
    text = read(name := program_of(command)[0])
    is_shell = command[0] in ("sh", "bash") or name.endswith(".sh") or re.match(r"#!.*sh\b", text)
    return text if is_shell else ""


def steps_of(
    command: list[str], read: Read, enters: Callable[[list[str], str], bool], depth: int = 0
) -> list[list[str]]:
    """Expands a command into the simple commands that it runs.

    `enters` picks the shell scripts to expand.
    """
    script = shell_script_of(command, read)
    texts = [script] if script and enters(command, script) else recipe_of(command, read)
    inner = [step for text in texts for step in simple_commands(text)]
    if not inner or depth == MOST_NESTED_WRAPPERS:
        return [command]
    return [step for other in inner for step in steps_of(other, read, enters, depth + 1)]


def _make_steps(makefile: str, targets: Sequence[str]) -> list[str]:
    """The recipes' lines, in the order in which make runs them.

    A variable is replaced by its name.
    """
    rules = {
        target: (needs.partition("#")[0].split(), recipe)
        for names, needs, recipe in re.findall(
            r"^([^\s#:=][^\n:=]*):(?!=)(.*)((?:\n(?:\t.*|#.*|))*)",
            makefile.replace("\\\n", " "),
            re.MULTILINE,
        )
        for target in names.split()
    }

    def steps(target: str) -> list[str]:
        needs, recipe = rules.pop(target, ([], ""))
        lines = [line.lstrip("\t@-+ ") for line in recipe.splitlines() if line.startswith("\t")]
        lines = [re.sub(r"\$[({](\w+)[)}]", lambda found: found[1].lower(), line) for line in lines]
        return [*(step for need in needs for step in steps(need)), *lines]

    default = [target for target in rules if not target.startswith(".")][:1]
    asked = [word for word in targets if not word.startswith("-") and "=" not in word]
    return [step for target in asked or default for step in steps(target)]


def _script_steps(package_json: str, arguments: Sequence[str]) -> list[str]:
    """The script that npm's arguments name, with its pre and post scripts."""
    scripts = scripts_of(package_json)
    name = next((word for word in arguments if word in scripts), None)
    return [
        scripts[step] for step in (f"pre{name}", name, f"post{name}") if name and step in scripts
    ]


def scripts_of(package_json: str) -> dict[str, str]:
    try:
        return {name: str(text) for name, text in json.loads(package_json)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
