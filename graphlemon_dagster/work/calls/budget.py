"""Reserves a call's share of the task's budget and of the day's."""

from datetime import UTC, datetime, time, timedelta

from graphlemon_dagster.core import spending
from graphlemon_dagster.core.errors import Blocked, MustWait
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import usd
from graphlemon_dagster.store.store import Store


def next_share(store: Store, task: Task, model: str) -> float:
    """What the next call may spend. Raises if that is nothing."""
    if (left := spending.budget_left(task)) < spending.SMALLEST_USEFUL_USD:
        raise Blocked(_spent(task))
    share = spending.share(left, task.settings.max_parallel)
    return share if model == spending.SCRIPTED_MODEL else min(share, _share_of_the_day(store))


def _share_of_the_day(store: Store) -> float:
    today = datetime.combine(datetime.now(UTC), time(), UTC)
    operator = store.settings
    left = operator.daily_budget_usd - store.spent_since(today.timestamp())
    if left < spending.SMALLEST_USEFUL_USD:
        raise MustWait(
            "daily_budget",
            f"The daily budget of {usd(operator.daily_budget_usd)} is spent. The task goes on by "
            "itself at midnight UTC, or on `graphlemon resume` if you raise daily_budget_usd.",
            (today + timedelta(days=1)).timestamp(),
        )
    return spending.share(left, operator.max_parallel)


def _spent(task: Task) -> str:
    budget, spent = usd(task.settings.budget_usd), f"{usd(spending.cost(task))} spent"
    if held := spending.unreported(task):
        spent += f", and {usd(held)} held for calls that have not reported their cost"
    way_on = "Choose a new total, to pass as `--budget USD`."
    return f"The budget of {budget} is used up: {spent}. {way_on}"
