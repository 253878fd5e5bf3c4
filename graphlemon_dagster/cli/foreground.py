"""Runs a task in this process, or leaves it to the sensors, and then exits with its status."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import typer

from graphlemon_dagster.agent.claude.billing import billing_notice
from graphlemon_dagster.cli.narration import story_news
from graphlemon_dagster.cli.output import DONE, STOPPED, describe, emit, exit_code, say
from graphlemon_dagster.cli.progress import with_progress
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import summary
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.branch_news import branch_news
from graphlemon_dagster.operations.steer import interrupt
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store, open_store
from graphlemon_dagster.work.branch.pull_request_text import pull_request_text
from graphlemon_dagster.work.workspace.clones import task_clone

# How long to wait for a task's driver lock. A sensor holds it for a moment, and a stopped command
# until its calls have ended.
SENSOR_SECONDS, STOPPING_SECONDS = 3, 45


def start(
    store: Store, events: Sequence[ev.Event], as_json: bool, *, detach: bool, is_demo: bool = False
) -> NoReturn:
    """Records a new task, and runs it. The first of `events` is its launch."""
    launched = events[0]
    assert isinstance(launched, ev.TaskLaunched)
    journal = store.journal(launched.task)
    if detach:
        _leave(store, journal.append(*events), as_json)
    with Locks(store.home).held("driver", launched.task):
        journal.append(*events)
        _drive(store, journal, as_json, is_demo)


def go_on(
    name: str,
    steer: Callable[[Store, Journal], Task],
    as_json: bool,
    *,
    detach: bool,
    may_join: bool = False,
) -> NoReturn:
    """Applies a person's decision to a task, and runs it.

    With `may_join`, another command may be running the task already, and this one waits for it.
    """
    store = open_store()
    journal, locks = store.find(name), Locks(store.home)
    if detach:
        _leave(store, _steered(store, journal, steer), as_json)
    wait = SENSOR_SECONDS if journal.read().status in ACTIVE else STOPPING_SECONDS
    with locks.if_free("driver", journal.task_id, wait=0 if may_join else wait) as ours:
        if not ours and not may_join:
            raise BadInput(f"Another command is driving {journal.task_id}. Pause the task first.")
        _steered(store, journal, steer)
        if ours:
            _drive(store, journal, as_json)
    say("Another command is driving the task, and will act on this. Waiting for it.")
    with locks.held("driver", journal.task_id):
        _drive(store, journal, as_json)


def finish_pushed(store: Store, task: Task, as_json: bool) -> NoReturn:
    say(story_news(task.all(ev.BranchPushed)[-1]) or "")
    text = _text_to_open_by_hand(store, task)
    if text and not as_json:
        emit(as_json, None, text)
        raise typer.Exit(DONE)
    if text:
        say(text)
    _finish(task, as_json, DONE)


def _text_to_open_by_hand(store: Store, task: Task) -> str | None:
    if task.all(ev.BranchPushed)[-1].pull_request:
        return None
    say("Its title and its text:\n")
    return "\n\n".join(pull_request_text(store, task_clone(store.home, task), task))


def _steered(store: Store, journal: Journal, steer: Callable[[Store, Journal], Task]) -> Task:
    before = journal.read().seq
    for event in (task := steer(store, journal)).since(before):
        for line in branch_news(event):
            say(line)
    return task


def _leave(store: Store, task: Task, as_json: bool) -> NoReturn:
    if task.status in ACTIVE and store.home.sensors_are_running:
        say(store.home.sensors_billing_notice)
    elif task.status in ACTIVE:
        say("No sensors are running, so the task waits. Start them with `graphlemon up`.")
        say(f"If you do so in this shell: {billing_notice()}")
    _finish(task, as_json, DONE if task.status in ACTIVE else exit_code(task.status))


def _drive(store: Store, journal: Journal, as_json: bool, is_demo: bool = False) -> NoReturn:
    _stop_on_signals(journal, is_demo)
    began = journal.read().seq
    # `claude` is asked who pays while Dagster, which is slow to import, is loading.
    with ThreadPoolExecutor() as meanwhile:
        will_pay = journal.read().status in ACTIVE and not is_demo
        notice = meanwhile.submit(billing_notice) if will_pay else None
        from graphlemon_dagster.driver import Driver
        from graphlemon_dagster.jobs.engine.instance import open_instance
    if notice:
        say(notice.result())
    try:
        with open_instance(store) as instance:
            # The driver runs on another thread, since on the main one Dagster would replace our
            # signal handlers.
            task = with_progress(
                store.home, journal, Driver(store, instance, journal, detached=False).drive
            )
    except Exception as error:
        # Dagster's own storage has failed, as from a full disk or a lost database.
        store.home.release_disk_space()
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:500]
        reason = f"The engine stopped. {cause}\nThen run `graphlemon resume {journal.task_id}`."
        task = _blocked(journal, reason)
    if task.last_seq(ev.BranchPushed) > began and (text := _text_to_open_by_hand(store, task)):
        say(text)
    _finish(task, as_json, exit_code(task.status))


def _blocked(journal: Journal, reason: str) -> Task:
    try:
        return journal.append(ev.TaskBlocked(reason=reason))
    except Exception:
        say(reason)
        raise typer.Exit(STOPPED) from None


def _stop_on_signals(journal: Journal, is_demo: bool) -> None:
    """Makes a signal pause the task, so that its steps end their calls and save their work.

    A second signal kills the process.
    """

    def halt() -> None:
        # The demo cannot be resumed, since its scripted model ends with this process.
        if is_demo:
            journal.append(ev.TaskCancelled())
        interrupt(journal, "It was interrupted")

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The journal is written from a thread, since the handler may have interrupted another write
        # to it.
        threading.Thread(target=halt).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    # Under nohup this signal is ignored, and must stay so.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, stop)


def _finish(task: Task, as_json: bool, code: int) -> NoReturn:
    facts = summary.full(task)
    emit(as_json, facts, f"\n{describe(facts)}")
    raise typer.Exit(code)
