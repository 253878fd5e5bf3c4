"""What a node is shown: its inputs, and what became of its earlier attempts."""

from dataclasses import dataclass

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.loops import loops_to
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.owner_reports import own_words
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.calls.prompts import render_prompt
from graphlemon_dagster.work.held_out import held_out_censor
from graphlemon_dagster.work.outputs import content


@dataclass(frozen=True)
class Input:
    node: NodeId
    artifact: str | None
    text: str


@dataclass(frozen=True)
class Past:
    last_output: str | None
    rejections: list[str]
    # False if the node has answered every rejection, and runs again only for its changed inputs.
    is_sent_back: bool
    # The node's own changes that were left out of its last commit.
    dropped: tuple[str, ...]


def given_to(task: Task, node: Node) -> list[Node]:
    return [task.graph[other] for other in node.inputs if not task.graph[other].traits.only_orders]


def inputs_of(store: Store, task: Task, node: Node) -> list[Input]:
    return [Input(n.id, n.artifact, content(store, task, n.id)) for n in given_to(task, node)]


def past_of(store: Store, task: Task, node: Node) -> Past:
    loops = loops_to(task, node.id)
    # The Planner's feedback is censored too, since documents and plans reach the Coder.
    if not node.traits.is_validators:
        loops = [_censored(store, task, loop) for loop in loops]
    # An answer may have missed a rejection. Only a delivery shows that it was met.
    delivered_at = task.last_seq(ev.TaskDone)
    rejections = [
        render_prompt("rejection", sent=loop, number=number, was_met=loop.seq < delivered_at)
        for number, loop in enumerate(loops, 1)
    ]
    answers = (attempt for attempt in task.attempts.get(node.id, ()) if attempt.output)
    answered_at = max((attempt.started.seq for attempt in answers), default=0)
    is_sent_back = any(loop.seq > answered_at for loop in loops)
    if last := task.last_output(node.id):
        return Past(store.text(last.content), rejections, is_sent_back, last.dropped)
    return Past(None, rejections, is_sent_back, ())


def _censored(store: Store, task: Task, loop: ev.LoopBackTriggered) -> ev.LoopBackTriggered:
    """The send-back without lines of held-out scripts. A person's own words are never cut."""
    own, censor = own_words(task), held_out_censor(store, task)
    feedback = [text if text in own else censor(text) for text in loop.feedback]
    diagnosis = loop.diagnosis and censor(loop.diagnosis)
    return loop.model_copy(update={"feedback": tuple(feedback), "diagnosis": diagnosis})
