"""Finds the transcripts that Claude Code itself keeps of a task's calls."""

import json
import re
from contextlib import suppress
from pathlib import Path

from graphlemon_dagster.sandbox.environment import claude_folder
from graphlemon_dagster.store.home import Home


def transcript_folders(home: Home, tasks: set[str]) -> list[Path]:
    """The tasks' transcript folders.

    Claude Code names one for the worktree that a call ran in, and a worktree's name begins with its
    task's id.
    """
    starts = tuple(re.sub(r"[^A-Za-z0-9]", "-", f"{home.worktrees}/{task}.") for task in tasks)
    return [f for f in sorted(claude_folder().glob("projects/*/")) if f.name.startswith(starts)]


def session_cost(session: str) -> float:
    """The cost that `claude` has recorded for a session, and adds to when it resumes.

    The cost of a call that was killed is missing from it.
    """
    cost = 0.0
    for file in claude_folder().glob(f"projects/*/{session}.jsonl"):
        with file.open("rb") as lines:
            for line in lines:
                if line.startswith(b'{"type":"cost-state"'):
                    with suppress(ValueError):  # a kill may have cut the line short
                        cost = json.loads(line)["totalCostUSD"]
    return cost
