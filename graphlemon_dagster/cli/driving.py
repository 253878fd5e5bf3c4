"""Commands that drive a task: demo, run, resume, send-back and fork."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import say

app = Typer()


@app.command()
def demo(as_json: opt.AsJson = False) -> None:
    """Run a whole task against a scripted model. It needs no key."""
    from graphlemon_dagster.cli.foreground import start
    from graphlemon_dagster.rehearsal.demo import staged_demo

    with staged_demo(say) as (store, launched):
        start(store, [launched], as_json, detach=False, is_demo=True)


@app.command()
def run(
    goal: Annotated[
        str | None, Argument(metavar="GOAL", help="What you want, in your own words.")
    ] = None,
    goal_file: Annotated[
        Path | None, Option(metavar="FILE", help="Read the goal from a file.")
    ] = None,
    repo: opt.Repo = Path(),
    base: Annotated[
        str, Option(metavar="REF", help="Where to start; origin/main is fetched.")
    ] = "HEAD",
    test_command: opt.TestCommand = None,
    setup_command: opt.SetupCommand = None,
    budget: opt.Budget = None,
    quick: Annotated[bool, Option("--quick", help="No documents, and no review.")] = False,
    check: opt.Check = None,
    behaviour_preserving: opt.BehaviourPreserving = False,
    fix_failing: opt.FixFailing = False,
    plan: Annotated[
        Path | None, Option(metavar="FILE", help="Your own plan, in JSON or YAML.")
    ] = None,
    detach: opt.Detach = False,
    as_json: opt.AsJson = False,
) -> None:
    """Turn a goal into a checked branch."""
    from graphlemon_dagster.cli.foreground import start
    from graphlemon_dagster.store.store import open_store
    from graphlemon_dagster.work.launching import Launch, goal_from, prepare

    request = Launch(
        goal=goal_from(goal, goal_file),
        repo=repo,
        base=base,
        flags={"test_command": test_command, "setup_command": setup_command, "budget_usd": budget},
        quick=quick,
        check=check,
        behaviour_preserving=behaviour_preserving,
        fix_failing=fix_failing,
        plan=plan,
    )
    store = open_store()
    start(store, [prepare(store, request, say)], as_json, detach=detach)


@app.command()
def resume(
    task: opt.TaskName,
    budget: opt.Budget = None,
    extra_loops: Annotated[int, Option(metavar="N", help="Raise every loop limit by N.")] = 0,
    note: opt.Note = None,
    test_command: opt.TestCommand = None,
    setup_command: opt.SetupCommand = None,
    check: opt.Check = None,
    behaviour_preserving: opt.BehaviourPreserving = False,
    fix_failing: opt.FixFailing = False,
    detach: opt.Detach = False,
    as_json: opt.AsJson = False,
) -> None:
    """Go on with a paused, blocked or crashed task."""
    from graphlemon_dagster.cli.foreground import go_on
    from graphlemon_dagster.work import steering

    request = steering.Resumption(
        flags={"test_command": test_command, "setup_command": setup_command, "budget_usd": budget},
        extra_loops=extra_loops,
        note=note,
        check=check,
        behaviour_preserving=behaviour_preserving,
        fix_failing=fix_failing,
    )
    go_on(
        task, lambda home, journal: steering.resume(home, journal, request), as_json, detach=detach
    )


@app.command()
def send_back(
    task: opt.TaskName,
    feedback: Annotated[str, Option(metavar="TEXT", help="What is wrong.")],
    node: Annotated[
        str | None,
        Option("--node", metavar="NODE", help="The node at fault. Without it, a jury finds one."),
    ] = None,
    detach: opt.Detach = False,
    as_json: opt.AsJson = False,
) -> None:
    """Report a bug in a task, and have what it touches redone."""
    from graphlemon_dagster.cli.foreground import go_on
    from graphlemon_dagster.work import steering

    go_on(
        task,
        lambda home, journal: steering.send_back(home, journal, feedback, node),
        as_json,
        detach=detach,
        may_join=True,
    )


@app.command()
def fork(
    task: opt.TaskName,
    node: Annotated[str, Argument(metavar="NODE", help="The node to redo.")],
    note: opt.Note = None,
    detach: opt.Detach = False,
    as_json: opt.AsJson = False,
) -> None:
    """Start a new task that redoes one node and what follows it."""
    from graphlemon_dagster.cli.foreground import start
    from graphlemon_dagster.store.store import open_store
    from graphlemon_dagster.work.forking import prepare_fork

    store = open_store()
    launched, rest = prepare_fork(store, store.find(task).read(), node, note)
    say(f"Task {launched.task}, a fork of {launched.parent}.")
    start(store, [launched, *rest], as_json, detach=detach)
