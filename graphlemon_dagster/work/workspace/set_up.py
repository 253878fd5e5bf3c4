"""Runs the set-up command for a call. In the gate it is the first check, and is run as one."""

from collections.abc import Callable
from dataclasses import replace

from graphlemon_dagster.core.errors import Blocked, Stopped
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.reports import Baseline
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.vcs.edits import Edits, WorkRecord
from graphlemon_dagster.vcs.folders import file_state
from graphlemon_dagster.work.workspace.workspace import Workspace

SANDBOX_HINT = (
    "If it works in your terminal, the sandbox may hide something from it: name a file in "
    "allow_read, or a port of this machine in local_ports, under [sandbox] in the home's settings."
)


def set_up(workspace: Workspace) -> Result:
    if not (command := workspace.settings.setup_command):
        return Result(exit_code=0, output="")
    result = workspace.run_set_up(command)
    # Set-up uses the network, so it is tried a second time.
    return workspace.run_set_up(command) if result.exit_code else result


def require_set_up(result: Result) -> None:
    """Blocks the task if set-up failed on the base.

    No agent has touched that, so a person must fix it.
    """
    if not result.ok:
        raise Blocked(
            f"setup_command {result.ending} on the base commit:\n{result.tail}\n"
            f"Fix it in graphlemon.toml; `graphlemon init` tries it for free. {SANDBOX_HINT}"
        )


def open_for_work(
    workspace: Workspace, parent: str, work: tuple[NodeId, int] | str, baseline: Baseline
) -> None:
    """Starts recording edits. `work` is a node and its attempt, or the name of a merge."""
    root = workspace.worktree.path
    record = WorkRecord(
        parent=parent,
        litter=baseline.litter,
        ignored=baseline.ignored,
        rewritten=tuple(baseline.rewritten),
        copied={name: file_state(root / name) for name in workspace.copied},
    )
    record = record.model_copy(update={"merge" if isinstance(work, str) else "attempt": work})
    Edits(workspace.worktree).begin(record, was_set_up=bool(workspace.settings.setup_command))


def set_up_again(workspace: Workspace, call_has_ended: Callable[[], bool]) -> str:
    """Runs set-up at a model's request, and returns what the model is told."""

    def check_cancelled() -> None:
        if call_has_ended():
            raise Stopped

    with Edits(workspace.worktree).while_set_up_runs():
        return describe_set_up(set_up(replace(workspace, check_cancelled=check_cancelled)))


def describe_set_up(result: Result) -> str:
    return f"Set-up {result.ending}.\n{result.output}".rstrip()
