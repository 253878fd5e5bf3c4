"""Each send-back of a task, with the votes and the repairs that went with it."""

from collections.abc import Callable
from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury
from graphlemon_dagster.core.loops import sender
from graphlemon_dagster.core.owner_reports import in_short
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.outputs import repair_diff

StateOf = Callable[[ev.SkillIterated], str]


@dataclass(frozen=True)
class LoopStory:
    sent: ev.LoopBackTriggered
    feedback: str
    votes: list[ev.VoteCast]
    # Each repair with its diff and what became of it.
    repairs: list[tuple[ev.SkillIterated, str, str]]
    refusals: list[ev.SkillRepairRefused]

    @property
    def sender(self) -> str:
        return sender(self.sent.source, self.sent.targets)


def loop_stories(store: Store, task: Task, state_of: StateOf) -> list[LoopStory]:
    return [_story(store, task, loop, state_of) for loop in task.all(ev.LoopBackTriggered)]


def _story(store: Store, task: Task, loop: ev.LoopBackTriggered, state_of: StateOf) -> LoopStory:
    # A plan that passes feedback on to its nodes shares the case, but had no jury of its own.
    first = next(other for other in task.all(ev.LoopBackTriggered) if other.case == loop.case)
    case = loop.case if loop is first else ""
    repairs = [repair for repair in task.all(ev.SkillIterated) if repair.case == case]
    return LoopStory(
        loop,
        "\n".join(map(in_short, loop.feedback)),
        jury.votes_on(task, case),
        [(repair, repair_diff(store, repair), state_of(repair)) for repair in repairs],
        [refusal for refusal in task.all(ev.SkillRepairRefused) if refusal.case == case],
    )
