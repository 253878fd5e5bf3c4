"""Projection: which Skill repairs are on trial, and did they help?"""

from collections.abc import Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.loops import loops_to
from graphlemon_dagster.core.task import Task

MOST_REPAIRS_PER_SKILL = 2
# These Skills are never repaired. A flaw in the first would spoil every later repair, and the
# second keeps calls safe.
PROTECTED_SKILLS = ("skill-defect-remediation", "unattended-agent-operations")


def on_trial(task: Task) -> dict[str, list[ev.SkillIterated]]:
    """By Skill, the repairs that were neither adopted nor dropped yet."""
    ended_at = {ended.skill: ended.seq for ended in task.all(ev.SkillTrialEnded)}
    found: dict[str, list[ev.SkillIterated]] = {}
    for repair in task.all(ev.SkillIterated):
        if repair.seq > ended_at.get(repair.skill, 0):
            found.setdefault(repair.skill, []).append(repair)
    return found


def why_unrepairable(task: Task, skill: str) -> str | None:
    if skill in PROTECTED_SKILLS:
        return "this Skill cannot be repaired"
    earlier = [repair for repair in task.all(ev.SkillIterated) if repair.skill == skill]
    if len(earlier) >= MOST_REPAIRS_PER_SKILL:
        return f"this task has repaired it {MOST_REPAIRS_PER_SKILL} times already"
    return None


def why_dropped(task: Task, repairs: Sequence[ev.SkillIterated]) -> str | None:
    """Why one Skill's repairs did not help, for a task that has passed its gate."""
    for repair in {repair.node: repair for repair in repairs}.values():
        attempt = task.freshness.current.get(repair.node)
        if not attempt or attempt.started.seq < repair.seq:
            return f"{repair.node} did not settle on the new text"
        later = [loop for loop in loops_to(task, repair.node) if loop.seq > repair.seq]
        if any(loop.case != repair.case and loop.source != repair.node for loop in later):
            return f"{repair.node} was blamed again"
    return None


def fate(task: Task, repair: ev.SkillIterated) -> str:
    ends = (
        e for e in task.all(ev.SkillTrialEnded) if e.skill == repair.skill and e.seq > repair.seq
    )
    ended = next(ends, None)
    return "on trial" if not ended else "adopted" if ended.adopted else "dropped"
