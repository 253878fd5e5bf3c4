"""The targets, as ratios to a floor that is measured in the same run."""

import os
import queue
import re
import signal
import statistics
import sys
import threading
import time
from collections import Counter

import psutil

from benchmarks import floor
from benchmarks.tools import (
    command,
    each_node_writes_a_file,
    gaps,
    print_header,
    print_row,
    seconds,
    stock_the_store,
)
from tests.support.browser import Ui
from tests.support.team import DOUBLE, GOAL, SQUARE, node, plan, work
from tests.support.world import scratch_world, wait_for

LOAD_AND_TICK = """
import time, dagster as dg
began = time.perf_counter()
from graphlemon_dagster.definitions import graphlemon
graphlemon.get_all_jobs()
loaded = time.perf_counter()
from graphlemon_dagster.jobs import listing
from graphlemon_dagster.sensors import rejections, rounds
from graphlemon_dagster.store.store import open_store
store, instance = open_store(), dg.DagsterInstance.ephemeral()
ticking = time.perf_counter()
for _ in range(200):
    rounds.reconcile(None, store, {}), rejections.due_requests(store, instance)
    listing.listing_version(store, listing.listed(store))
print(loaded - began, time.perf_counter() - ticking)
"""


def chain(length, prefix="n"):
    return [node(f"{prefix}{n}", *[f"{prefix}{n - 1}"][:n]) for n in range(length)]


def redo_calls(world):
    siblings = [f"n{number}" for number in range(8)]
    command(*world.small(*map(node, siblings), node("last", *siblings), check="test -e last.txt"))
    before = len(world.calls("work"))
    command("send-back", world.task().id, "--node", "n3", "--feedback", "Again.")
    return len(world.calls("work")) - before


def repeated_after_a_crash(world):
    world.script.on("work", "coder.n3", work("sleep 300"), work("touch n3.txt"))
    process = world.start(*world.small(*chain(5), check="test -e n4.txt"))
    wait_for(lambda: world.calls("work", "coder.n3"), "the fourth call")
    os.killpg(process.pid, signal.SIGKILL)
    command("resume", world.task().id)
    counts = Counter(call.node for call in world.calls() if call.node != "coder.n3")
    return counts.total() - len(counts)


def time_per_node(world):
    command(*world.small(*chain(30), check="test -e n0.txt"))
    return statistics.median(gaps(world.calls("work")))


def uneven_graph(world):
    each_node_writes_a_file(world, floor.UNEVEN)
    nodes = node("slow"), node("a"), node("b", "a"), node("c", "b"), node("join", "slow", "c")
    command(*world.small(*nodes, check="test -e join.txt"))
    return sum(gaps(world.calls("work")))


def late_against_early(world):
    """A machine's speed drifts within seconds, so the long chain takes turns with a new one.

    The model holds each call until its task's turn, and a node's time runs to the next call.
    """
    turns = 40
    lengths = {"late": 500, "early": turns + 1}
    arrivals, taken = {name: queue.Queue() for name in lengths}, {name: [] for name in lengths}

    def reply(call):
        name, number = re.fullmatch(r"coder\.(\D+)(\d+)", call.node).groups()
        if int(number) >= lengths[name] - 1 - turns:
            arrivals[name].put(its_turn := threading.Event())
            its_turn.wait()
        return work(f"echo {call.at} > {name}{number}.txt")

    world.script.on("work", "*", reply)
    processes, held = {}, {}
    for name, length in lengths.items():
        arguments = world.small(*chain(length, name), check=f"test -e {name}0.txt")
        processes[name] = world.start(*arguments, "--budget", 1000)
        held[name] = arrivals[name].get(timeout=1000)
    for name in [*lengths] * turns:
        began = time.perf_counter()
        held[name].set()
        held[name] = arrivals[name].get(timeout=60)
        taken[name].append(time.perf_counter() - began)
    for name in lengths:
        held[name].set()
        assert world.finish(processes[name]).code == 0
    return statistics.median(taken["late"]) / statistics.median(taken["early"])


def one_node(world):
    command(*world.small())  # the first run also makes the store and the clone
    return seconds(lambda: command(*world.small()), 5)


def through_the_sensors(world):
    def launch_to_branch():
        branches = len(world.branches())
        command(*world.small(), "--detach")
        wait_for(lambda: len(world.branches()) > branches, "the branch", pause=0.1)

    ui, taken = Ui(world), []
    for number in range(3):
        time.sleep(15 + number)  # past the last reload, and at another phase of the daemon's tick
        taken.append(seconds(launch_to_branch))
    ui.process.terminate()
    world.finish(ui.process)
    return statistics.median(taken)


def runs_of_set_up(world):
    """In a default task with one coder node, which passes at once and changes no test file."""
    (folder := world.root / "counted").mkdir()
    world.settings(sandbox={"allow_write": [str(folder)]})
    world.script.on("plan", "plan_code", plan(node("both")))
    world.script.on("work", "coder.both", work(DOUBLE, SQUARE))
    commands = ("--test-command", "sh test.sh", "--setup-command", f"echo >> {folder}/runs")
    command("run", GOAL, *commands)
    return (folder / "runs").read_text().count("\n")


def reading(world):
    command(*world.small())
    task = world.task().id
    stock_the_store(world, 1000)
    taken = [seconds(lambda: command("list"), 7), seconds(lambda: command("show", task), 7)]
    ui = Ui(world)
    taken.append(seconds(lambda: ui.fetch("/tasks"), 7))
    ui.process.terminate()
    world.finish(ui.process)
    return max(taken)


def help_text(_):
    return seconds(lambda: command("--help"), 7)


def growth_with_tasks(world):
    def measured(total):
        stock_the_store(world, total)
        runs = [
            world.finish(world.start("-c", LOAD_AND_TICK, command=sys.executable)) for _ in range(5)
        ]
        return [statistics.median(float(run.out.split()[part]) for run in runs) for part in (0, 1)]

    command(*world.small())
    return max(many / few for few, many in zip(measured(100), measured(1000), strict=True))


def memory(world):
    each_node_writes_a_file(world, dict.fromkeys("abcd", 4))
    process = world.start(*world.small(*map(node, "abcd"), check="test -e a.txt"))
    wait_for(lambda: len(world.calls()) == 4, "four calls")
    engine = psutil.Process(process.pid)
    # Each supervisor's own pages. The interpreter's are the engine's too, and count once.
    used = engine.memory_info().rss + sum(
        child.memory_full_info().uss for child in engine.children()
    )
    world.finish(process)
    return used / 1e6


ROUNDS = 3
FLOORS = {"U": floor.time_per_node, "× floor": floor.uneven_graph}
# What is measured, how, its unit, what it must reach, and the goal.
ROWS = [
    ("Work calls to redo one of 8 siblings and their dependent", redo_calls, "", 2, 2),
    ("Accepted calls repeated after a crash", repeated_after_a_crash, "", 0, 0),
    ("Time per node in a chain", time_per_node, "U", 1.6, 1.3),
    ("Uneven graph, first call to last", uneven_graph, "× floor", 1.08, 1.04),
    ("The 500th node of a chain against the 10th", late_against_early, "×", 1.25, 1.1),
    ("A one-node task with `--plan` and `--check`, whole command", one_node, "U", 15, 10),
    ("The same through the sensors, launch to branch", through_the_sensors, "U", 30, 15),
    # The "must" is what 0.1.0 needed for the same task.
    ("Runs of set-up in a default task that passes first time", runs_of_set_up, "", 5, 4),
    (
        "The slowest of `list`, `show` and the board, with 1,000 stored tasks",
        reading,
        "U",
        2.5,
        1.5,
    ),
    ("`--help`", help_text, "U", 1, 0.5),
    (
        "Loading the definitions, or a sensor's look, at 1,000 tasks against 100",
        growth_with_tasks,
        "×",
        1.5,
        1.1,
    ),
    ("The engine's memory with four calls in flight", memory, "MB", 250, 180),
]


def measure(only=(), modes=(False, True)):
    rows = [row for row in ROWS if not only or row[1].__name__ in only]
    print_header(
        "Measure", "Must", "Goal", "Floor", *(f"Sandbox {'on' if on else 'off'}" for on in modes)
    )
    for title, how, unit, *targets in rows:
        values, floor_seconds = _row(how, unit, modes)
        must, goal, *measured = (f"{value:.3g} {unit}".strip() for value in (*targets, *values))
        print_row(title, must, goal, f"{floor_seconds:.3f} s" if floor_seconds else "", *measured)


def _row(how, unit, modes):
    """The figure for each mode, and the floor's usual time if the row has a floor.

    A machine's speed drifts within a minute. So each timing is divided by the mean of the floors
    just before and after it, and a figure in U is the median of several such rounds.
    """
    if unit not in FLOORS:
        return [_in_a_new_world(how, on) for on in modes], None
    floors, ratios = [FLOORS[unit]()], {on: [] for on in modes}
    for on in modes * (ROUNDS if unit == "U" else 1):
        taken = _in_a_new_world(how, on)
        floors.append(FLOORS[unit]())
        ratios[on].append(taken / statistics.mean(floors[-2:]))
    return [*map(statistics.median, ratios.values())], statistics.median(floors)


def _in_a_new_world(how, sandboxed):
    with scratch_world(sandboxed=sandboxed) as world:
        world.settings(daily_budget_usd=10_000)
        each_node_writes_a_file(world)
        return how(world)
