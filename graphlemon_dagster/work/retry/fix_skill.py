"""Fix-Skill: the Validator mends a Skill, and the new text is kept if it helps the task."""

from graphlemon_dagster.agent.registry import (
    RoleRegistry,
    as_repair,
    as_the_task_reads,
    repairs_on_trial,
)
from graphlemon_dagster.agent.skills import usable
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import skill_edits, trials
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.rejections import Rejection
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.answers import SkillFix
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.calls.call import Call, only_once
from graphlemon_dagster.work.calls.inputs import past_of
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.held_out import held_out_censor
from graphlemon_dagster.work.retry.evidence import Evidence, evidence_of
from graphlemon_dagster.work.workspace.clones import task_clone

REMEDIATION_SKILL = "skill-defect-remediation"


def repair_skill(
    step: StepContext, task: Task, rejection: Rejection
) -> ev.SkillIterated | ev.SkillRepairRefused:
    """Asks for a repair, and records it or its refusal. The send-back goes ahead either way."""
    assert rejection.ruling and rejection.ruling.target
    target = evidence_of(step, task, rejection.ruling.target)
    outcome: ev.SkillIterated | ev.SkillRepairRefused
    try:
        outcome = _repair(step, task, rejection, target)
    except skill_edits.BadEdit as refusal:
        outcome = ev.SkillRepairRefused(
            case=rejection.case, skill=target.skill, reason=str(refusal)
        )
    bug = ev.BugRecorded(origin="jury", description=rejection.ruling.diagnosis, node=target.node.id)
    step.journal.append(bug, outcome)
    return outcome


def end_trials(home: Home, task: Task, passed: bool) -> list[ev.Event]:
    """Adopt the repairs that helped. Adopting twice changes nothing, so a crash is harmless."""
    ended: list[ev.Event] = []
    for skill, repairs in trials.on_trial(task).items():
        objection = (
            trials.why_dropped(task, repairs) if passed else "the task did not pass its gate"
        )
        library = RoleRegistry(home).library(task_clone(home, task), task.base)
        if not objection and not library.adopt([as_repair(task, repair) for repair in repairs]):
            objection = "the Skill has changed since, and the edits no longer apply"
        reason = objection or "the task passed its gate on the new text"
        ended.append(ev.SkillTrialEnded(skill=skill, adopted=not objection, reason=reason))
    return ended


def _repair(
    step: StepContext, task: Task, rejection: Rejection, target: Evidence
) -> ev.SkillIterated:
    skill = target.skill
    if reason := trials.why_unrepairable(task, skill):
        raise skill_edits.BadEdit(reason)
    text = as_the_task_reads(step.library, task, [skill])[skill]
    fix = ask_at(step, _call(step.store, task, rejection, target, text), "fix-skill")
    before, after = step.store.put(text, _edited(step.store, task, text, fix))
    repair = ev.SkillIterated(
        case=rejection.case,
        skill=skill,
        node=target.node.id,
        edits=fix.edits,
        summary=headline(fix.change_summary, 200) or "No summary was given",
        before=before,
        after=after,
        commit="",
    )
    commit = step.library.try_out([*repairs_on_trial(task), as_repair(task, repair)])
    return repair.model_copy(update={"commit": commit})


def _edited(store: Store, task: Task, text: str, fix: SkillFix) -> str:
    edited = skill_edits.repaired(text, fix.edits)
    try:
        usable(edited, "the result")
    except BadInput as error:
        raise skill_edits.BadEdit(str(error)) from None
    added = "\n".join(edit.new for edit in fix.edits)
    if held_out_censor(store, task)(added) != added:
        raise skill_edits.BadEdit("the edits quote a held-out script")
    return edited


def _call(
    store: Store, task: Task, rejection: Rejection, target: Evidence, text: str
) -> Call[SkillFix]:
    def objection(fix: SkillFix) -> str | None:
        try:
            _edited(store, task, text, fix)
        except skill_edits.BadEdit as refusal:
            return f"The edits are refused: {refusal}."
        return None

    return Call(
        kind="fix-skill",
        node=target.node.id,
        role="validator",
        skill=REMEDIATION_SKILL,
        form=SkillFix,
        template="fix_skill",
        values={
            "rejection": rejection,
            "target": target,
            "text": text,
            "rejections": past_of(store, task, target.node).rejections,
            "most_edits": skill_edits.MOST_EDITS,
            "most_characters": skill_edits.allowance(text),
        },
        objection=only_once(objection),
        cache_key=f"fix-skill {rejection.case}",
    )
