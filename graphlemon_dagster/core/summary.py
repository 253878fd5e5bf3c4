"""A task as plain data: what `--json` prints, and what the store lists."""

from collections import Counter, defaultdict
from typing import Literal

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from graphlemon_dagster.core.attention import is_retired, last_sweep, needs_person
from graphlemon_dagster.core.branch_state import has_unpushed_delivery, has_work, pull_request
from graphlemon_dagster.core.graph import ACCEPTANCE, DELIVER, FINAL_VERDICT, Node
from graphlemon_dagster.core.names import Json, NodeId
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.task_warnings import warnings_of

MOST_FAILING = 20
NodeState = Literal["pending", "running", "interrupted", "rejected", "settled"]


def brief(task: Task) -> Json:
    launch, delivered = task.launch, task.last_output(DELIVER) if task.status == "done" else None
    return {
        "task": task.id,
        "goal": task.title,
        "status": task.status,
        "reason": _reason(task),
        "repo": launch.checkout,
        "base_commit": task.base,
        "branch": delivered.branch if delivered else None,
        "commit": delivered.commit if delivered else None,
        "pull_request": pull_request(task),
        "cost_usd": round(spending.cost(task), 6),
        "budget_usd": task.settings.budget_usd,
        "warnings": warnings_of(task),
        "needs_person": needs_person(task),
        "retired": is_retired(task),
        "sweep": _sweep(swept) if (swept := last_sweep(task)) else None,
        "parent": launch.parent,
        "fork_point": launch.fork_point,
        "after": launch.after,
        "roles": sorted({node.role for node in task.graph if node.role}),
        "plans": len(task.all(ev.PlanAccepted)),
        "launched_at": launch.at,
    }


def full(task: Task) -> Json:
    costs = node_costs(task)
    nodes = [
        {
            "id": node.id,
            "role": node.role,
            "skill": node.skill,
            "state": node_state(task, node),
            "attempts": len(task.attempts.get(node.id, ())),
            "cost_usd": round(costs[node.id], 6),
            "depends_on": list(node.depends_on),
            "left_out": list(made.left_out) if (made := task.last_output(node.id)) else [],
        }
        for node in task.graph
    ]
    return {
        **brief(task),
        "unreported_usd": round(spending.unreported(task), 6),
        "estimated_usd": round(spending.estimated(task), 6),
        "tokens": spending.tokens(task).model_dump(),
        "interface": task.interface or None,
        "gate": gate.summary if (gate := task.last_output(ACCEPTANCE)) else None,
        "unpushed": has_unpushed_delivery(task),
        "nodes": nodes,
        "loops": loops(task),
    }


def loops(task: Task) -> list[Json]:
    """Every send-back, in order. `attempt` counts those from its source to its target."""
    seen: Counter[tuple[NodeId, NodeId]] = Counter()
    found = []
    for loop in task.all(ev.LoopBackTriggered):
        for target in loop.targets:
            seen[loop.source, target] += 1
            found.append(
                {
                    "source": loop.source,
                    "target": target,
                    "attempt": seen[loop.source, target],
                    "feedback": list(loop.feedback),
                    "diagnosis": loop.diagnosis,
                }
            )
    return found


def node_costs(task: Task) -> defaultdict[NodeId, float]:
    costs: defaultdict[NodeId, float] = defaultdict(float)
    for call, end in spending.calls(task):
        costs[call.node] += (end and end.cost_usd) or 0
    return costs


def node_state(task: Task, node: Node) -> NodeState:
    attempt = task.freshness.current.get(node.id)
    if node.id in task.freshness.settled:
        return "settled"
    if not attempt:
        return "pending"
    if attempt.judgment:
        return "pending" if attempt.case in task.answered else "rejected"
    return "running" if task.status == "running" and open_run(task) else "interrupted"


def _sweep(swept: ev.TaskSwept) -> Json:
    facts = swept.model_dump(include={"result", "branch", "first_bad_commit"})
    return facts | {"failing": [*swept.failing][:MOST_FAILING], "at": swept.at}


def _reason(task: Task) -> str | None:
    if task.status == "queued" and task.launch.after and not task.attempts:
        return f"It starts from the commit of {task.launch.after}, once that is done."
    if task.status == "blocked" and has_work(task) and FINAL_VERDICT not in task.freshness.settled:
        return (
            f"{task.lifecycle.reason}\nOr mend it by hand: run `graphlemon export {task.id}`, "
            f"commit to the branch that it names, and run `graphlemon resume {task.id}`."
        )
    if task.status == "queued":
        return (
            "It waits for the sensors of `graphlemon up`, which take tasks in order. "
            f"`graphlemon resume {task.id}` runs it now."
        )
    return task.lifecycle.reason
