"""Digests, and names that are safe in Dagster, in git refs and on disk."""

import hashlib
import json
import re
from typing import Any, Literal, NewType

Json = dict[str, Any]
NodeId = NewType("NodeId", str)
TaskId = NewType("TaskId", str)
Status = Literal["queued", "running", "waiting", "paused", "blocked", "failed", "cancelled", "done"]

_PLAIN_ID = re.compile(r"([a-z]+\.)?[a-z0-9]+(_[a-z0-9]+)*")
_FILLER = frozenset({"a", "an", "the", "that", "which", "to", "of", "and", "in", "for", "with"})


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def safe_name(node_id: str) -> str:
    """A node's id as a safe name: `coder.impl` becomes `coder_impl`.

    An id that loses characters gains a hash.
    """
    name = "_".join(_words(node_id))
    if _PLAIN_ID.fullmatch(node_id) and len(name) <= 60:
        return name
    return f"{name[:40]}__{digest(node_id)[:10]}"


def underscored(task: TaskId) -> str:
    """A task's id with underscores, since Dagster's names cannot hold a hyphen."""
    return task.replace("-", "_")


def task_id(goal: str, suffix: str) -> TaskId:
    words = [word[:16] for word in _words(goal[:200]) if word not in _FILLER]
    return TaskId("-".join([*(words[:3] or ["task"]), suffix]))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())
