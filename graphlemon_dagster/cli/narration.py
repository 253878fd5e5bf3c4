"""Tells a journal's events in a line each."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import gist, headline
from graphlemon_dagster.operations.branch_news import branch_news
from graphlemon_dagster.work.branch.review_comments import in_short


def node_news(task: Task, event: ev.Event) -> str | None:
    """What a live graph shows by itself."""
    match event:
        case ev.AttemptStarted():
            return f"{event.node}: started" + f", attempt {event.attempt}" * (event.attempt > 1)
        case ev.AttemptJudged(ok=True):
            output = task.attempts[event.node][event.attempt - 1].output
            return (
                f"{event.node}: settled. {headline(output.summary, 100) if output else ''}".rstrip()
            )
        case _:
            return None


def story_news(event: ev.Event) -> str | None:
    """What a person should hear of, graph or no graph."""
    match event:
        case ev.AttemptJudged(ok=False):
            return f"✗ {event.node} is rejected: " + gist("\n".join(event.issues))
        case ev.VoteCast():
            return f"  The {event.juror} juror blames {event.target} ({event.kind})."
        case ev.LoopBackTriggered():
            why = gist(event.diagnosis or "\n".join(map(in_short, event.feedback)))
            return f"↺ {event.source} sends {', '.join(event.targets)} back: {why}"
        case ev.SkillIterated():
            return f"✎ The Skill {event.skill} is repaired, on trial: {event.summary}"
        case ev.SkillRepairRefused():
            return f"  The Skill {event.skill} stays as it is: {event.reason}."
        case ev.SkillTrialEnded():
            fate = "adopted" if event.adopted else "dropped"
            return f"✎ The repair of {event.skill} is {fate}: {event.reason}."
        case ev.OutputStored(output=ev.Output(left_out=paths)) if paths:
            return f"  Left out of {event.node}'s commit: {headline(', '.join(paths), 160)}"
        case ev.TaskWaiting():
            return event.reason
        case _:
            return "\n".join(branch_news(event)) or None
