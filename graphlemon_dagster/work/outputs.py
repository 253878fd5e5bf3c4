"""Reads what a task's nodes have produced."""

from collections.abc import Callable

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import ACCEPTANCE, FINAL_VERDICT, Node
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.reports import OWN_CHECK, TEST_COMMAND, GateReport
from graphlemon_dagster.core.skill_edits import skill_diff
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import headline
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.work.answers import Verdict
from graphlemon_dagster.work.rendering import Templates

_TEMPLATES = Templates("graphlemon_dagster.work")


def content(store: Store, task: Task, node: NodeId, scrub: Callable[[str], str] = str) -> str:
    """A node's last output, as a person or a model reads it."""
    if node == ACCEPTANCE:
        return describe_gate(task, gate_report(store, task), scrub)
    return store.text(task.output(node).content)


def describe_gate(task: Task, report: GateReport, scrub: Callable[[str], str] = str) -> str:
    given = task.settings
    commands = {TEST_COMMAND: given.test_command, OWN_CHECK: task.terms.check, **given.checks}
    short = {name: headline(scrub(text), 60) for name, text in commands.items() if text}
    return _TEMPLATES.render("test_report", report=report, commands=short, scrub=scrub)


def gate_report(store: Store, task: Task) -> GateReport:
    return GateReport.model_validate_json(store.text(task.output(ACCEPTANCE).content))


def own_diff(clone: Clone, task: Task, node: Node) -> str | None:
    """What a coder node really changed, from git. None for any other node."""
    output = task.output(node.id)
    is_a_coder_node = node.traits.is_planned and node.traits.changes_code
    if not (is_a_coder_node and output.parent and output.commit):
        return None
    # A join changes nothing itself: it stands for all that it joins.
    return clone.diff(task.base if node.traits.only_joins else output.parent, output.commit)


def repair_diff(store: Store, repair: ev.SkillIterated) -> str:
    return skill_diff(repair.skill, store.text(repair.before), store.text(repair.after))


def verdict_of(store: Store, task: Task) -> Verdict | None:
    """The verdict that has accepted the work as it stands."""
    if FINAL_VERDICT not in task.freshness.settled:
        return None
    return Verdict.model_validate_json(store.text(task.output(FINAL_VERDICT).content))
