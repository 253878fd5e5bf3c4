"""The `work` nodes: those of a stage's plan that a model carries out."""

from pathlib import PurePosixPath

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import last_edits
from graphlemon_dagster.core.graph import INTEGRATE, PLAN_NODE, Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.work.answers import Deliverable
from graphlemon_dagster.work.calls.asking import ask
from graphlemon_dagster.work.calls.call import Call
from graphlemon_dagster.work.calls.inputs import inputs_of, past_of
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.checks.signatures import new_signatures
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.merging import input_commit
from graphlemon_dagster.work.nodes.results import NodeResult, answer_key, topic_of
from graphlemon_dagster.work.workspace.hosts import NetworkRefused
from graphlemon_dagster.work.workspace.set_up import (
    describe_set_up,
    open_for_work,
    require_set_up,
    set_up,
)
from graphlemon_dagster.work.workspace.workspace import Workspace


def do_work(step: StepContext, task: Task, node: Node) -> NodeResult:
    if state.is_finished_by_hand(task, node):
        return _finished_by_hand(step, task, node)
    parent = input_commit(step, task, node)
    with step.workspaces.open(safe_name(node.id), parent) as workspace:
        if node.traits.changes_code:
            return _write_code(step, task, node, workspace, parent)
        return _write_text(step, task, node, workspace, parent)


def _finished_by_hand(step: StepContext, task: Task, node: Node) -> NodeResult:
    """It says what it said before, so that what follows it is not redone."""
    if last := task.last_output(node.id):
        return NodeResult(step.store.text(last.content), last.summary, last.parent, last.commit)
    return NodeResult("A person has finished this by hand.", "Finished by hand")


def _write_text(
    step: StepContext, task: Task, node: Node, workspace: Workspace, parent: str
) -> NodeResult:
    trouble = _set_up(task, workspace, parent) if _runs_code(node) else None
    last, last_file = task.last_output(node.id), workspace.confinement.temp / "last_answer"
    if last:
        last_file.write_text(step.store.text(last.content), encoding="utf-8")
    # What the Validator's plan would have said, its first script may say if there is no such plan.
    earlier = [s.output for s in task.for_this_goal(ev.OutputStored) if s.node == node.id]
    may_declare = not earlier and node.traits.is_validators and _had_no_plan(task)
    call = _call(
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


def _runs_code(node: Node) -> bool:
    return node.traits.runs_code or node.is_script


def _had_no_plan(task: Task) -> bool:
    return PLAN_NODE["validator"] not in task.graph and "validator" not in task.launch.plans


def _signatures_to_show(step: StepContext, task: Task, node: Node) -> str:
    """A script that the jury blames may have had to guess a name, and would only guess again."""
    written = max((stored.seq for stored in task.outputs_stored(node.id)), default=0)
    rulings = (ruling for ruling in task.for_this_goal(ev.VotesTallied) if ruling.seq > written)
    is_blamed = any(ruling.target == node.id for ruling in rulings)
    made = task.last_output(INTEGRATE) if is_blamed and node.is_script else None
    if not made or not made.commit:
        return ""
    return new_signatures(step.workspaces.clone, task.base, made.commit)


def _write_code(
    step: StepContext, task: Task, node: Node, workspace: Workspace, parent: str
) -> NodeResult:
    restored = _restore(step, node, workspace, parent)
    trouble = _set_up_on_own_edits(workspace) if restored else _set_up(task, workspace, parent)
    attempt = (node.id, task.attempts[node.id][-1].number)
    open_for_work(workspace, parent, attempt, Base(step.store, step.workspaces, task).baseline())
    is_on_the_branch = bool(state.included(task))
    call = _call(
        step,
        task,
        node,
        set_up_failure=trouble,
        restored=restored,
        is_on_the_branch=is_on_the_branch,
    )
    answer = ask(step, call, workspace)
    commit, collected = step.workspaces.commit_work(workspace.worktree)
    dropped = _still_dropped(step.workspaces.clone, step.journal.read(), node, commit)
    if left_out := tuple(sorted({*collected.left_out, *dropped})):
        step.log(f"Left out of the commit: {some(left_out)}")
    return NodeResult(answer.content, answer.summary, parent, commit, left_out, dropped=dropped)


def _still_dropped(clone: Clone, task: Task, node: Node, commit: str) -> tuple[str, ...]:
    """What any attempt left out. A later one starts without it, and may not miss it."""
    saved = [event.dropped for event in task.all(ev.WorkSaved) if event.node == node.id]
    # A fork has its parent's outputs, but not the events of its saved work.
    saved += [attempt.output.dropped for attempt in task.attempts[node.id] if attempt.output]
    if not (dropped := set().union(*saved)):
        return ()
    files = clone.files(commit)
    folders = {f"{folder}/" for file in files for folder in PurePosixPath(file).parents}
    return tuple(sorted(dropped - files - folders))


def _restore(step: StepContext, node: Node, workspace: Workspace, parent: str) -> bool | None:
    """Put the node's last changes in place. None if it has none, False if they no longer apply."""
    # Opening the workspace may just have saved the edits that a crash left there.
    task = step.journal.read()
    if not (earlier := last_edits(task.attempts[node.id])) or earlier[1] in state.included(task):
        return None
    if tree := step.workspaces.clone.replayed(*earlier, onto=parent):
        workspace.worktree.overlay(tree)
    return tree is not None


def _set_up(task: Task, workspace: Workspace, commit: str) -> str | None:
    """On changed code a failure may be the code's fault, so the model is told of it."""
    if commit == task.base:
        require_set_up(set_up(workspace))
        return None
    result = set_up(workspace)
    return None if result.ok else describe_set_up(result)


def _set_up_on_own_edits(workspace: Workspace) -> str | None:
    """A person who will not allow a host needs the Coder to take back what asks for it."""
    try:
        result = set_up(workspace)
    except NetworkRefused as refusal:
        return f"{refusal}\nOnly a person can do that."
    return None if result.ok else describe_set_up(result)


def _call(step: StepContext, task: Task, node: Node, **values: object) -> Call[Deliverable]:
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
        is_set_up=_runs_code(node),
        stage=node.stage,
        disallowed_tools=node.disallowed_tools,
    )
