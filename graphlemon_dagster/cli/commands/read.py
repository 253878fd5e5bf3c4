"""Commands that read: list, show, logs, report, stats and export."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import describe, emit
from graphlemon_dagster.core.names import Status

app = Typer()


@app.command("list")
def list_tasks(
    repo: opt.OnlyRepo = None,
    status: Annotated[
        Status | None, Option(case_sensitive=False, help="Only tasks with this status.")
    ] = None,
    role: Annotated[str | None, Option(help="Only tasks with a node of this role.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """List tasks, newest first."""
    from graphlemon_dagster.cli.views import as_it_stands, project_of, task_table
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    tasks = [as_it_stands(store, brief) for brief in store.briefs(project_of(repo))]
    tasks = [task for task in tasks if status in (None, task["status"])]
    tasks = [task for task in tasks if not role or role.lower() in task["roles"]]
    emit(as_json, tasks, task_table(tasks) if tasks else "No tasks.")


@app.command()
def show(task: opt.TaskName, as_json: opt.AsJson = False) -> None:
    """Show a task's status, nodes and loops."""
    from graphlemon_dagster.cli.views import as_it_stands, loop_lines, node_table
    from graphlemon_dagster.core import summary
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    facts = as_it_stands(store, summary.full(store.find(task).read()))
    parts = (facts["goal"], node_table(facts), loop_lines(facts), describe(facts))
    emit(as_json, facts, "\n\n".join(filter(None, parts)))


@app.command()
def logs(
    task: opt.TaskName,
    node: Annotated[
        str | None, Argument(metavar="NODE", help="Show this node's calls, with transcripts.")
    ] = None,
    prompts: Annotated[bool, Option("--prompts", help="Add each call's prompts, as sent.")] = False,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Show events and tool uses until the task stops.")
    ] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Show what happened in a task, or in one node's calls."""
    from graphlemon_dagster.cli.logs import call_log, event_log, print_as_it_happens
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    if follow:
        return print_as_it_happens(store, store.find(task), node, as_json)
    found = store.find(task).read()
    return emit(
        as_json, *(call_log(store, found, node, prompts) if node or prompts else event_log(found))
    )


@app.command()
def report(task: opt.TaskName, as_json: opt.AsJson = False) -> None:
    """Print a task's report, as Markdown."""
    from graphlemon_dagster.store.store import open_store
    from graphlemon_dagster.work.branch.report import report as report_of

    store = open_store()
    found = store.find(task).read()
    markdown = report_of(store, found)
    emit(as_json, {"task": found.id, "markdown": markdown}, markdown)


@app.command()
def stats(
    repo: opt.OnlyRepo = None,
    since: Annotated[
        str | None, Option(metavar="AGE", help="Only tasks this new, as in 12h, 7d or 4w.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Count send-backs, Skill repairs and costs."""
    from graphlemon_dagster.cli.views import moment_of, project_of, stats_text
    from graphlemon_dagster.core.stats import stats as figures_of
    from graphlemon_dagster.store.store import open_store

    figures = figures_of(open_store().tasks(project_of(repo), since=moment_of(since)))
    emit(as_json, figures, stats_text(figures))


@app.command()
def export(
    task: opt.TaskName,
    to: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where to write. By default, in graphlemon's home."),
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write out a task's artifacts. Unfinished work goes on a branch."""
    from graphlemon_dagster.operations.export import export as write_out
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    made = write_out(store, store.find(task), to)
    lines = [str(made.folder / name) for name in made.files]
    lines += [f"The work so far, which has passed no gate, is on {name}." for name in made.branches]
    lines += [f"Some work is on no branch. {reason}" for reason in made.withheld]
    emit(as_json, asdict(made) | {"folder": str(made.folder)}, "\n".join(lines))
