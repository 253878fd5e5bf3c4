"""Hears one juror on one rejection."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury
from graphlemon_dagster.core.graph import FINAL_VERDICT, INTEGRATE
from graphlemon_dagster.core.rejections import Rejection
from graphlemon_dagster.work.answers import Vote
from graphlemon_dagster.work.calls import ask_at
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.evidence import exhibit, track_records
from graphlemon_dagster.work.workshop import Workshop

JUROR_SKILL = "root-cause-reflection"


def hear_juror(shop: Workshop, rejection: Rejection, juror: str) -> ev.VoteCast:
    task, failed = shop.task, jury.failed_node(rejection)
    exhibits = [exhibit(shop, node) for node in jury.candidates(task, failed)]
    call = Call(
        kind=f"juror-{juror}",
        node=failed,
        role="validator",
        skills=(JUROR_SKILL,),
        form=Vote,
        template=f"juror_{juror}",
        values={
            "rejection": rejection,
            # The verdict's own output is the feedback, which is shown already.
            "failed": None if failed == FINAL_VERDICT else exhibit(shop, failed),
            "exhibits": exhibits,
            "records": track_records(shop, exhibits) if juror == "history" else [],
        },
        purpose=f"juror-{juror} {rejection.case}",
    )
    scene = task.last_output(INTEGRATE if failed == FINAL_VERDICT else failed)
    vote = ask_at(shop, call, f"juror-{juror}", scene.commit if scene else None)
    return ev.VoteCast(
        case=rejection.case,
        juror=juror,
        target=vote.target_node_id.strip(),
        kind=vote.defect_kind,
        detail=vote.detail,
    )
