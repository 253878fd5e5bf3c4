"""The forms in which models answer. Each call's prompt says what its fields mean."""

from typing import Literal

from pydantic import BaseModel

from graphlemon_dagster.core.events import DefectKind
from graphlemon_dagster.core.plan_answers import PlanAnswer
from graphlemon_dagster.core.skill_edits import Edit


class Deliverable(BaseModel):
    # A model may give `content_file` instead. That file is read before this form is validated.
    content: str
    summary: str
    behaviour_preserving: bool = False


class Opinion(BaseModel):
    ok: bool
    issues: tuple[str, ...] = ()


class Review(Opinion):
    target_node_id: str | None = None


class Verdict(BaseModel):
    verdict: Literal["PASS", "FAIL", "INCONCLUSIVE"]
    issues: tuple[str, ...] = ()
    summary: str
    old_tests_reason: str | None = None
    commit_message: str = ""
    description: str = ""
    reservations: tuple[str, ...] = ()


class Vote(BaseModel):
    target_node_id: str
    defect_kind: DefectKind
    detail: str


class SkillFix(BaseModel):
    edits: tuple[Edit, ...]
    change_summary: str


FORMS: tuple[type[BaseModel], ...] = (PlanAnswer, Deliverable, Vote, Review, Verdict, SkillFix)
