"""The message of the commit that is delivered."""

import re
import textwrap
from collections.abc import Callable

from graphlemon_dagster.core.branch_state import deliveries, included
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline, without_escapes, without_issue_header

MOST_GOAL_CHARACTERS, MOST_MESSAGE_CHARACTERS = 2000, 10_000

# These phrases make a forge or a CI service act. They are called orders here, and only the task's
# owner may give one.
_SKIPS_CI = re.compile(
    r"\[\s*((skip|no)[ _-](ci|actions|azp|azurepipelines)|(ci|actions|azp)[ _-]skip)\s*\]"
    r"|\*{3}NO_CI\*{3}|skip-checks: *true",
    re.IGNORECASE,
)
_CLOSES = re.compile(
    r"\b(clos(e[sd]?|ing)|fix(e[sd]|ing)?|resolv(e[sd]?|ing)|implement(s|ed|ing)?):? +(issues? +)?"
    r"(?=[\w./-]*#\d|GH-\d|https?://\S+/(issues|pull)/\d)",
    re.IGNORECASE,
)
_CLOSES_ACROSS_LINES = re.compile(
    r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?(?= *\n\s*[\w./-]*#\d)", re.IGNORECASE
)


def commit_message(task: Task, goal: str, scrub: Callable[[str], str]) -> str:
    """The message that the engine writes, for work whose verdict has not supplied one."""
    outputs = filter(None, (task.last_output(node.id) for node in task.graph.planned("coder")))
    new = (made for made in outputs if made.commit not in (made.parent, *included(task)))
    summaries = list(
        dict.fromkeys(filter(None, (without_orders(scrub(made.summary)) for made in new)))
    )
    # A Markdown heading's marks are removed, but not the # of "#123".
    goal = re.sub(r"\A#+\s+", "", without_escapes(scrub(without_issue_header(goal))).strip())
    subject = headline(goal)
    if deliveries(task) and summaries:
        subject, goal = summaries[0], ""
    elif subject.endswith("…"):
        subject = subject.rpartition(" ")[0].rstrip(",;:") + "…" if " " in subject else subject
    listed = "\n".join(f"- {summary}" for summary in summaries if summary != subject)
    rest = _wrapped(goal.removeprefix(subject).strip())
    return _signed(task, subject.removesuffix("."), rest, listed)


def verdicts_message(task: Task, goal: str, written: str) -> str | None:
    """The verdict's message, without any orders of the model's.

    The owner's orders, from the goal, are added to the first commit.
    """
    lines = lines_without_orders(without_escapes(written)[:MOST_MESSAGE_CHARACTERS])
    subject, _, body = lines.strip().partition("\n")
    orders = [] if deliveries(task) else owners_orders(goal)
    return _signed(task, subject, body.strip("\n"), "\n".join(orders)) if subject else None


def owners_orders(goal: str) -> list[str]:
    """The orders in the goal, such as `Closes #12`."""
    whole = re.finditer(_CLOSES.pattern + r"\S*\d", goal, re.IGNORECASE)
    return list(dict.fromkeys(order[0][0].upper() + order[0][1:] for order in whole))


def lines_without_orders(text: str) -> str:
    # An order may be broken across two lines.
    calm = _CLOSES_ACROSS_LINES.sub("see", text)
    return "\n".join(
        line[: len(line) - len(line.lstrip())] + without_orders(line) if line.strip() else ""
        for line in calm.split("\n")
    )


def _signed(task: Task, *parts: str) -> str:
    return "\n\n".join(filter(None, (*parts, f"Graphlemon-Task: {task.id}"))) + "\n"


def without_orders(summary: str) -> str:
    """Rewrites a model's line so that it neither skips CI nor closes an issue."""
    while (calmer := " ".join(_SKIPS_CI.sub(" ", summary).split())) != summary:
        summary = calmer
    return _CLOSES.sub(lambda found: "See " if found[0][0].isupper() else "see ", summary)


def _wrapped(text: str) -> str:
    cut = f"{text[:MOST_GOAL_CHARACTERS]}…" if len(text) > MOST_GOAL_CHARACTERS else text
    return "\n".join(textwrap.fill(line, 72, break_long_words=False) for line in cut.split("\n"))
