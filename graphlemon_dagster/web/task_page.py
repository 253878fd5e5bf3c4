"""What a task's page shows."""

import re
from dataclasses import dataclass
from functools import cache

from graphlemon_dagster.assets.keys import artifacts_of
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import summary
from graphlemon_dagster.core.approvals import nodes_to_approve
from graphlemon_dagster.core.branch_state import has_work
from graphlemon_dagster.core.errors import GraphlemonError
from graphlemon_dagster.core.graph import ACCEPTANCE, INTEGRATE, Node
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.node_names import can_be_sent_back
from graphlemon_dagster.core.standing import standing_of
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.actions import ACTIONS, awaits_approval
from graphlemon_dagster.operations.inspection import change_so_far
from graphlemon_dagster.operations.skill_history import library_of, repair_state
from graphlemon_dagster.operations.ui_words import suggested_values
from graphlemon_dagster.store.live import running_calls
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.web.forms import form_of
from graphlemon_dagster.web.graph_lanes import drawing_of
from graphlemon_dagster.work.branch.loop_stories import LoopStory, loop_stories
from graphlemon_dagster.work.outputs import content, verdict_of

# Longer texts are cut short on the page, with a link to the whole.
MOST_DIFF_LINES, MOST_DOCUMENT_CHARACTERS = 4000, 100_000


@dataclass(frozen=True)
class Document:
    node: Node
    text: str
    is_markdown: bool
    is_whole: bool
    is_for_approval: bool
    standing: str
    asset: list[str] | None


@dataclass(frozen=True)
class Change:
    # Each file's name, and the lines of its patch.
    files: list[tuple[str, list[str]]]
    is_whole: bool = True
    trouble: str | None = None


def page_facts(store: Store, task: Task) -> dict[str, object]:
    swept, cause = task.last(ev.TaskSwept), task.lifecycle.cause
    return {
        "task": task,
        "facts": summary.full(task),
        "goal": store.text(task.goal),
        "verdict": verdict_of(store, task),
        "is_active": task.status in ACTIVE,
        "awaits_approval": awaits_approval(task),
        "actions": {n: (a, form_of(a.options)) for n, a in ACTIONS.items() if a.fits(task)},
        "suggested": suggested_values(task.lifecycle.reason or ""),
        "seen": cause.seq if cause and task.status not in ACTIVE else None,
        "blamable": [node.id for node in task.graph if can_be_sent_back(task, node)],
        "states": {node.id: _state(task, node) for node in task.graph},
        "drawing": drawing_of(task.graph),
        "doing": {call.node: said[-1] for call, said in running_calls(store.home, task) if said},
        "checks": content(store, task, ACCEPTANCE) if task.last_output(ACCEPTANCE) else None,
        "checks_are_current": ACCEPTANCE in task.freshness.settled,
        "change": _change(store, task),
        "documents": [_document(store, task, node) for node in _authors(task)],
        "loops": _loops(store, task),
        "sweep_detail": swept.detail if swept else "",
    }


def _loops(store: Store, task: Task) -> list[LoopStory]:
    # Reading the library takes several git commands, and most tasks have no repair.
    library = cache(lambda: library_of(store, task))
    return loop_stories(store, task, lambda repair: repair_state(library(), task, repair))


def _state(task: Task, node: Node) -> str:
    """A node's state. A gate that fails is settled, but is shown as failed."""
    state = summary.node_state(task, node)
    return "failed" if state == "settled" and task.output(node.id).failing else state


def _authors(task: Task) -> list[Node]:
    """The nodes whose answers are listed.

    The gate's report and the diff have their own sections.
    """
    return [node for node in task.graph if node.traits.calls_model and task.last_output(node.id)]


def _document(store: Store, task: Task, node: Node) -> Document:
    text, artifact = content(store, task, node.id), artifacts_of(task).get(node.id)
    return Document(
        node,
        text[:MOST_DOCUMENT_CHARACTERS],
        is_markdown=node.form == "markdown",
        is_whole=len(text) <= MOST_DOCUMENT_CHARACTERS,
        is_for_approval=awaits_approval(task) and node.id in nodes_to_approve(task),
        standing=standing_of(task, node.id).words,
        asset=[*artifact.key.path] if artifact else None,
    )


def _change(store: Store, task: Task) -> Change:
    """The task's diff. If git cannot give it, the rest of the page is still shown."""
    if not has_work(task) and not task.last_output(INTEGRATE):
        return Change([])
    try:
        lines = change_so_far(store, task).split("\n", MOST_DIFF_LINES)
    except (GraphlemonError, OSError) as error:
        return Change([], trouble=str(error))
    patches = "\n".join(["", *lines[:-1]]).split("\ndiff --git ")[1:]
    return Change([*map(_file, patches)], is_whole=not lines[-1])


def _file(patch: str) -> tuple[str, list[str]]:
    """A patch's file name and lines, without the header lines that repeat the name."""
    head, hunk, body = patch.partition("\n@@ ")
    names, *notes = head.split("\n")
    told = [note for note in notes if not note.startswith(("index ", "--- ", "+++ "))]
    name = re.split(r' "?b/', names)[-1].removesuffix('"')
    return name, [*told, *f"{hunk}{body}".split("\n")[1:]]
