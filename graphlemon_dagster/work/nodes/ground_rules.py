"""What the engine asks of a node's output, whatever judgment its plan has."""

from collections.abc import Sequence

from graphlemon_dagster.core.branch_state import included
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.owner_reports import reported_version
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import excerpt
from graphlemon_dagster.work.checks.scripts.running import flaw_of
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import Finding, rejected
from graphlemon_dagster.work.outputs import content
from graphlemon_dagster.work.workspace.copied_secrets import leak_in


def broken_rule(step: StepContext, task: Task, node: Node) -> Finding | None:
    """A rejection if the output breaks a rule.

    Only the node can fix that, so it is sent back itself.
    """
    issues: Sequence[str | None] = ()
    if node.is_script:
        issues = [flaw_of(content(step.store, task, node.id))]
    elif node.traits.changes_code and (commit := task.output(node.id).commit):
        clone = step.workspaces.clone
        issues = [
            leak_in(clone, commit, step.workspaces.secrets),
            *_unanswered_report(step, task, node),
        ]
    return rejected(*found, targets=(node.id,)) if (found := [*filter(None, issues)]) else None


def _unanswered_report(step: StepContext, task: Task, node: Node) -> list[str]:
    if not (reported := reported_version(task, node.id)):
        return []
    (old, report), new, clone = reported, task.output(node.id), step.workspaces.clone
    assert new.parent and new.commit
    as_it_was: str | None = clone.tree(new.parent)
    if old.parent and old.commit and old.commit not in included(task):
        as_it_was = clone.replayed(old.parent, old.commit, onto=new.parent)
    if as_it_was != clone.tree(new.commit):
        return []
    answer = excerpt(content(step.store, task, node.id), 800)
    return [
        f"The owner reported a bug, and the files are as they were. The answer was: {answer}",
        "A report is a requirement, and only a change to the files meets it. The report:",
        report,
    ]
