"""The `launch_task` job: `graphlemon run`, for the Launchpad."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import Field

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.jobs.forms import blank_form, link_to, plain_failures
from graphlemon_dagster.jobs.wiring import RESOURCES
from graphlemon_dagster.resources.limits import GivenLimits, LoopLimits
from graphlemon_dagster.store.home import expanded
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.launching import Launch, goal_from, prepare


class LaunchConfig(dg.Config):
    goal: str | None = Field(default=None, description="What you want, in your own words.")
    repo: str = Field(description="The full path of the git repository, on this machine.")
    goal_file: str | None = Field(default=None, description="A file that holds the goal, instead.")
    base: str = Field(
        default="HEAD", description="The branch or commit to start from, as in origin/main."
    )
    test_command: str | None = Field(
        default=None, description="Runs the project's tests: pytest -q."
    )
    setup_command: str | None = Field(default=None, description="Installs the project: uv sync.")
    budget_usd: float | None = Field(default=None, description="The most that the task may spend.")
    quick: bool = Field(default=False, description="Skip the documents and their review.")
    check: str | None = Field(
        default=None, description="Your own check, in place of the Validator's."
    )
    behaviour_preserving: bool = Field(
        default=False, description="No check needs to fail on the base."
    )
    fix_failing: bool = Field(
        default=False, description="The tests fail today, and must turn green."
    )
    plan: str | None = Field(default=None, description="A hand-written plan, in JSON or YAML.")


@dg.op(out=dg.Out(dg.Nothing))
def launch(
    context: dg.OpExecutionContext,
    config: LaunchConfig,
    store: dg.ResourceParam[Store],
    loop_limits: dg.ResourceParam[GivenLimits],
) -> Iterator[dg.Output[None]]:
    """Checks the request and queues the task. The sensors take it from there."""
    with plain_failures():
        launched = prepare(store, _request(config, loop_limits), context.log.info)
    yield link_to(context, store.journal(launched.task).append(launched))


def _request(config: LaunchConfig, limits: GivenLimits) -> Launch:
    repo = expanded(config.repo)
    if not repo.is_absolute():
        raise BadInput(f"repo must be a full path, and {config.repo!r} is not.")

    def in_repo(name: str | None) -> Path | None:
        return repo / expanded(name) if name else None

    return Launch(
        goal=goal_from(config.goal, in_repo(config.goal_file)),
        repo=repo,
        base=config.base,
        flags=config.model_dump(include={"test_command", "setup_command", "budget_usd"}),
        limits=limits.changes,
        quick=config.quick,
        check=config.check,
        behaviour_preserving=config.behaviour_preserving,
        fix_failing=config.fix_failing,
        plan=in_repo(config.plan),
    )


@dg.job(
    resource_defs=RESOURCES,
    executor_def=dg.in_process_executor,
    config={
        "ops": {"launch": blank_form(LaunchConfig, goal="", repo="")},
        "resources": {"loop_limits": blank_form(LoopLimits)},
    },
)
def launch_task() -> None:
    """Start here: give a goal and a repository in the Launchpad, and get back a checked branch."""
    launch()
