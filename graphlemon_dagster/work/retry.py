"""The steps of the retry job: limits, jurors, tally, Fix-Skill, send back.

Each reads what is left to do from the journal, so a crash between two pays for nothing twice.
"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury, loops
from graphlemon_dagster.core.rejections import Rejection, open_rejections
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.jurors import hear_juror
from graphlemon_dagster.work.repair import repair_skill
from graphlemon_dagster.work.workshop import Workshop, faults_journaled


def check_limits(shop: Workshop) -> bool:
    """Stops the task if it must. Returns whether any rejection is a matter for the jury."""
    task = _stop_if_barred(shop)
    return any(rejection.ruling or rejection.targets is None for rejection in _open(task))


def vote(shop: Workshop, juror: str) -> list[ev.VoteCast]:
    cast = []
    with shop.locks.held("juror", shop.journal.task_id, juror):
        for rejection in _undecided(shop.task):
            if all(vote.juror != juror for vote in jury.votes_on(shop.task, rejection.case)):
                with faults_journaled(shop.store.home, shop.journal):
                    cast.append(hear_juror(shop, rejection, juror))
                    shop.journal.append(cast[-1])
    return cast


def tally(shop: Workshop) -> list[ev.VotesTallied]:
    def rulings(task: Task) -> list[ev.Event]:
        heard = [
            r for r in _undecided(task) if len(jury.votes_on(task, r.case)) == len(jury.JURORS)
        ]
        return [jury.tally(task, rejection) for rejection in heard]

    ruled = open_rejections(shop.journal.update(rulings))
    _stop_if_barred(shop)
    return [rejection.ruling for rejection in ruled if rejection.ruling]


def fix_skills(shop: Workshop) -> list[ev.SkillIterated | ev.SkillRepairRefused]:
    outcomes = []
    with shop.locks.held("fix-skill", shop.journal.task_id):
        for rejection in _unrepaired(shop.task):
            with faults_journaled(shop.store.home, shop.journal):
                outcomes.append(repair_skill(shop, rejection))
    return outcomes


def send_back(shop: Workshop) -> list[ev.LoopBackTriggered]:
    before = shop.task.seq
    task = shop.journal.update(
        lambda task: [] if _unrepaired(task) else loops.answer(task, shop.limits)
    )
    return [loop for loop in task.all(ev.LoopBackTriggered) if loop.seq > before]


def _stop_if_barred(shop: Workshop) -> Task:
    return shop.journal.update(
        lambda task: loops.obstacle(task, shop.limits) if _open(task) else []
    )


def _open(task: Task) -> list[Rejection]:
    return open_rejections(task) if task.status == "running" else []


def _undecided(task: Task) -> list[Rejection]:
    return [rejection for rejection in _open(task) if rejection.targets is None]


def _unrepaired(task: Task) -> list[Rejection]:
    handled = {event.case for event in task.all(ev.SkillIterated)}
    handled |= {event.case for event in task.all(ev.SkillRepairRefused)}
    return [
        rejection
        for rejection in _open(task)
        if rejection.ruling
        and rejection.ruling.kind == "skill_defect"
        and rejection.targets
        and rejection.case not in handled
    ]
