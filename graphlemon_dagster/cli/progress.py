"""Shows a task as it runs: a live graph on a terminal, and a line for each event elsewhere."""

import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from graphlemon_dagster.cli.narration import node_news, story_news
from graphlemon_dagster.cli.output import harmless, say
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending, summary
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline, usd
from graphlemon_dagster.store.database import StoreError
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.live import running_calls

REFRESH_SECONDS = 0.25

_LOOKS = {
    "pending": ("·", "dim"),
    "running": ("▶", "bold cyan"),
    "interrupted": ("‖", "yellow"),
    "rejected": ("✗", "red"),
    "settled": ("✓", "green"),
}


def with_progress(home: Home, journal: Journal, drive: Callable[[], Task]) -> Task:
    """Call `drive` on another thread, and show the journal until it returns."""
    graph = Live(console=Console(stderr=True), auto_refresh=False) if sys.stderr.isatty() else None
    seen, ended = journal.read().seq, False
    with ThreadPoolExecutor(1, "driver") as thread, graph or nullcontext():
        driving = thread.submit(drive)
        while not ended:
            ended = bool(wait([driving], REFRESH_SECONDS).done)
            # A store error is ignored here, since the driver meets it too and reports it.
            with suppress(StoreError, OSError):
                task = journal.read()
                _show(home, task, task.since(seen), graph)
                seen = task.seq
    return driving.result()


def _show(home: Home, task: Task, new: list[ev.Event], live: Live | None) -> None:
    if not live:
        for line in filter(None, (story_news(event) or node_news(task, event) for event in new)):
            say(line)
        return
    for line in filter(None, map(story_news, new)):
        live.console.print(Text(harmless(line)))
    doing = {call.node: actions[-1] for call, actions in running_calls(home, task) if actions}
    live.update(graph_table(task, doing, live.console.height - 4), refresh=True)


def graph_table(task: Task, doing: Mapping[NodeId, str], most_rows: int) -> Table:
    states = {node.id: summary.node_state(task, node) for node in task.graph}
    costs = summary.node_costs(task)
    # When the graph is taller than the terminal, what is happening now matters most.
    rank = {"pending": 1, "settled": 2}
    shown = set(sorted(states, key=lambda node: rank.get(states[node], 0))[: max(most_rows, 1)])
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "left", "right", "right", "right", "left"):
        table.add_column(justify=justify, no_wrap=True)
    for node in (node for node in task.graph if node.id in shown):
        mark, style = _LOOKS[states[node.id]]
        attempts = len(task.attempts.get(node.id, ()))
        cells = (
            f"{mark} {'  ' * ('.' in node.id)}{harmless(' '.join(node.id.split()))}",
            states[node.id],
            _duration(task, node, running=states[node.id] == "running"),
            usd(costs[node.id]) if node.id in costs else "",
            f"attempt {attempts}" * (attempts > 1),
            headline(doing.get(node.id, ""), 48) if states[node.id] == "running" else "",
        )
        table.add_row(*map(Text, cells), style=style)
    settled = f"{len(task.freshness.settled)} of {len(states)} nodes"
    table.add_row(settled, task.status, "", usd(spending.cost(task)), style="bold")
    return table


def _duration(task: Task, node: Node, running: bool) -> str:
    attempt = task.freshness.current.get(node.id)
    if not attempt or not (running or attempt.judgment):
        return ""
    seconds = (attempt.judgment.at if attempt.judgment else time.time()) - attempt.started.at
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m {seconds % 60:02.0f}s"
