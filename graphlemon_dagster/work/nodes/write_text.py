"""A work node whose answer is its output: a document, a script or test data."""

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import INTEGRATE, PLAN_NODE, Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.calls.asking import ask
from graphlemon_dagster.work.checks.signatures import new_signatures
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import NodeResult
from graphlemon_dagster.work.nodes.work_call import needs_set_up, set_up_for_work, work_call
from graphlemon_dagster.work.workspace.workspace import Workspace


def write_text(
    step: StepContext, task: Task, node: Node, workspace: Workspace, parent: str
) -> NodeResult:
    trouble = set_up_for_work(task, workspace, parent) if needs_set_up(node) else None
    last, last_file = task.last_output(node.id), workspace.confinement.temp / "last_answer"
    if last:
        last_file.write_text(step.store.text(last.content), encoding="utf-8")
    # If the Validator had no plan call, its first script may declare the goal a refactoring.
    earlier = [s.output for s in task.for_this_goal(ev.OutputStored) if s.node == node.id]
    may_declare = not earlier and node.traits.is_validators and _had_no_plan(task)
    call = work_call(
        step,
        task,
        node,
        set_up_failure=trouble,
        last_file=last and last_file,
        may_declare=may_declare and not task.terms.behaviour_preserving,
        signatures=_signatures_to_show(step, task, node),
    )
    answer = ask(step, call, workspace)
    declares = any(output.behaviour_preserving for output in earlier) or (
        may_declare and answer.behaviour_preserving
    )
    return NodeResult(answer.content, answer.summary, parent, parent, behaviour_preserving=declares)


def _had_no_plan(task: Task) -> bool:
    return PLAN_NODE["validator"] not in task.graph and "validator" not in task.launch.plans


def _signatures_to_show(step: StepContext, task: Task, node: Node) -> str:
    """The code's new signatures, for a script that the jury blamed.

    It may have guessed a name wrongly.
    """
    written = max((stored.seq for stored in task.outputs_stored(node.id)), default=0)
    rulings = (ruling for ruling in task.for_this_goal(ev.VotesTallied) if ruling.seq > written)
    is_blamed = any(ruling.target == node.id for ruling in rulings)
    made = task.last_output(INTEGRATE) if is_blamed and node.is_script else None
    if not made or not made.commit:
        return ""
    return new_signatures(step.workspaces.clone, task.base, made.commit)
