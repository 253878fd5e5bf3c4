"""Commands that look into a task's work for free: diff and check."""

import sys
from typing import Annotated

from typer import Exit, Option, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import DONE, FAILED, emit, say

app = Typer()


@app.command()
def diff(task: opt.TaskName, as_json: opt.AsJson = False) -> None:
    """Print a task's change so far, as a patch."""
    from graphlemon_dagster.operations.inspection import change_so_far
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    found = store.find(task).read()
    if not (patch := change_so_far(store, found)):
        say("No file has been changed yet.")
    if as_json or (patch and sys.stdout.isatty()):
        emit(as_json, {"task": found.id, "diff": patch}, patch)
    else:
        # The patch is written unchanged, so that `git apply` accepts it.
        sys.stdout.write(patch)


@app.command()
def check(
    task: opt.TaskName,
    ref: Annotated[
        str | None, Option("--ref", metavar="REF", help="Check this, in place of the task's work.")
    ] = None,
    shell: Annotated[bool, Option("--shell", help="Open a shell in the sandbox instead.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Run a task's checks in the sandbox. It is free, and changes nothing."""
    from graphlemon_dagster.operations import inspection
    from graphlemon_dagster.store.store import open_store
    from graphlemon_dagster.work.outputs import describe_gate

    store = open_store()
    found = store.find(task).read()
    if shell:
        raise Exit(inspection.shell(store, found, ref, say))
    report = inspection.check(store, found, ref, say)
    passed = not (report.failures or report.hides_change)
    facts = {"task": found.id, "passed": passed, **report.model_dump(mode="json")}
    emit(as_json, facts, describe_gate(found, report))
    raise Exit(DONE if passed else FAILED)
