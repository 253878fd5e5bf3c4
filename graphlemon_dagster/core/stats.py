"""Counts calls, send-backs and Skill repairs across tasks, to show whether they help."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import fate
from graphlemon_dagster.core.usage import total

Author = tuple[str, str]  # a role and a Skill


@dataclass
class _Totals:
    statuses: Counter[str] = field(default_factory=Counter)
    bills: defaultdict[Author, spending.Bill] = field(
        default_factory=lambda: defaultdict(spending.Bill)
    )
    loops: Counter[Author | None] = field(default_factory=Counter)
    reruns: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    # By project and author, the time and kind of each ruling.
    rulings: defaultdict[object, list[tuple[float, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, task: Task) -> None:
        self.statuses[task.status] += 1
        for call, end in spending.calls(task):
            self.bills[call.role, call.skill].add(end)
        for loop in task.all(ev.LoopBackTriggered):
            self.loops.update(author(task, target) for target in loop.targets)
        for ruling in task.all(ev.VotesTallied):
            if ruling.target:
                self.reruns[_rerun(task, ruling)] += 1
                blamed = (task.launch.project, author(task, ruling.target))
                self.rulings[blamed].append((ruling.at, ruling.kind))
        self.repairs.update(fate(task, repair) for repair in task.all(ev.SkillIterated))
        self.repairs["refused"] += len(task.all(ev.SkillRepairRefused))


def stats(tasks: Iterable[Task]) -> dict[str, Any]:
    totals = _Totals()
    for task in tasks:
        totals.add(task)
    kinds = [[kind for _, kind in sorted(rulings)] for rulings in totals.rulings.values()]
    return {
        "tasks": dict(totals.statuses),
        "cost_usd": round(sum(bill.cost_usd for bill in totals.bills.values()), 6),
        "tokens": total(bill.tokens for bill in totals.bills.values()).model_dump(),
        "by_role_and_skill": [
            {
                "role": role,
                "skill": skill,
                "calls": bill.calls,
                "cost_usd": round(bill.cost_usd, 6),
                "tokens": bill.tokens.model_dump(),
                "loops": totals.loops[role, skill],
            }
            for (role, skill), bill in sorted(totals.bills.items())
        ],
        "blamed": {name: totals.reruns[name] for name in ("cleared", "failed_again", "unknown")},
        "repairs": {
            name.replace(" ", "_"): totals.repairs[name]
            for name in ("adopted", "dropped", "on trial", "refused")
        },
        "one_offs": {
            "ruled": sum(series.count("content_error") for series in kinds),
            # Every ruling but the last was followed by another against the same role and Skill.
            "recurred": sum(series[:-1].count("content_error") for series in kinds),
        },
    }


def author(task: Task, node: NodeId) -> Author | None:
    """The role and Skill of the last call that made the node's output."""
    made = ("plan", "work", "merge", "review", "verdict")
    calls = (call for call in reversed(task.all(ev.CallStarted)) if call.kind in made)
    return next(((call.role, call.skill) for call in calls if call.node == node), None)


def _rerun(task: Task, ruling: ev.VotesTallied) -> str:
    """Whether the node that had failed passed next time.

    For a person's feedback that is unknown.
    """
    source = NodeId(ruling.case.rpartition("#")[0])
    judgments = (attempt.judgment for attempt in task.attempts.get(source, ()))
    following = next((judged for judged in judgments if judged and judged.seq > ruling.seq), None)
    return "unknown" if not following else "cleared" if following.ok else "failed_again"
