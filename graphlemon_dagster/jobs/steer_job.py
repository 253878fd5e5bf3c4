"""The `steer_task` job: what a person can do to a task, for the Launchpad."""

from collections.abc import Iterator
from typing import Literal

import dagster as dg
from pydantic import Field

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.jobs.forms import blank_form, link_to, plain_failures
from graphlemon_dagster.jobs.tags import task_of
from graphlemon_dagster.jobs.wiring import RESOURCES
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work import steering
from graphlemon_dagster.work.forking import prepare_fork


class SteerConfig(dg.Config):
    task: str = Field(description="The task's id, or the name of its job.")
    action: Literal["resume", "approve", "send_back", "fork", "pause", "cancel", "retire"] = Field(
        description="resume, approve, send_back, fork, pause, cancel or retire."
    )
    node: str | None = Field(
        default=None,
        description="fork: the node to redo. send_back: the same, or none to ask the jury.",
    )
    feedback: str | None = Field(default=None, description="send_back: what is wrong.")
    note: str | None = Field(
        default=None, description="resume, fork: a note for the calls that follow."
    )
    budget_usd: float | None = Field(default=None, description="resume: the new total.")
    extra_loops: int = Field(default=0, description="resume: raises every loop limit by this much.")
    test_command: str | None = Field(default=None, description="resume: another test command.")
    setup_command: str | None = Field(default=None, description="resume: another set-up command.")
    check: str | None = Field(default=None, description="resume: another check of your own.")
    behaviour_preserving: bool = Field(
        default=False, description="resume: checks may pass on the base too."
    )
    fix_failing: bool = Field(
        default=False, description="resume: the failing tests must turn green."
    )


@dg.op(out=dg.Out(dg.Nothing))
def steer(
    context: dg.OpExecutionContext, config: SteerConfig, store: dg.ResourceParam[Store]
) -> Iterator[dg.Output[None]]:
    """Records what you decide. The sensors take it from there."""
    with plain_failures():
        task = _steered(store, config)
    yield link_to(context, task)


def _steered(store: Store, config: SteerConfig) -> Task:
    home, journal = store.home, store.find(task_of(config.task) or config.task)
    match config.action:
        case "resume":
            return steering.resume(home, journal, _resumption(config))
        case "send_back":
            return steering.send_back(home, journal, config.feedback or "", config.node)
        case "fork":
            if not config.node:
                raise BadInput("A fork needs the node to redo.")
            launched, rest = prepare_fork(store, journal.read(), config.node, config.note)
            return store.journal(launched.task).append(launched, *rest)
        case "approve" | "pause" | "cancel" | "retire":
            return steering.PLAIN_ACTIONS[config.action](home, journal)


def _resumption(config: SteerConfig) -> steering.Resumption:
    return steering.Resumption(
        flags=config.model_dump(include={"budget_usd", "test_command", "setup_command"}),
        extra_loops=config.extra_loops,
        note=config.note,
        check=config.check,
        behaviour_preserving=config.behaviour_preserving,
        fix_failing=config.fix_failing,
    )


@dg.job(
    resource_defs=RESOURCES,
    executor_def=dg.in_process_executor,
    config={"ops": {"steer": blank_form(SteerConfig, task="", action="resume")}},
)
def steer_task() -> None:
    """Resume, approve, send back, fork, pause, cancel or retire a task."""
    steer()
