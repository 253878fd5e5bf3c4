"""The `deliver` node: puts the files that were checked on a branch, and pushes it if asked."""

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core.commit_message import verdicts_message
from graphlemon_dagster.core.errors import Stopped
from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import deliver, tip_of, usual_branch
from graphlemon_dagster.work.branch.publishing import publish
from graphlemon_dagster.work.branch.scrubbing import scrubber
from graphlemon_dagster.work.branch.taking_up import taken_up
from graphlemon_dagster.work.branch.tips import has_new_commits
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import ACCEPTED, Finding, NodeResult
from graphlemon_dagster.work.outputs import verdict_of


def deliver_branch(step: StepContext, task: Task, node: Node) -> NodeResult:
    clone, ours = step.workspaces.clone, state.branches(task)
    clone.checkout.require_exists()
    commit = _with_the_verdicts_message(step, task, node)
    _take_up_newer_commits(step, task, commit)
    stem = task.launch.branch or next(iter(ours), None) or usual_branch(clone.checkout, task.id)
    branch = deliver(clone, stem, commit, ours)
    warnings = tuple(_left_where_it_was(clone, stem, branch, commit) if ours else ())
    checked = task.output(INTEGRATE).commit
    return NodeResult(branch, branch, checked, commit, branch=branch, warnings=warnings)


def push_if_asked(step: StepContext, task: Task, _: Node) -> Finding:
    """Pushes, if that was asked for. The branch is recorded by now, so a failure loses nothing."""
    if kind := state.pull_request_asked(task):
        step.journal.append(publish(step.store, step.workspaces.clone, task, kind))
    return ACCEPTED


def _with_the_verdicts_message(step: StepContext, task: Task, node: Node) -> str:
    """The checked commit, or one with the same files and parent and the verdict's message."""
    clone, checked = step.workspaces.clone, task.output(INTEGRATE)
    assert checked.commit and checked.parent
    for earlier in state.deliveries(task):
        if earlier.output.parent == checked.commit and earlier.output.commit:
            return earlier.output.commit
    verdict, scrub = verdict_of(step.store, task), scrubber(step.store, task)
    written = scrub(verdict.commit_message) if verdict else ""
    message = verdicts_message(task, step.store.text(task.goal), written)
    if not message or checked.commit == checked.parent:
        return checked.commit
    at = task.attempts[INTEGRATE][-1].started.at
    commit = clone.commit_as_user(clone.tree(checked.commit), [checked.parent], message, at)
    clone.keep(f"{task.id}/{node.id}", commit)
    return commit


def _take_up_newer_commits(step: StepContext, task: Task, commit: str) -> None:
    """Stops the delivery if people have added to the branch, so that the gate runs again."""
    clone = step.workspaces.clone
    if has_new_commits(clone, task, commit) and (events := taken_up(step.store, clone, task)):
        step.journal.append(*events)
        raise Stopped


def _left_where_it_was(clone: Clone, stem: str, branch: str, commit: str) -> list[str]:
    tip = tip_of(clone.checkout.git, stem)
    if branch == stem or not tip or clone.checkout.git.maybe("merge-base", tip, commit) != tip:
        return []
    return [
        f"{stem} is checked out, so the new commit is on {branch}. "
        f"Take it there with `git merge --ff-only {branch}`."
    ]
