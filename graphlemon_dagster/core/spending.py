"""Projection: what has the task spent, and what may its next call spend?"""

from dataclasses import dataclass, field

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.usage import Tokens, total

# Less than this buys no answer.
SMALLEST_USEFUL_USD = 0.001
# The price of an input token of a model that has reported no cost yet. It errs on the high side.
CAUTIOUS_USD_A_TOKEN = 10 / 1_000_000
# No real API knows this name, so a call to it is never billed, and takes nothing from the day.
SCRIPTED_MODEL = "scripted-model"


@dataclass
class Bill:
    """The cost and the tokens of a group of calls."""

    calls: int = 0
    cost_usd: float = 0
    _counts: list[Tokens] = field(default_factory=list)

    def add(self, ended: ev.CallEnded | None) -> None:
        self.calls += 1
        if ended:
            self.cost_usd += ended.cost_usd or 0
            self._counts.append(ended.usage.tokens)

    @property
    def tokens(self) -> Tokens:
        return total(self._counts)


def calls(task: Task) -> list[tuple[ev.CallStarted, ev.CallEnded | None]]:
    ends = {end.call: end for end in task.all(ev.CallEnded)}
    return [(call, ends.get(call.call)) for call in task.all(ev.CallStarted)]


def cost(task: Task) -> float:
    """The cost of all the task's calls, failed ones included."""
    return sum(call.cost_usd or 0 for call in task.all(ev.CallEnded))


def estimated(task: Task) -> float:
    """The part of the cost that `claude` did not report."""
    return sum(call.cost_usd or 0 for call in task.all(ev.CallEnded) if call.is_estimate)


def tokens(task: Task) -> Tokens:
    return total(call.usage.tokens for call in task.all(ev.CallEnded))


def unreported(task: Task) -> float:
    """The budget reserved for running calls, and for calls that died without a token count."""
    return sum(call.reserved_usd for call, end in calls(task) if not end or end.cost_usd is None)


def budget_left(task: Task) -> float:
    return task.settings.budget_usd - cost(task) - unreported(task)


def share(left: float, max_parallel: int) -> float:
    """The most that one call may spend.

    It is a part of what is left, since calls run in parallel.
    """
    return left / (max_parallel + 1)


def estimate(task: Task, call: ev.CallStarted, used: Tokens) -> float:
    """What those tokens cost, at the rate that the task's other calls to that model paid."""
    known = Bill()
    for other, end in calls(task):
        if other.model == call.model and end and end.usage.replies and not end.is_estimate:
            known.add(end)
    if weight := known.tokens.weight:
        return used.weight * known.cost_usd / weight
    return min(used.weight * CAUTIOUS_USD_A_TOKEN, call.reserved_usd)
