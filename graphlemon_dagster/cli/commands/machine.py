"""Commands that set up and look after this machine: init, doctor, gc, delete and copy-store."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from graphlemon_dagster.cli import options as opt
from graphlemon_dagster.cli.output import BAD_INPUT, DONE, emit, say
from graphlemon_dagster.core.errors import BadInput

if TYPE_CHECKING:
    from graphlemon_dagster.store.home import Home

app = Typer()

_WHAT_IT_LACKS = (
    "A task runs only the commands in that file. If your CI runs more, such as a type checker or "
    "a build of the docs, add those under [checks]. Commit the file to share it."
)


@app.command()
def init(
    repo: opt.Repo = Path(),
    test_command: Annotated[
        str | None, Option(metavar="CMD", help="Try this test command.")
    ] = None,
    setup_command: Annotated[
        str | None, Option(metavar="CMD", help="Try this set-up command.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Find a repository's commands, and try them for free. Writes graphlemon.toml."""
    from graphlemon_dagster.operations.init.trying import init_repository
    from graphlemon_dagster.store.home import Home

    (home := Home.current()).create()
    flags = {"setup_command": setup_command, "test_command": test_command}
    done = init_repository(
        home, repo, {name: value for name, value in flags.items() if value is not None}, say
    )
    wrote = done.settings or done.red_checks
    lines = [f"Wrote {done.file}." if wrote else f"{done.file} is left as it is."]
    lines += [
        f"`{text}` does not pass today, so it is only a comment there."
        for text in done.red_checks.values()
    ]
    if done.problem:
        lines += [done.problem, "Edit the file, and run `graphlemon init` again to try it."]
    else:
        lines += [_WHAT_IT_LACKS, 'The commands work. Next: graphlemon run "YOUR GOAL"']
    emit(as_json, asdict(done) | {"file": str(done.file)}, "\n".join(lines))
    raise Exit(BAD_INPUT if done.problem else DONE)


@app.command()
def doctor(repo: opt.Repo = Path(), as_json: opt.AsJson = False) -> None:
    """Check git, claude, login, sandbox, store and settings."""
    from graphlemon_dagster.operations.doctor import examine
    from graphlemon_dagster.store.home import Home

    found = examine(Home.current(), repo, _check_schedule)
    lines = [f"{'✓' if item.ok else '✗'} {item.check:<9} {item.detail}" for item in found]
    emit(as_json, [*map(asdict, found)], "\n".join(lines))
    raise Exit(DONE if all(item.ok for item in found) else BAD_INPUT)


@app.command()
def gc(as_json: opt.AsJson = False) -> None:
    """Free disk space, without losing work."""
    from graphlemon_dagster.operations.gc import collect_garbage
    from graphlemon_dagster.store.store import open_store

    result = collect_garbage(store := open_store())
    if store.home.dagster.exists():
        from graphlemon_dagster.jobs.pruning import prune_runs

        result.pruned_runs = prune_runs(store)
    lines = [f"Removed {path}" for path in result.removed]
    lines += [f"Removed {result.pruned_runs} old Dagster runs."] if result.pruned_runs else []
    lines += [f"Kept {path}. {reason}" for path, reason in result.kept.items()]
    emit(as_json, asdict(result), "\n".join([*lines, f"Freed {result.freed_bytes / 1e6:.1f} MB."]))


@app.command()
def delete(
    task: opt.TaskName,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Remove a finished task, its runs and transcripts. Its branch stays."""
    from graphlemon_dagster.operations import deletion
    from graphlemon_dagster.store.store import open_store

    store = open_store()
    journal = store.find(task)
    deletion.require_deletable(store, found := journal.read())
    if not yes:
        say(f"Delete {found.id} for good, with any work of it that is on no branch? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BadInput("Nothing was deleted. Pass --yes to delete without being asked.")
    from graphlemon_dagster.jobs.pruning import delete_runs_of

    deletion.delete(store, journal, lambda doomed: delete_runs_of(store, doomed))
    emit(as_json, {"deleted": found.id}, f"Deleted {found.id}.")


@app.command()
def copy_store(as_json: opt.AsJson = False) -> None:
    """Copy the SQLite journal to Postgres, and check the copy."""
    from graphlemon_dagster.store.copying import copy_from_sqlite
    from graphlemon_dagster.store.store import open_store

    rows = copy_from_sqlite(open_store())
    counts = ", ".join(
        f"{count} {name.removeprefix('graphlemon_')}" for name, count in rows.items()
    )
    emit(as_json, rows, f"Copied and checked: {counts}. The SQLite file is as it was.")


def _check_schedule(home: "Home") -> None:
    from graphlemon_dagster.jobs.sweep_job import require_valid_schedule

    require_valid_schedule(home)
