"""A model's answer to a plan call: a manifest, and in some calls the task's interface."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import Manifest, NodeSpec, Stage
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.plan_rules import PlanErrors, compile_plan
from graphlemon_dagster.core.stages import code_plan_states_interface
from graphlemon_dagster.core.task import Task


class PlanAnswer(Manifest):
    nodes: tuple[NodeSpec, ...] = ()
    small: bool = False
    # Of the files that the call read, those that later calls need. None stands for all of them.
    key_files: tuple[str, ...] | None = None


def may_be_small(task: Task, stage: Stage) -> bool:
    """Whether the Planner may call the goal small.

    Once it has planned documents it may not, or it could avoid their review.
    """
    plans = (e.plan for e in task.for_this_goal(ev.PlanAccepted) if e.stage == "planner")
    is_open = "coder" not in task.launch.plans and not any(plan.nodes for plan in plans)
    return stage == "planner" and bool(task.launch.shape.stock_plans) and is_open


def states_interface(task: Task, stage: Stage) -> bool:
    is_given = any(plan.interface for plan in task.launch.plans.values())
    return (
        stage == "coder"
        and not is_given
        and code_plan_states_interface(task.launch.shape, task.launch.plans)
    )


def plan_from(task: Task, stage: Stage, answer: PlanAnswer, words: Vocabulary) -> Plan | PlanErrors:
    # A plan that is made again keeps the earlier interface, unless it states a new one.
    earlier = [e.plan.interface for e in task.for_this_goal(ev.PlanAccepted) if e.stage == stage]
    interface = (answer.interface or "").strip() or "".join(earlier[-1:])
    if answer.small and may_be_small(task, stage):
        return _small_plan(answer, interface)
    documents = [node.id for node in task.graph.planned("planner")]
    plan = compile_plan(stage, answer, documents, words, by_hand=False)
    if isinstance(plan, PlanErrors):
        return plan
    return plan.model_copy(update={"interface": interface if states_interface(task, stage) else ""})


def _small_plan(answer: PlanAnswer, interface: str) -> Plan | PlanErrors:
    errors = []
    if answer.nodes:
        errors.append("A small goal has no documents. Leave out either `small` or the nodes.")
    if not interface:
        errors.append("A small goal needs an `interface`, for the code and its checks to share.")
    return PlanErrors(tuple(errors)) if errors else Plan(small=True, interface=interface)
