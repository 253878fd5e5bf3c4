"""Commands that run Dagster's own machinery: up, worker and sweep."""

from typing import Annotated

from typer import Exit, Option, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import DONE, FAILED, emit, table
from graphlemon_dagster.core.errors import BadInput

app = Typer()


@app.command()
def up(port: Annotated[int, Option(min=1, max=65535, help="The UI's port.")] = 3000) -> None:
    """Start the task board, and Dagster's UI and daemon, on 127.0.0.1."""
    from graphlemon_dagster.cli.ui_server import serve
    from graphlemon_dagster.store.store import open_store

    serve(open_store(), port)


@app.command()
def worker(
    steps: Annotated[
        int | None, Option(min=1, help="Steps at once. By default, max_parallel.")
    ] = None,
) -> None:
    """Start a Celery worker, for executor = "celery"."""
    from graphlemon_dagster.jobs.engine.instance import open_instance
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    if (settings := store.settings).executor != "celery":
        raise BadInput(f'A worker needs executor = "celery" in {store.home.settings_file}.')
    from graphlemon_dagster.jobs.engine.workers import run_worker

    open_instance(store).dispose()
    # The worker's processes are forked, and must not share a connection.
    store.database.close()
    run_worker(settings, steps or settings.max_parallel)


@app.command()
def sweep(as_json: opt.AsJson = False) -> None:
    """Run finished tasks' checks on their branch's head. Exit 1 on a regression or an error."""
    from graphlemon_dagster.core.attention import BAD_SWEEPS
    from graphlemon_dagster.jobs.sweep_job import sweep_now
    from graphlemon_dagster.operations.sweep import sweep_summary
    from graphlemon_dagster.store.store import open_store

    rows = [{"task": task, **swept.model_dump()} for task, swept in sweep_now(open_store()).items()]
    rows.sort(key=lambda row: (row["result"] not in BAD_SWEEPS, row["first_bad_commit"] or ""))
    cells = [
        (r["task"], r["result"], (r["first_bad_commit"] or "")[:12], r["detail"][:200])
        for r in rows
    ]
    header = ("TASK", "RESULT", "FIRST BAD COMMIT", "DETAIL")
    summary = f"The sweep is over: {sweep_summary(row['result'] for row in rows)}."
    emit(as_json, rows, f"{table(header, cells)}\n\n{summary}" if rows else summary)
    raise Exit(FAILED if any(row["result"] in BAD_SWEEPS for row in rows) else DONE)
