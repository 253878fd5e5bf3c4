"""`up`: the UI's server, under the supervisor, so that nothing outlives it."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from graphlemon_dagster.agent.claude.billing import billing_notice
from graphlemon_dagster.assets.links import BOARD
from graphlemon_dagster.cli.output import say
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.jobs.engine.instance import open_instance
from graphlemon_dagster.jobs.engine.internals import require_queue
from graphlemon_dagster.jobs.sweep_job import require_valid_schedule
from graphlemon_dagster.operations.steer import interrupt
from graphlemon_dagster.sandbox.lifeline import Lifeline
from graphlemon_dagster.store.journal import CorruptTask
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.web.access import HOST, is_listening, ui_token

SERVER = "graphlemon_dagster.web.server"
STOPPING_SECONDS = 15


def serve(store: Store, port: int) -> None:
    home, locks = store.home, Locks(store.home)
    require_valid_schedule(home)
    with ExitStack() as stack:
        if not stack.enter_context(locks.if_free("server")):
            raise BadInput(f"`graphlemon up` is already running for {home.path}.")
        if is_listening(port):
            raise BadInput(f"Port {port} is in use. Choose another with --port.")
        with open_instance(store) as instance:
            require_queue(instance)
        link = f"http://{HOST}:{port}{BOARD}?token={ui_token(home)}"
        stack.callback(home.mark_sensors_gone)
        lifeline = stack.enter_context(Lifeline(home.locks))
        output = stack.enter_context((log := home.path / "dagster.log").open("w"))
        command = lifeline.supervised(sys.executable, "-P", "-m", SERVER, str(port))
        server = subprocess.Popen(
            command, cwd=home.path, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            _attend(server, port, link, log)
        except KeyboardInterrupt:
            # While this lock is held, the sensors start no queued task in place of those being
            # paused.
            stack.enter_context(locks.held("stopping"))
            _pause_its_tasks(store)
        finally:
            lifeline.cut()
            server.wait()


def _attend(server: subprocess.Popen[bytes], port: int, link: str, log: Path) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    say("Starting Dagster…")
    while server.poll() is None and not is_listening(port):
        time.sleep(0.1)
    if server.poll() is None:
        print(f"graphlemon is at {link}", flush=True)
        say(f"{billing_notice()} Dagster's log is {log}")
        say("That link signs you in, so keep it to yourself. Ctrl-C stops the server.")
    server.wait()
    raise BadInput(f"Dagster stopped:\n{log.read_text(errors='replace')[-2000:]}")


def _pause_its_tasks(store: Store) -> None:
    """Pauses the sensors' tasks, so that their calls save their work and report their cost."""
    locks, stopping = Locks(store.home), []
    for task_id, status in store.due().items():
        with suppress(CorruptTask):
            journal = store.journal(task_id)
            at_work = status == "running" or open_run(journal.read())
            if at_work and not _in_foreground(locks, task_id):
                interrupt(journal, "`graphlemon up` was stopped")
                say(f"Paused {task_id}. `graphlemon resume {task_id}` goes on with it.")
                stopping.append(journal)
    deadline = time.monotonic() + STOPPING_SECONDS
    while time.monotonic() < deadline and any(open_run(journal.read()) for journal in stopping):
        time.sleep(0.1)


def _in_foreground(locks: Locks, task_id: str) -> bool:
    with locks.if_free("driver", task_id, wait=1) as free:
        return not free
