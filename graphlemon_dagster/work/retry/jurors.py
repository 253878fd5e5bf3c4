"""Asks one juror for a vote on one rejection."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury
from graphlemon_dagster.core.graph import FINAL_VERDICT, INTEGRATE
from graphlemon_dagster.core.rejections import Rejection
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.answers import Vote
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.calls.call import Call, only_once
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.retry.evidence import evidence_of, scene_of, track_records

JUROR_SKILL = "root-cause-reflection"


def hear_juror(step: StepContext, task: Task, rejection: Rejection, juror: str) -> ev.VoteCast:
    failed = jury.failed_node(rejection)
    candidates = [evidence_of(step, task, node) for node in jury.candidates(task, failed)]
    names = [item.node.id for item in candidates]

    def objection(vote: Vote) -> str | None:
        if vote.defect_kind == "environment" or vote.target_node_id.strip() in names:
            return None
        return f"`target_node_id` must be one of {', '.join(names)}."

    is_of_the_gate = failed == FINAL_VERDICT
    has_a_past = juror == jury.TIE_BREAKER
    call = Call(
        kind=f"juror-{juror}",
        node=failed,
        role="validator",
        skill=JUROR_SKILL,
        form=Vote,
        template=f"juror_{juror}",
        values={
            "rejection": rejection,
            # The verdict's own output is the feedback, which is shown already.
            "failed": None if is_of_the_gate else evidence_of(step, task, failed),
            "candidates": candidates,
            "scene": scene_of(step.store, task, with_the_gate=is_of_the_gate),
            "records": has_a_past and track_records(step.store, task.launch.project, candidates),
        },
        objection=only_once(objection),
        cache_key=f"juror-{juror} {rejection.case}",
    )
    made = task.last_output(INTEGRATE if is_of_the_gate else failed)
    vote = ask_at(step, call, f"juror-{juror}", made.commit if made else None)
    return ev.VoteCast(
        case=rejection.case,
        juror=juror,
        target=vote.target_node_id.strip(),
        kind=vote.defect_kind,
        detail=vote.detail,
    )
