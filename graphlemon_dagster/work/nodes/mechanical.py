"""The mechanical checks that a plan may name. To add one, write it here and list it."""

import re
from collections.abc import Callable, Mapping

from graphlemon_dagster.core.branch_state import included
from graphlemon_dagster.core.check_rules import fails_reliably
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.task_warnings import flake_warning
from graphlemon_dagster.work.checks.base import Base
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.scripts.running import check_syntax, find_interpreter, is_waived
from graphlemon_dagster.work.checks.sequence import project_checks, script_of
from graphlemon_dagster.work.checks.standard import Standard, reports_on
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.results import ACCEPTED, Finding, rejected
from graphlemon_dagster.work.outputs import content, own_diff
from graphlemon_dagster.work.workspace.set_up import require_set_up, set_up
from graphlemon_dagster.work.workspace.workspace import Workspace


def check_script_compiles(step: StepContext, task: Task, node: Node) -> Finding:
    """The output is a script with a shebang, and its syntax is sound."""
    text = content(step.store, task, node.id)
    if is_waived(node, text):
        return ACCEPTED
    result = _with_interpreter(step, task, node, lambda workspace: check_syntax(workspace, text))
    return ACCEPTED if result.ok else rejected(f"The script does not compile.\n{result.output}")


def script_fails_on_base(step: StepContext, task: Task, node: Node) -> Finding:
    """The output is a script that can run, and that fails without the change."""
    script = script_of(step.store, task, node.id)
    if is_waived(node, script.text):
        return ACCEPTED
    result = Base.first(step.store, step.workspaces, task).results([script])[script]
    if result.ok:
        return rejected("The script passes on the base commit, so it cannot show the change.")
    if not fails_reliably(result):
        return rejected(
            f"On the base commit the script {result.ending}, but a deadline shows no change, and "
            "neither does a failure that a second run does not repeat."
        )
    if result.could_not_run:
        found = _with_interpreter(
            step, task, node, lambda workspace: find_interpreter(workspace, script.text)
        )
        if not found.ok:
            return rejected(f"The script cannot run. {found.output}")
    return check_script_compiles(step, task, node)


def tests_pass(step: StepContext, task: Task, node: Node) -> Finding:
    """The project's test command passes on this node's commit."""
    if not task.settings.test_command:
        return rejected("There is no test command to run.")
    project = project_checks(task.settings)
    standard = Standard.of(task, Base(step.store, step.workspaces, task).results(project))
    subject = Subject(step.workspaces, task.output(node.id).commit or task.base)
    with Runner(f"{safe_name(node.id)}-check", step.log) as runner:
        checks = [check for check in project if check.kind != "named"]
        reports = reports_on(runner, subject, checks, standard).values()
    if failures := [report.failure for report in reports if not report.passed]:
        return rejected(*failures)
    flakes = [flake_warning(r.name, f"on the work of {node.id}") for r in reports if r.flaky]
    return Finding(True, warnings=tuple(flakes))


def has_changes(step: StepContext, task: Task, node: Node) -> Finding:
    """The node, of the coder stage, changed at least one file."""
    diff = own_diff(step.workspaces.clone, task, node)
    has_delivered = not included(task).isdisjoint(task.commits_of(node.id)[:-1])
    return ACCEPTED if diff or has_delivered else rejected("No file was changed.")


def verdict_says_pass(step: StepContext, task: Task, node: Node) -> Finding:
    """The output begins with the verdict PASS."""
    text = content(step.store, task, node.id)
    says_pass = re.match(r"\W*((?i:verdict)\W+)?PASS\b", text)
    return ACCEPTED if says_pass else rejected(f"The verdict is not PASS: {text[:2000]}")


CHECKS: Mapping[str, Callable[[StepContext, Task, Node], Finding]] = {
    check.__name__: check
    for check in (
        check_script_compiles,
        script_fails_on_base,
        tests_pass,
        has_changes,
        verdict_says_pass,
    )
}


def _with_interpreter(
    step: StepContext, task: Task, node: Node, probe: Callable[[Workspace], Result]
) -> Result:
    """Runs a probe, and runs set-up only if that fails.

    Set-up is slow, but may install the interpreter.
    """
    with step.workspaces.open(f"{safe_name(node.id)}-check", task.base) as workspace:
        if (result := probe(workspace)).ok or not step.workspaces.settings.setup_command:
            return result
        require_set_up(set_up(workspace))
        return probe(workspace)
