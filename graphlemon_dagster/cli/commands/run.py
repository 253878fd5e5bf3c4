"""Commands that drive a task: demo, run, resume, send-back, update, pr and fork."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import say
from graphlemon_dagster.operations.options import Launch, Pushing, Resumption, SendingBack, Updating

app = Typer()


@app.command()
def demo(as_json: opt.AsJson = False) -> None:
    """Run a whole task against a scripted model. It needs no key."""
    from graphlemon_dagster.cli.foreground import start
    from graphlemon_dagster.demo.launch import prepared_demo

    with prepared_demo(say) as (store, launched):
        start(store, [launched], as_json, detach=False, is_demo=True)


@app.command()
@opt.spread(Launch, argument="goal")
def run(request: Launch, detach: opt.Detach = False, as_json: opt.AsJson = False) -> None:
    """Turn a goal into a checked branch."""
    from graphlemon_dagster.cli.foreground import start
    from graphlemon_dagster.operations.launch import prepare
    from graphlemon_dagster.store.store import open_store

    if request.goal_file == Path("-"):
        request = replace(request, goal_file=Path("/dev/stdin"))
    store = open_store()
    start(store, [prepare(store, request, say)], as_json, detach=detach)


@app.command()
@opt.spread(Resumption)
def resume(
    request: Resumption, task: opt.TaskName, detach: opt.Detach = False, as_json: opt.AsJson = False
) -> None:
    """Go on with a paused, blocked or crashed task."""
    from graphlemon_dagster.cli.foreground import go_on
    from graphlemon_dagster.operations import steer

    go_on(
        task, lambda store, journal: steer.resume(store, journal, request), as_json, detach=detach
    )


@app.command()
@opt.spread(SendingBack)
def send_back(
    request: SendingBack,
    task: opt.TaskName,
    detach: opt.Detach = False,
    as_json: opt.AsJson = False,
) -> None:
    """Report a bug in a task, and have what it touches redone."""
    from graphlemon_dagster.cli.foreground import go_on
    from graphlemon_dagster.operations.send_back import send_back as report_bug

    go_on(
        task,
        lambda store, journal: report_bug(store, journal, request),
        as_json,
        detach=detach,
        may_join=True,
    )


@app.command()
@opt.spread(Updating)
def update(
    request: Updating, task: opt.TaskName, detach: opt.Detach = False, as_json: opt.AsJson = False
) -> None:
    """Merge a base that has moved, and run the gate again."""
    from graphlemon_dagster.cli.foreground import go_on
    from graphlemon_dagster.operations import after_delivery

    go_on(
        task,
        lambda store, journal: after_delivery.update(store, journal, request.onto),
        as_json,
        detach=detach,
    )


@app.command()
@opt.spread(Pushing)
def pr(
    request: Pushing, task: opt.TaskName, detach: opt.Detach = False, as_json: opt.AsJson = False
) -> None:
    """Push a task's branch, and open or update its pull request."""
    from graphlemon_dagster.cli.foreground import finish_pushed, go_on
    from graphlemon_dagster.operations import after_delivery
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    if detach or after_delivery.must_pass_again(store, store.find(task).read()):
        go_on(task, partial(after_delivery.push_later, draft=request.draft), as_json, detach=detach)
    finish_pushed(store, after_delivery.push_now(store, store.find(task), request.draft), as_json)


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
    from graphlemon_dagster.operations.fork import prepare_fork
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    launched, rest = prepare_fork(store, store.find(task).read(), node, note)
    say(f"Task {launched.task}, a fork of {launched.parent}.")
    start(store, [launched, *rest], as_json, detach=detach)
