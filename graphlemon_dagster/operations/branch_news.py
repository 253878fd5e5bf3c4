"""Tells a person what has happened to a task's branch, on the command line and on the board."""

from graphlemon_dagster.core import events as ev

NO_GH = "gh is not installed, so open the pull request yourself."


def branch_news(event: ev.Event) -> tuple[str, ...]:
    match event:
        case ev.CommitsTakenUp():
            return event.news
        case ev.BranchPushed():
            return (f"{event.branch} is pushed to {event.remote}. {event.pull_request or NO_GH}",)
        case _:
            return ()
