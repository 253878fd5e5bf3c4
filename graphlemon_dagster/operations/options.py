"""The options of `run` and of what steers a task. The command line and every form use these.

To add one, declare it here. If a task must remember it, add a field of the same name to
`TaskSettings` or to `Terms`. This module imports little, since `--help` reads it.
"""

from dataclasses import Field, dataclass, field
from pathlib import Path
from types import NoneType
from typing import Any, cast, get_args


def option(default: Any, text: str, value: str | None = None, flag: str | None = None) -> Any:
    """`value` names the value in `--help`. `flag` is for one that differs from the field's name."""
    return field(default=default, metadata={"help": text, "value": value, "flag": flag})


def flag_of(item: Field[Any]) -> str:
    return item.metadata["flag"] or f"--{item.name.replace('_', '-')}"


def label_of(item: Field[Any]) -> str:
    """The option's label on the board."""
    return _LABELS.get(item.name) or flag_of(item).lstrip("-").replace("-", " ").capitalize()


def kind_of(item: Field[Any]) -> type:
    """The type of the option's value in a form. A path is entered as text."""
    (kind,) = set(get_args(item.type) or [item.type]) - {NoneType}
    return str if kind is Path else cast(type, kind)


_LABELS = {
    "repo": "Repository",
    "budget_usd": "Budget in USD",
    "setup_command": "Set-up command",
    "pr": "Pull request",
    "from_pr": "Take the pull request's review",
}


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """The options that `run` and `resume` share.

    None and False mean that an option was not given.
    """

    test_command: str | None = option(None, "Runs the project's tests.", "CMD")
    setup_command: str | None = option(None, "Installs the project in a worktree.", "CMD")
    budget_usd: float | None = option(
        None, "The most that the task may spend, in all.", "USD", "--budget"
    )
    check: str | None = option(
        None, "Your own acceptance check, in place of the Validator's.", "CMD"
    )
    behaviour_preserving: bool = option(False, "A refactoring: checks may pass on the base too.")
    fix_failing: bool = option(False, "The tests fail today, and must turn green.")


@dataclass(frozen=True, kw_only=True)
class Launch(TermOptions):
    goal: str | None = option(None, "What you want, in your own words.", "GOAL")
    goal_file: Path | None = option(None, "Read the goal from a file; - is stdin.", "FILE")
    repo: Path = option(Path(), "The path of the git repository.", "PATH")
    base: str = option("HEAD", "The commit to start from. A remote branch is fetched first.", "REF")
    quick: bool = option(False, "Skip the requirements, the design and their review.")
    plan: Path | None = option(None, "Your own plan, in JSON or YAML.", "FILE")
    after: str | None = option(None, "Wait for that task, and start from its commit.", "TASK")
    branch: str | None = option(None, "The branch to deliver on.", "NAME")
    pr: bool = option(False, "When it is done, push it and open a pull request.")
    draft: bool = option(False, "Open a draft pull request when it is done.")


@dataclass(frozen=True, kw_only=True)
class Resumption(TermOptions):
    extra_loops: int = option(0, "Raise every loop limit by this much.", "N")
    note: str | None = option(None, "A note for the calls that follow.", "TEXT")
    goal: str | None = option(None, "A corrected goal. What read the old one is redone.", "TEXT")
    from_ref: str | None = option(None, "Continue from your own commits.", "REF", "--from")


@dataclass(frozen=True, kw_only=True)
class SendingBack:
    feedback: str | None = option(None, "What is wrong.", "TEXT")
    node: str | None = option(None, "The node at fault. Without it, a jury finds one.", "NODE")
    from_pr: bool = option(False, "Use the review and failed CI as feedback, and push the fix.")


@dataclass(frozen=True, kw_only=True)
class Updating:
    onto: str | None = option(None, "What to merge in. By default, the base branch.", "REF")


@dataclass(frozen=True, kw_only=True)
class Pushing:
    draft: bool = option(False, "Open it as a draft.")


@dataclass(frozen=True, kw_only=True)
class Forking:
    node: str | None = option(None, "The node to redo.", "NODE")
    note: str | None = option(None, "A note for the calls that follow.", "TEXT")


@dataclass(frozen=True)
class NoOptions:
    pass
