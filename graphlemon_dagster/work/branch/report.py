"""Writes a task's report, as Markdown that is fit for a pull request."""

from collections import Counter, defaultdict
from functools import partial

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending, summary
from graphlemon_dagster.core.branch_state import resolved_with_people
from graphlemon_dagster.core.commit_message import lines_without_orders, owners_orders
from graphlemon_dagster.core.graph import ACCEPTANCE, DELIVER, INTEGRATE
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.trials import fate
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.branch.loop_stories import loop_stories
from graphlemon_dagster.work.branch.scrubbing import scrubber
from graphlemon_dagster.work.markdown import without_mentions
from graphlemon_dagster.work.outputs import content, verdict_of
from graphlemon_dagster.work.rendering import Templates
from graphlemon_dagster.work.workspace.clones import task_clone

# Mermaid refuses to draw more edges than this.
MOST_EDGES_DRAWN = 500
MOST_FILES_LISTED = 60

_TEMPLATES = Templates("graphlemon_dagster.work.branch")


def report(store: Store, task: Task, *, for_a_pull_request: bool = False) -> str:
    """The report, with held-out scripts, local paths and secrets removed."""
    by_role, whole = defaultdict[str, spending.Bill](spending.Bill), spending.Bill()
    for call, end in spending.calls(task):
        by_role[call.role].add(end)
        whole.add(end)
    scrub, verdict, goal = scrubber(store, task), verdict_of(store, task), store.text(task.goal)
    facts = summary.full(task)
    # The delivery's warnings are about the owner's checkout, so a pull request leaves them out.
    delivered = task.last_output(DELIVER) if for_a_pull_request else None
    warnings = [w for w in facts["warnings"] if not (delivered and w in delivered.warnings)]
    markdown = _TEMPLATES.render(
        "report",
        scrub=scrub,
        facts=facts | {"warnings": [*map(lines_without_orders, warnings)]},
        is_pull_request=for_a_pull_request,
        description=lines_without_orders(verdict.description) if verdict else "",
        orders=owners_orders(goal) if for_a_pull_request else [],
        goal=goal,
        diffstat=_diffstat(store, task),
        checks=content(store, task, ACCEPTANCE, scrub) if task.last_output(ACCEPTANCE) else None,
        checks_are_current=ACCEPTANCE in task.freshness.settled,
        resolved_merges=resolved_with_people(task),
        by_role=by_role,
        whole=whole,
        mermaid=_mermaid(task),
        stories=loop_stories(store, task, partial(fate, task)),
        swept=task.last(ev.TaskSwept),
    )
    return without_mentions(markdown)


def _diffstat(store: Store, task: Task) -> str:
    if INTEGRATE not in task.freshness.settled:
        return ""
    stat = ("diff-tree", "-r", "-M", f"--stat=100,70,{MOST_FILES_LISTED}")
    commit = task.commit(INTEGRATE)
    return printable(task_clone(store.home, task).git(*stat, task.base, commit))


def _mermaid(task: Task) -> str | None:
    loops = Counter((loop["source"], loop["target"]) for loop in summary.loops(task))
    ids = dict.fromkeys(
        [*(node.id for node in task.graph), *(end for pair in loops for end in pair)]
    )
    box = {node: f"n{number}" for number, node in enumerate(ids)}
    edges = [f"{box[other]} --> {box[node.id]}" for node in task.graph for other in node.depends_on]
    edges += [f'{box[s]} -. "sent back {n}×" .-> {box[t]}' for (s, t), n in loops.items()]
    lines = [f'{name}["{_label(node)}"]' for node, name in box.items()] + edges
    return "\n  ".join(["flowchart LR", *lines]) if len(edges) <= MOST_EDGES_DRAWN else None


def _label(text: str) -> str:
    return "".join(c if c.isalnum() or c in " ._-" else f"#{ord(c)};" for c in text)
