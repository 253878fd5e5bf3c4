"""Long runs that no CI has time for: random kills, and many tasks at once."""

import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress

import psutil

from benchmarks import branch_cases
from benchmarks.branch_kills import kill_often
from benchmarks.tools import print_header, print_row
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from graphlemon_dagster.store.store import open_store
from tests.support import team
from tests.support.browser import Ui
from tests.support.servers import running_postgres
from tests.support.team import DOUBLE, WRONG_DOUBLE, node, work
from tests.support.world import scratch_world, wait_for

LESSON = "Try it first."


def kills(only=(), seed=1):
    """Exits 1 if a task ends wrong. `only` holds `loops`, or names from `branch_cases.py`."""
    if not only or "loops" in only:
        _kill_loops(100, seed)
    cases = [case for case in branch_cases.CASES if not only or case.__name__ in only]
    if cases and (faults := _kill_branch_commands(cases, 20, seed)):
        sys.exit("\n".join(faults))


def _kill_branch_commands(cases, wanted, seed):
    print_header("Case", "Kills", "Tasks", "Tasks that ended wrong")
    found = []
    with ProcessPoolExecutor(2) as pool:
        names = {pool.submit(kill_often, case, wanted, seed): case.__name__ for case in cases}
        for finished in as_completed(names):
            killed, tasks, faults = finished.result()
            print_row(f"`{names[finished]}`", killed, tasks, len(faults))
            found += faults
    return found


def _kill_loops(wanted, seed):
    """Tasks that loop and repair a Skill, each killed and resumed until it is done."""
    shares = [(wanted // 2, seed), (wanted - wanted // 2, seed + 1)]
    with ProcessPoolExecutor(2) as halves:
        killed, tasks = map(
            sum, zip(*halves.map(_kill_some, *zip(*shares, strict=True)), strict=True)
        )
    print(
        f"{killed} kills over {tasks} tasks: all delivered, no process was left, "
        "no answer bought twice."
    )


def _kill_some(wanted, seed):
    chance, killed, tasks = random.Random(seed), 0, 0
    while killed < wanted:
        with scratch_world(sandboxed=True) as world:
            killed += _killed_until_done(world, chance)
            tasks += 1
    return killed, tasks


def _killed_until_done(world, chance):
    world.script.on(
        "work", "coder.double", lambda call: work(DOUBLE if LESSON in call.prompt else WRONG_DOUBLE)
    )
    world.script.on("fix-skill", "*", team.lesson(LESSON))
    team.jury(world.script, team.blame("coder.double", "skill_defect"))
    world.settings(daily_budget_usd=1_000_000)
    task, killed = world.run("--detach").json()["task"], 0
    while world.task().status != "done":
        process = _at_work(world, task)
        time.sleep(chance.uniform(0, 2 + killed / 2))  # later and later, so that it ends
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            killed += 1
        assert process.wait() in (0, -signal.SIGKILL), world.finish(process)
        wait_for(lambda: not world.processes(), "every process to end", 20)
    shown = world.ask("resume", task).json()
    answers = Counter(end.purpose for end in world.task().all(ev.CallEnded) if end.answer)
    assert len(answers) == 14 and set(answers.values()) == {1}, answers
    assert spending.unreported(world.task()) == 0, "A dead call still holds its share."
    assert len(shown["loops"]) == 1 and world.branches() == [shown["branch"]]
    assert (
        world.changed(shown) == {"double.sh", "square.sh"}
        and LESSON in world.cli("skills", "diff").out
    )
    return killed


def _at_work(world, task):
    """Returns once a run has begun, since a kill during the imports would prove little."""
    runs, process = world.task().all(ev.RunStarted), world.start("resume", task)
    wait_for(lambda: world.task().all(ev.RunStarted) != runs or process.poll() is not None, "a run")
    return process


def crowd(tasks=20):
    with running_postgres() as postgres:
        for name, settings in (
            ("SQLite", {}),
            ("Postgres", {"database_url": postgres.new_database()}),
        ):
            with scratch_world(sandboxed=True) as world:
                world.settings(max_active_tasks=4, **settings)
                print(f"{name}: {_crowd(world, tasks)}", flush=True)


def _crowd(world, tasks):
    for _ in range(tasks):
        world.ask(*world.small(node("double"), node("square")), "--detach").json()
    ui, began, descriptors = Ui(world), time.monotonic(), []
    while open_store().due():
        world.ask("list").json()
        descriptors.append(_descriptors(world))
        time.sleep(1)
    taken = time.monotonic() - began
    ui.process.terminate()
    world.finish(ui.process)
    finished = list(open_store().tasks())
    errors = [run.error for task in finished for run in task.all(ev.RunEnded) if run.error]
    assert len(world.branches()) == tasks and not errors, errors
    assert "locked" not in (world.home / "dagster.log").read_text()
    third = len(descriptors) // 3
    first, last = max(descriptors[:third]), max(descriptors[-third:])
    return (
        f"{tasks} tasks delivered in {taken:.0f} s with no error. The most descriptors in one "
        f"process: {first} in the first third, {last} in the last."
    )


def _descriptors(world):
    counts = []
    for process in world.processes():
        with suppress(psutil.Error):
            counts.append(process.num_fds())
    return max(counts)
