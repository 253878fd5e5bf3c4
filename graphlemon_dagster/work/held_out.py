"""Keeps the Validator's scripts from those who must not see them."""

from collections.abc import Callable

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store

# Shorter lines, such as `fi` or `import os`, give nothing away.
SHORTEST_SECRET_LINE = 12
WITHHELD = "[a line of a held-out script]"


def held_out_censor(store: Store, task: Task) -> Callable[[str], str]:
    """A function that removes held-out scripts' lines, which a traceback or a juror may quote."""
    plans = [*task.launch.plans.values(), *task.launch.shape.stock_plans.values()]
    plans += [event.plan for event in task.all(ev.PlanAccepted)]
    authors = {node.id for plan in plans for node in plan.nodes if node.is_held_out}
    # Earlier scripts are included, since a new one tends to share their lines.
    scripts = [store.text(e.output.content) for e in task.all(ev.OutputStored) if e.node in authors]
    lines = {line.strip().lstrip("#/ ") for script in scripts for line in script.splitlines()}
    # A script may quote the goal, which is no secret.
    goal = store.text(task.goal) if lines else ""
    telling = [line for line in lines if len(line) >= SHORTEST_SECRET_LINE and line not in goal]
    telling.sort(key=lambda line: (-len(line), line))

    def censor(text: str) -> str:
        for line in telling:
            text = text.replace(line, WITHHELD)
        return text

    return censor
