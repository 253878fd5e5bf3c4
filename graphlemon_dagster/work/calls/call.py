"""What a node asks of a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pydantic import BaseModel

from graphlemon_dagster.core.names import NodeId

A = TypeVar("A", bound=BaseModel)
Objection = Callable[[A], str | None]


@dataclass(frozen=True)
class Call(Generic[A]):
    kind: str
    node: NodeId
    role: str
    # The Skill for this job. The role's standing Skills are added to it.
    skill: str
    form: type[A]
    template: str
    # Calls with the same key share one answer, so that a restarted attempt does not pay twice.
    cache_key: str
    # Calls on one topic may share a session. By default that is only those with one cache key.
    topic: str | None = None
    values: Mapping[str, object] = field(default_factory=dict)
    # Says what is wrong with an answer that has the right form. The model is told, and tries again.
    objection: Objection[A] | None = None
    may_edit: bool = False
    is_set_up: bool = False
    # The stage's role limits the tools too, so that a plan gains none by naming another role.
    stage: str | None = None
    disallowed_tools: tuple[str, ...] = ()


def only_once(objection: Objection[A]) -> Objection[A]:
    """An objection that is raised only once.

    A second wrong answer is returned, and does not stop the task.
    """
    chances = iter([objection])
    return lambda answer: next(chances, lambda _: None)(answer)
