"""The `work` nodes: those of a stage's plan that a model carries out."""

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.merging import input_commit
from graphlemon_dagster.work.nodes.results import NodeResult
from graphlemon_dagster.work.nodes.write_code import write_code
from graphlemon_dagster.work.nodes.write_text import write_text


def do_work(step: StepContext, task: Task, node: Node) -> NodeResult:
    if state.is_finished_by_hand(task, node):
        return _finished_by_hand(step, task, node)
    parent = input_commit(step, task, node)
    with step.workspaces.open(safe_name(node.id), parent) as workspace:
        if node.traits.changes_code:
            return write_code(step, task, node, workspace, parent)
        return write_text(step, task, node, workspace, parent)


def _finished_by_hand(step: StepContext, task: Task, node: Node) -> NodeResult:
    """Repeats the node's last output, so that its dependents are not redone."""
    if last := task.last_output(node.id):
        return NodeResult(step.store.text(last.content), last.summary, last.parent, last.commit)
    return NodeResult("A person has finished this by hand.", "Finished by hand")
