"""A task's job: one op for each node of its graph, with the graph's own edges."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.links import task_link, task_page
from graphlemon_dagster.assets.publishing import Publisher
from graphlemon_dagster.core import summary
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import Json, NodeId, safe_name
from graphlemon_dagster.core.next_step import may_run
from graphlemon_dagster.core.stats import author
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline, usd
from graphlemon_dagster.jobs.engine.executor import task_executor
from graphlemon_dagster.jobs.listing import settled_cost
from graphlemon_dagster.jobs.tags import CLAUDE_POOL, TASK_TAG, job_name
from graphlemon_dagster.jobs.wiring import (
    RESOURCES,
    STEP_RESOURCES,
    fail_if_stopped,
    failure,
    step_context,
)
from graphlemon_dagster.operations.ui_words import in_ui_words
from graphlemon_dagster.work.markdown import fenced, plain
from graphlemon_dagster.work.nodes.running import run_node

_NOT_A_CRASH = "This is a judgment, and not a crash. The retry job decides what is sent back."


def build_task_job(task: Task) -> dg.JobDefinition:
    edges: dict[Any, Any] = {
        safe_name(node.id): {
            _input(other): dg.DependencyDefinition(safe_name(other)) for other in node.depends_on
        }
        for node in task.graph
    }
    graph = dg.GraphDefinition(
        job_name(task.id), node_defs=[_op(task, node) for node in task.graph], dependencies=edges
    )
    facts = summary.brief(task)
    facts |= {
        "cost_usd": settled_cost(facts),
        "reason": facts["reason"] and in_ui_words(facts["reason"]),
    }
    shown = ("status", "reason", "cost_usd", "branch", "repo", "base_commit", "parent")
    return graph.to_job(
        description=_description(facts),
        resource_defs=RESOURCES,
        executor_def=task_executor,
        run_tags={TASK_TAG: task.id},
        metadata=task_link(task.id) | {n: facts[n] for n in shown if facts[n] is not None},
    )


def _description(facts: Json) -> str:
    cost = "" if facts["cost_usd"] is None else f", {usd(facts['cost_usd'])}"
    branch = f", on `{facts['branch']}`" if facts["branch"] else ""
    goal = f"[{plain(facts['goal'])}]({task_page(facts['task'])})"
    reason = f"\n\n{fenced(facts['reason'])}" if facts["reason"] else ""
    return f"**{facts['status']}**{cost}{branch}: {goal}{reason}"


def _input(node: NodeId) -> str:
    return f"after_{safe_name(node)}"


def _op(task: Task, node: Node) -> dg.OpDefinition:
    duty = node.traits.duty or headline(node.prompt, 200)
    # The review and the verdict take their role's Skill, which is known once they have run.
    who = (node.role, node.skill) if node.skill else author(task, node.id) or (node.role,)

    @dg.op(
        name=safe_name(node.id),
        description=plain(f"{node.id}: {duty}" if node.traits.is_planned else duty),
        ins={_input(other): dg.In(dg.Nothing) for other in node.depends_on},
        out=dg.Out(dg.Nothing, is_required=False),
        required_resource_keys=STEP_RESOURCES,
        pool=CLAUDE_POOL if node.traits.calls_model else None,
        tags={
            "kind": " · ".join(filter(None, who)) if node.traits.calls_model else "engine",
            "node": node.id,
        },
    )
    def run_step(context: dg.OpExecutionContext) -> Iterator[Any]:
        yield from _run(context, node.id)

    return run_step


def _run(context: dg.OpExecutionContext, node: NodeId) -> Iterator[Any]:
    step = step_context(context)
    if node == (task := step.journal.read()).launch.fork_point:
        yield from Publisher(context.instance, step.store, task).missing()
    judgment = run_node(step, node)
    task = step.journal.read()
    if judgment and node in task.graph:
        yield from Publisher(context.instance, step.store, task).after(node)
    if judgment and not judgment.ok:
        feedback = "\n".join(judgment.issues)
        if may_run(task, node):
            context.log.warning(f"Rejected, and tried again: {feedback}")
            raise dg.RetryRequested(max_retries=context.retry_number + 1)
        raise failure(task, f"Rejected: {feedback}\n\n{_NOT_A_CRASH}")
    if node in task.freshness.settled:
        yield dg.Output(None, metadata=_metadata(task, node, ran=judgment is not None))
    else:
        fail_if_stopped(task)
        context.log.info("Nothing ran: this node, or one of its inputs, has been sent back since.")


def _metadata(task: Task, node: NodeId, ran: bool) -> dict[str, Any]:
    judgment = task.graph[node].judgment
    return {
        "result": task.output(node).summary if ran else "It was settled already, so nothing ran.",
        "attempt": len(task.attempts[node]),
        "cost_usd": round(summary.node_costs(task)[node], 4),
        **({"judgment": f"passed: {judgment.check_ref or 'a judge'}"} if judgment else {}),
    }
