"""Projection: what has the task spent, and what may its next call spend?"""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task

# Less than this buys no answer.
SMALLEST_USEFUL_USD = 0.001


def cost(task: Task) -> float:
    """What `claude` reported, over every call, failed ones too."""
    return sum(call.cost_usd or 0 for call in task.all(ev.CallEnded))


def call_costs(task: Task) -> list[tuple[ev.CallStarted, float]]:
    reported = _reported(task)
    return [(call, reported.get(call.call, 0)) for call in task.all(ev.CallStarted)]


def unreported(task: Task) -> float:
    """The shares of calls that are in flight, or that died without saying what they cost."""
    reported = _reported(task)
    return sum(call.reserved_usd for call in task.all(ev.CallStarted) if call.call not in reported)


def budget_left(task: Task) -> float:
    return task.settings.budget_usd - cost(task) - unreported(task)


def share(left: float, max_parallel: int) -> float:
    """One call's cap. Calls that run at once cannot each spend all that is left."""
    return left / (max_parallel + 1)


def _reported(task: Task) -> dict[str, float]:
    return {end.call: end.cost_usd for end in task.all(ev.CallEnded) if end.cost_usd is not None}
