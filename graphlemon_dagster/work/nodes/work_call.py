"""The set-up and the call that all work nodes share."""

from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.answers import Deliverable
from graphlemon_dagster.work.calls.call import Call
from graphlemon_dagster.work.calls.inputs import inputs_of, past_of
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import answer_key, topic_of
from graphlemon_dagster.work.workspace.set_up import (
    describe_set_up,
    require_set_up,
    set_up,
)
from graphlemon_dagster.work.workspace.workspace import Workspace


def needs_set_up(node: Node) -> bool:
    return node.traits.runs_code or node.is_script


def set_up_for_work(task: Task, workspace: Workspace, commit: str) -> str | None:
    """Runs set-up.

    A failure on the base blocks the task; on changed code it is returned, for the model.
    """
    if commit == task.base:
        require_set_up(set_up(workspace))
        return None
    result = set_up(workspace)
    return None if result.ok else describe_set_up(result)


def work_call(step: StepContext, task: Task, node: Node, **values: object) -> Call[Deliverable]:
    assert node.role and node.skill
    shown = {"inputs": inputs_of(step.store, task, node), "past": past_of(step.store, task, node)}
    return Call(
        kind="work",
        node=node.id,
        role=node.role,
        skill=node.skill,
        form=Deliverable,
        template="write_code" if node.traits.changes_code else "write_text",
        values={"node": node, **shown, **values},
        cache_key=answer_key(task, node.id, "work"),
        topic=topic_of(task, node.id, "work"),
        may_edit=True,
        is_set_up=needs_set_up(node),
        stage=node.stage,
        disallowed_tools=node.disallowed_tools,
    )
