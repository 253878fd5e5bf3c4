"""The `retry` job: limits → two jurors → a third if needed → tally → Fix-Skill → send back."""

from collections.abc import Iterator

import dagster as dg

from graphlemon_dagster.assets.links import task_link
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.jury import FIRST_JURORS, TIE_BREAKER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.engine.executor import task_executor
from graphlemon_dagster.jobs.engine.internals import note_on_run
from graphlemon_dagster.jobs.tags import CLAUDE_POOL, RETRY_TAG
from graphlemon_dagster.jobs.wiring import RESOURCES, STEP_RESOURCES, fail_if_stopped, step_context
from graphlemon_dagster.work.markdown import fenced
from graphlemon_dagster.work.outputs import repair_diff
from graphlemon_dagster.work.retry import steps

_AFTER = {"after": dg.In(dg.Nothing)}
_DONE = dg.Out(dg.Nothing)
_MAYBE = dg.Out(dg.Nothing, is_required=False)
_LENSES = {
    "content": "Whose output is wrong, and is it a slip or a flaw of method?",
    "linkage": "Did a node lack an input or a dependency?",
    "history": "Heard only if the others differ. Has this role failed so before, by this Skill?",
}


@dg.op(out={"for_the_jury": _MAYBE, "target_known": _MAYBE}, required_resource_keys=STEP_RESOURCES)
def limits(context: dg.OpExecutionContext) -> Iterator[dg.Output[None]]:
    """Stops the task if a rejection is past its limit, before a jury is paid."""
    step = step_context(context)
    _link_with_the_round(context, step.journal.read())
    needs_jury = steps.check_limits(step)
    fail_if_stopped(step.journal.read())
    yield dg.Output(None, "for_the_jury" if needs_jury else "target_known")


def _link_with_the_round(context: dg.OpExecutionContext, task: Task) -> None:
    instance, here, links = context.instance, context.run_id, task_link(task.id)
    if rounds := [run.run_id for run in task.all(ev.RunStarted) if run.job == "round"]:
        links["round"] = dg.MetadataValue.dagster_run(rounds[-1])
    note_on_run(instance, here, f"For {task.id}: {task.title}", links)
    if rounds and (run := instance.get_run_by_id(rounds[-1])) and run.is_failure:
        onward = task_link(task.id) | {"retry_run": dg.MetadataValue.dagster_run(here)}
        note_on_run(instance, run.run_id, "A retry run answers this rejection.", onward)
        instance.add_run_tags(run.run_id, {RETRY_TAG: here})


def _juror(juror: str) -> dg.OpDefinition:
    @dg.op(
        name=f"juror_{juror}",
        description=_LENSES[juror],
        ins=_AFTER,
        out=_DONE,
        required_resource_keys=STEP_RESOURCES,
        pool=CLAUDE_POOL,
    )
    def hear(context: dg.OpExecutionContext) -> None:
        step = step_context(context)
        for vote in steps.vote(step, juror):
            context.log.info(f"Votes for {vote.target} ({vote.kind}): {vote.detail}")
        fail_if_stopped(step.journal.read())

    return hear


@dg.op(ins=_AFTER, out=_DONE, required_resource_keys=STEP_RESOURCES)
def tally(context: dg.OpExecutionContext) -> None:
    """Counts the votes. Two that agree choose the node at fault."""
    step = step_context(context)
    for ruling in steps.tally(step):
        how = "A majority blames" if ruling.majority else "With no majority, the blame falls on"
        context.log.info(f"{how} {ruling.target or 'the environment'} ({ruling.kind}).")
    fail_if_stopped(step.journal.read())


@dg.op(ins=_AFTER, out=_DONE, required_resource_keys=STEP_RESOURCES, pool=CLAUDE_POOL)
def fix_skill(context: dg.OpExecutionContext) -> None:
    """If the fault is one of method, the Validator repairs the Skill."""
    step, diffs = step_context(context), {}
    for outcome in steps.fix_skills(step):
        if isinstance(outcome, ev.SkillIterated):
            diff = repair_diff(step.store, outcome)
            context.log.info(f"Repaired {outcome.skill}, on trial: {outcome.summary}\n{diff}")
            diffs[outcome.skill] = dg.MetadataValue.md(fenced(diff, "diff"))
        else:
            context.log.warning(f"{outcome.skill} stays as it is: {outcome.reason}.")
    context.add_output_metadata(diffs)
    fail_if_stopped(step.journal.read())


@dg.op(ins=_AFTER, out=_DONE, required_resource_keys=STEP_RESOURCES)
def send_back(context: dg.OpExecutionContext) -> None:
    """Sends each target back. The next round redoes it, and what depends on it."""
    for loop in steps.send_back(step_context(context)):
        context.log.info(f"{loop.source} sends {', '.join(loop.targets)} back.")


@dg.job(resource_defs=RESOURCES, executor_def=task_executor)
def retry() -> None:
    """Answers a task's rejections: finds the node at fault, repairs its Skill, sends it back."""
    for_the_jury, target_known = limits()
    votes = _juror(TIE_BREAKER)([_juror(juror)(for_the_jury) for juror in FIRST_JURORS])
    send_back([target_known, fix_skill(tally(votes))])
