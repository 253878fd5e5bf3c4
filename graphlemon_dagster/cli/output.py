"""How commands print. A model's text may hold escape codes, and must stay text in a terminal."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from graphlemon_dagster.core.names import Json
from graphlemon_dagster.core.wording import usd

DONE, FAILED, BAD_INPUT, STOPPED = 0, 1, 2, 3

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def harmless(text: str) -> str:
    return _CONTROLS.sub("", text)


def say(line: str) -> None:
    """Prints progress or an error on stderr.

    A closed terminal is ignored, so that it cannot end a task.
    """
    with suppress(OSError):
        print(harmless(line), file=sys.stderr, flush=True)


def emit(as_json: bool, data: Any, text: str) -> None:
    """Prints a command's result, as JSON or as text."""
    print(json.dumps(data, indent=2) if as_json else harmless(text.rstrip("\n")), flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def exit_code(status: str) -> int:
    return {"done": DONE, "failed": FAILED, "cancelled": FAILED}.get(status, STOPPED)


def describe(task: Json) -> str:
    """Where a task stands, and what to do next."""
    lines = [f"{task['task']} is {task['status']}. It has cost {usd(task['cost_usd'])}."]
    if task["status"] == "done":
        lines += ["", *(f"  {label:<9}{text}" for label, text in _next_steps(task).items())]
    elif task["reason"]:
        lines.append(task["reason"])
    if task["warnings"]:
        lines += ["\nWarnings:", *(f"  ! {warning}" for warning in task["warnings"])]
    if task["status"] == "failed":
        lines.append(f"`graphlemon send-back {task['task']}` gives it another try.")
    return "\n".join(lines)


def _next_steps(task: Json) -> dict[str, str]:
    push = f"graphlemon pr {task['task']}"
    behind = f" lacks the newest commit. Push it with: {push}" if task["unpushed"] else ""
    return {
        "Branch": f"{task['branch']}, in {task['repo']}",
        "Checks": task["gate"],
        "Diff": f"graphlemon diff {task['task']}",
        "Report": f"graphlemon report {task['task']}",
        "Merge": f"git merge {shlex.quote(task['branch'])}",
        "Review": task["pull_request"] + behind if task["pull_request"] else push,
    }
