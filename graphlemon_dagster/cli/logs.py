"""What `logs` shows: a task's events, or a node's calls."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from graphlemon_dagster.cli.narration import node_news, story_news
from graphlemon_dagster.cli.output import harmless
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.names import Json, NodeId
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.node_names import find_node
from graphlemon_dagster.core.spending import calls
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline, usd
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.live import LiveCall, running_calls
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.outputs import content

FOLLOW_SECONDS = 0.25

_TOOL_USE = re.compile(
    r'^\[(?!StructuredOutput)([A-Z]\w+|mcp__\w+)\] \{(?:"\w+": (.*))?', re.MULTILINE
)


def event_log(task: Task) -> tuple[list[Json], str]:
    events = task.since(0)
    data = [
        {
            "seq": event.seq,
            "at": event.at,
            "type": event.stored_name(),
            **event.model_dump(mode="json"),
        }
        for event in events
    ]
    told = [(event, _line_for(task, event)) for event in events]
    return data, "\n".join(f"{_time(event)}  {line}" for event, line in told if line)


def call_log(store: Store, task: Task, name: str | None, prompts: bool) -> tuple[list[Json], str]:
    node = _node_id(task, name) if name else None
    data, parts = [], []
    for call, end in calls(task):
        if node not in (None, call.node):
            continue
        refs = {"system_prompt": call.system_prompt, "prompt": call.prompt} if prompts else {}
        refs |= {"transcript": end.transcript} if end else {}
        texts = {label: store.text(ref) for label, ref in refs.items()}
        if not end:
            texts["actions"] = "\n".join(LiveCall(store.home, task.id, call.call).actions())
        cost = end.cost_usd if end else None
        facts = call.model_dump(
            include={"kind", "node", "role", "model", "skill_versions", "session"}
        )
        ending = {"cost_usd": cost, "tokens": end and end.usage.tokens.model_dump()}
        data.append({"at": call.at, **facts, **ending, "fault": end and end.fault, **texts})
        price = "not ended" if not end else "no cost reported" if cost is None else usd(cost)
        parts.append(f"=== {_time(call)}  {call.kind} call for {call.node}: {call.model}, {price}")
        parts += [f"--- {label}\n{text}" for label, text in texts.items()]
    if node and not parts and task.last_output(node):
        parts.append(content(store, task, node))
    return data, "\n".join(parts) or "It has not run yet."


def print_as_it_happens(store: Store, journal: Journal, name: str | None, as_json: bool) -> None:
    """With `as_json`, each line is a JSON document."""
    for item in _followed(store, journal, name):
        line = f"{datetime.fromtimestamp(item['at']):%H:%M:%S}  {harmless(item['text'])}"
        print(json.dumps(item) if as_json else line, flush=True)


def _followed(store: Store, journal: Journal, name: str | None) -> Iterator[Json]:
    """Each event and each tool use, of one node or of all, until the task comes to rest."""
    seen, told = 0, Counter[str]()
    while True:
        task = journal.read()
        for event in task.since(seen):
            line = _line_for(task, event)
            if line and _is_about(getattr(event, "node", None), name):
                yield {"at": event.at, "text": line}
            if isinstance(event, ev.CallEnded):
                yield from _missed_actions(store, task, event, told, name)
        seen = task.seq
        for call, actions in running_calls(store.home, task):
            new, told[call.call] = actions[told[call.call] :], len(actions)
            if _is_about(call.node, name):
                yield from ({"at": time.time(), "text": f"{call.node}: {line}"} for line in new)
        if task.status not in ACTIVE and not open_run(task):
            return
        time.sleep(FOLLOW_SECONDS)


def _missed_actions(
    store: Store, task: Task, end: ev.CallEnded, told: Counter[str], name: str | None
) -> Iterator[Json]:
    """The tool uses of a call that ended between two polls, read from its transcript."""
    node = next(call.node for call in task.all(ev.CallStarted) if call.call == end.call)
    uses = _TOOL_USE.findall(store.text(end.transcript)) if _is_about(node, name) else []
    for tool, given in uses[told[end.call] :]:
        yield {"at": end.at, "text": f"{node}: {headline(f'{tool} {_first_value(given)}', 200)}"}


def _first_value(given: str) -> str:
    """A tool's first argument. If the transcript has cut it short, the raw text is returned."""
    try:
        return str(json.JSONDecoder().raw_decode(given)[0])
    except ValueError:
        return given


def _is_about(node: str | None, name: str | None) -> bool:
    """Whether a person's filter matches the node.

    The graph is not asked, since the node may not be planned yet.
    """
    return not name or (node is not None and name in (node, node.partition(".")[2]))


def _node_id(task: Task, name: str) -> NodeId:
    """Resolves a node's name.

    A node that a newer plan has dropped is found too, since it still has calls.
    """
    return NodeId(name) if name in task.attempts else find_node(task, name).id


def _line_for(task: Task, event: ev.Event) -> str | None:
    return story_news(event) or node_news(task, event) or _status(event)


def _status(event: ev.Event) -> str | None:
    if not (name := event.stored_name()).startswith("task_"):
        return None
    detail = getattr(event, "reason", None) or getattr(event, "result", "")
    return f"{name.replace('_', ' ').capitalize()}. {detail}".rstrip()


def _time(event: ev.Event) -> str:
    return f"{datetime.fromtimestamp(event.at):%Y-%m-%d %H:%M:%S}"
