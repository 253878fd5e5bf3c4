"""Each interface on a usual input and on ten times that. No cost should grow faster."""

import time

import psutil

from benchmarks.tools import (
    command,
    each_node_writes_a_file,
    print_header,
    print_row,
    seconds,
    stock_the_store,
)
from graphlemon_dagster.agent.scripted.script import Script
from graphlemon_dagster.demo import story
from graphlemon_dagster.jobs.tags import job_name
from tests.support import team
from tests.support.browser import Ui
from tests.support.github import github_for
from tests.support.team import node, work
from tests.support.world import scratch_world


def timed(world, *args, codes=(0, 1, 3)):
    """Seconds, and the most memory that the command's own process was seen to hold."""
    began, process, most = time.perf_counter(), world.start(*args), 0
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        most = max(most, watched.memory_info().rss)
        time.sleep(0.02)
    assert world.finish(process).code in codes, world.finish(process)
    return f"{time.perf_counter() - began:.2f} s, {most / 1e6:.0f} MB"


def side_by_side(world, size):
    nodes = [node(f"n{number}") for number in range(size)]
    yield "`run`, nodes side by side", timed(world, *world.small(*nodes, check="test -e n0.txt"))
    task = world.task().id
    yield "`fork` of one of them", timed(world, "fork", task, "n1")
    yield "`show` of that graph", timed(world, "show", task)


def looping(world, loops):
    world.settings(loop_limits={"default": loops})
    world.script.on(
        "judge",
        "*",
        *(team.reject(f"Complaint {n}. " + "It needs work. " * 30) for n in range(loops + 1)),
        team.OK,
    )
    check = node("check", "impl", **team.JUDGED, on_fail={"action": "loop_back"})
    return world.small(
        node("impl"),
        check,
        edges=[team.edge("check", "impl", "on_failure")],
        check="test -e impl.txt",
    )


def loop_backs(world, size):
    yield "`run`, loop-backs", timed(world, *looping(world, size))
    task = world.task().id
    yield "`resume` after them", timed(world, "resume", task, "--extra-loops", 1)
    for name in ("report", "logs"):
        yield f"`{name}` of them", timed(world, name, task)


def many_files(world, size):
    for number in range(size):
        (folder := world.repo / f"folder{number // 50}").mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text(f"File {number}\n" * 100)
    world.git("add", "-A")
    world.git("commit", "-qm", "Many files")
    yield "`run` of one node, files in the repository", timed(world, *world.small())
    task = world.task().id
    yield "`check` among them", timed(world, "check", task, codes=(0,))
    world.commit({"news": ""})
    yield "`update` among them", timed(world, "update", task, codes=(0,))


def large_diff(world, kilobytes):
    world.script.on(
        "work", "coder.double", work(team.DOUBLE, f"seq -f '%098g' {kilobytes * 10} > large.txt")
    )
    yield "`run` of one node, kB of diff", timed(world, *world.small())
    task = world.task().id
    for name in ("export", "diff", "check"):
        yield f"`{name}` of it", timed(world, name, task, codes=(0,))
    world.add_origin()
    with github_for(world):
        yield "`pr` of it", timed(world, "pr", task, codes=(0,))


def moved_base(world, commits):
    """The base gains that many commits on the remote, and so does the task's branch."""
    world.add_origin()
    task = world.run_small().json()
    world.git("push", "-q", "origin", task["branch"])
    world.colleague("trunk", many_commits("base", commits))
    yield "`update`, new commits on the base", timed(world, "update", task["task"], codes=(0,))
    world.git("push", "-q", "origin", task["branch"])
    world.colleague(task["branch"], many_commits("review", commits))
    with github_for(world):
        yield "`pr`, people's commits on the branch", timed(world, "pr", task["task"], codes=(0,))


def many_commits(folder, count):
    """A shell command that commits so many new files, one at a time."""
    one = f"echo $n > {folder}/$n.txt && git add {folder} && git commit -qm $n"
    return f"mkdir {folder} && for n in $(seq {count}); do {one}; done"


def sweep(world, size):
    world.run().json()
    world.git("merge", *world.branches())
    stock_the_store(world, size)
    yield "`sweep`, tasks that share their checks", timed(world, "sweep")


def stored_tasks(world, size):
    world.run().json()
    stock_the_store(world, size)
    for args in (
        ["list"],
        ["stats"],
        ["doctor"],
        ["gc"],
        ["skills", "list"],
        ["run", "A goal", "--detach"],
    ):
        yield f"`{' '.join(args).replace(' A goal', '')}`, stored tasks", timed(world, *args)
    command("cancel", world.task().id)
    began, ui = time.perf_counter(), Ui(world)
    yield "`up`, until its jobs are listed", f"{time.perf_counter() - began:.1f} s"
    task = world.ask("list", "--status", "done").json()[0]["task"]
    yield "The board", f"{seconds(lambda: ui.fetch('/tasks'), 5):.3f} s"
    yield "A task's page", f"{seconds(lambda: ui.fetch(f'/tasks/{task}'), 5):.3f} s"
    with ui.page() as page:

        def lineage():
            page.goto(f"/assets/{task}/code_diff?view=lineage&lineageScope=upstream")
            page.get_by_text("sdd", exact=True).first.wait_for()

        yield "The lineage page", f"{seconds(lineage):.1f} s"
    config = {"ops": {"launch": {"config": {"goal": "A goal", "repo": str(world.repo)}}}}
    yield (
        "The UI's launch, until its run ends",
        f"{seconds(lambda: ui.outcome(ui.launch('launch_task', config))):.1f} s",
    )
    assert job_name(task) in ui.jobs()
    ui.process.terminate()
    world.finish(ui.process)


CASES = {
    side_by_side: 50,
    loop_backs: 5,
    many_files: 2000,
    large_diff: 500,
    moved_base: 100,
    sweep: 20,
    stored_tasks: 100,
}


def measure(only=()):
    print_header("Measure, with the sandbox off", "Sizes", "Usual", "Ten times that")
    for case, size in CASES.items():
        if only and case.__name__ not in only:
            continue
        results = []
        for scaled in (size, size * 10):
            with scratch_world() as world:
                world.settings(daily_budget_usd=10_000, budget_usd=1000)
                each_node_writes_a_file(world)
                results.append(dict(case(world, scaled)))
        for title, usual in results[0].items():
            print_row(title, f"{size:,} and {size * 10:,}", usual, results[1][title])


def prompt_sizes():
    """The largest prompt of each kind, as the API receives it, with Claude Code's own part."""
    print_header("Task", "Call", "Calls", "System prompt, kB", "Message, kB")
    with scratch_world(script := Script(), sandboxed=True) as world:
        world.commit(story.REPOSITORY)
        story.story(script)
        command("run", story.GOAL, "--test-command", story.TEST_COMMAND)
        _print_sizes("The demo", world)
    with scratch_world(sandboxed=True) as world:
        each_node_writes_a_file(world)
        command(*looping(world, 10), codes=(3,))
        _print_sizes("Ten loop-backs", world)


def _print_sizes(title, world):
    for kind in dict.fromkeys(call.kind for call in world.calls()):
        calls = world.calls(kind)
        sizes = (
            max(len(getattr(call, part).encode()) for call in calls)
            for part in ("system", "prompt")
        )
        print_row(title, f"`{kind}`", len(calls), *(f"{size / 1000:.1f}" for size in sizes))
