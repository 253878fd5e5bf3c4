"""Describes a journal's events, in one line each."""

from collections.abc import Sequence

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.owner_reports import in_short
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import gist, headline
from graphlemon_dagster.operations.branch_news import branch_news


def node_news(task: Task, event: ev.Event) -> str | None:
    """The line for a routine event. The live graph shows these by itself."""
    match event:
        case ev.AttemptStarted():
            return f"{event.node}: started" + " again" * (event.attempt > 1)
        case ev.OutputStored(output=ev.Output(left_out=paths)) if paths:
            return f"  Left out of {event.node}'s commit: {headline(', '.join(paths), 160)}"
        case ev.AttemptJudged(ok=True):
            output = task.attempts[event.node][event.attempt - 1].output
            state = "failed" if output and output.failing else "settled"
            summary = headline(output.summary, 100) if output else ""
            return f"{event.node}: {state}. {summary}".rstrip()
        case _:
            return None


def send_back_news(
    source: str, targets: str, feedback: Sequence[str], diagnosis: str | None
) -> str:
    """The line for a send-back.

    A person is shown their own feedback, and not a juror's diagnosis.
    """
    if source == ev.PERSON:
        return f"↺ Your feedback sends {targets} back: {gist(in_short(feedback[-1]))}"
    said = diagnosis or "\n".join(feedback)
    act = "tries again" if source == targets else f"sends {targets} back"
    return f"↺ {source} {act}: {gist(said)}"


def story_news(event: ev.Event) -> str | None:
    """The line for an event that is always worth printing, even beside the live graph."""
    match event:
        case ev.AttemptJudged(ok=False):
            return f"✗ {event.node} is rejected: " + gist("\n".join(event.issues))
        case ev.VoteCast():
            return f"  The {event.juror} juror blames {event.target} ({event.kind})."
        case ev.LoopBackTriggered():
            targets = ", ".join(event.targets)
            return send_back_news(event.source, targets, event.feedback, event.diagnosis)
        case ev.SkillIterated():
            return f"✎ The Skill {event.skill} is repaired, on trial: {event.summary}"
        case ev.SkillRepairRefused():
            return f"  The Skill {event.skill} stays as it is: {event.reason}."
        case ev.SkillTrialEnded(adopted=True):
            see = "`graphlemon skills diff` shows it."
            return f"✎ The repair of {event.skill} is adopted: {event.reason}. {see}"
        case ev.SkillTrialEnded():
            return f"✎ The repair of {event.skill} is dropped: {event.reason}."
        case ev.HeadsMerged(by_model=True):
            return f"  The Coder resolved a merge conflict, in {event.commit[:12]}."
        case ev.TaskWaiting():
            return event.reason
        case _:
            return "\n".join(branch_news(event)) or None
