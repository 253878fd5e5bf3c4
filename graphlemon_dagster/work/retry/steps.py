"""The steps of the retry job: limits, jurors, tally, Fix-Skill, send back.

Each reads what is left to do from the journal, so a crash between two pays for nothing twice.
"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury, loops
from graphlemon_dagster.core.rejections import Rejection, open_rejections
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.outages import outages_journaled
from graphlemon_dagster.work.retry.fix_skill import repair_skill
from graphlemon_dagster.work.retry.jurors import hear_juror


def check_limits(step: StepContext) -> bool:
    """Stops the task if it must. Returns whether any rejection is a matter for the jury."""
    task = _stop_if_barred(step)
    return any(rejection.ruling or rejection.targets is None for rejection in _open(task))


def vote(step: StepContext, juror: str) -> list[ev.VoteCast]:
    cast = []
    with step.locks.held("juror", step.journal.task_id, juror):
        for rejection in _undecided(task := step.journal.read()):
            if juror in jury.jurors_due(task, rejection):
                with outages_journaled(step.store.home, step.journal):
                    cast.append(hear_juror(step, task, rejection, juror))
                    step.journal.append(cast[-1])
    return cast


def tally(step: StepContext) -> list[ev.VotesTallied]:
    def rulings(task: Task) -> list[ev.Event]:
        heard = [r for r in _undecided(task) if not jury.jurors_due(task, r)]
        return [jury.tally(task, rejection) for rejection in heard]

    ruled = open_rejections(step.journal.update(rulings))
    _stop_if_barred(step)
    return [rejection.ruling for rejection in ruled if rejection.ruling]


def fix_skills(step: StepContext) -> list[ev.SkillIterated | ev.SkillRepairRefused]:
    outcomes = []
    with step.locks.held("fix-skill", step.journal.task_id):
        for rejection in _unrepaired(step.journal.read()):
            with outages_journaled(step.store.home, step.journal):
                outcomes.append(repair_skill(step, step.journal.read(), rejection))
    return outcomes


def send_back(step: StepContext) -> list[ev.LoopBackTriggered]:
    before = step.journal.read().seq
    task = step.journal.update(
        lambda task: [] if _unrepaired(task) else loops.answer(task, step.limits)
    )
    return [loop for loop in task.all(ev.LoopBackTriggered) if loop.seq > before]


def _stop_if_barred(step: StepContext) -> Task:
    return step.journal.update(
        lambda task: loops.obstacle(task, step.limits) if _open(task) else []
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
