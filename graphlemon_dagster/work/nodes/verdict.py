"""The `final_verdict` node: rejects a failing gate, or else has the Validator judge the change."""

import re

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.branch_state import (
    delivered_verdict,
    deliveries,
    resolved_with_people,
    standing_verdict,
)
from graphlemon_dagster.core.graph import INTEGRATE, Node
from graphlemon_dagster.core.loops import may_send_back
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.owner_reports import own_words
from graphlemon_dagster.core.reports import GateReport, OldTests
from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import excerpt
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.answers import Verdict
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.judging import opinion_call
from graphlemon_dagster.work.nodes.results import ACCEPTED, Finding, NodeResult, rejected
from graphlemon_dagster.work.outputs import content, gate_report

VERDICT_SKILL = "final-verdict"
MESSAGES_SHOWN = 8
MOST_ACCOUNT_CHARACTERS = 2000
HIDDEN_CHANGE = (
    "The checks do not show the change: each passes on the base commit too, or fails there only by "
    "chance or at its deadline. At least one must fail without the change. If the goal changes no "
    "behaviour, a person can say so with `--behaviour-preserving`."
)
NO_REASON = (
    "The goal gives no reason for that. Make the old tests pass as they were, and keep them "
    "running."
)
_SAYS_NOTHING = re.compile(r"\W*(n/?a|none|null|no reason( given)?)?\W*", re.IGNORECASE)


def give_verdict(step: StepContext, task: Task, node: Node) -> NodeResult:
    """Rejects a failing gate without a call, since no opinion could make it pass.

    Otherwise asks.
    """
    report = gate_report(step.store, task)
    if standing := _standing_verdict(step, task, report):
        answer = standing
    elif issues := report.failures or _faults_of_the_scripts(task, node, report, step.limits):
        answer = Verdict(verdict="FAIL", issues=tuple(issues), summary="The gate is not passed.")
    else:
        shown = _shown(step, task, report)
        call = opinion_call(step, task, node, "verdict", VERDICT_SKILL, Verdict, **shown)
        answer = _held_to_old_tests(ask_at(step, call, node.id, report.commit), report.old_tests)
    summary = f"{answer.verdict}: {answer.summary}"
    warnings = _warnings(answer, report) if answer.verdict == "PASS" else ()
    return NodeResult(answer.model_dump_json(indent=1), summary, warnings=warnings)


def _standing_verdict(step: StepContext, task: Task, report: GateReport) -> Verdict | None:
    """The last delivery's verdict, if only the base or people's commits are new since."""
    if report.failures or report.hides_change or not (given := standing_verdict(task)):
        return None
    answer = Verdict.model_validate_json(step.store.text(given.content))
    return answer if {*_warnings(answer, report)} <= {*given.warnings} else None


def _shown(step: StepContext, task: Task, report: GateReport) -> dict[str, object]:
    clone, start = step.workspaces.clone, task.output(INTEGRATE).parent or task.base
    log = clone.git("log", "--no-merges", f"-{MESSAGES_SHOWN}", "--format=%B%x00", task.base)
    is_a_follow_up = deliveries(task) and start != report.commit
    coders = (node for node in task.graph.planned("coder") if node.traits.calls_model)
    given = delivered_verdict(task)
    return {
        "reports": own_words(task),
        "old_tests": report.old_tests,
        "accounts": {
            node.id: excerpt(content(step.store, task, node.id), MOST_ACCOUNT_CHARACTERS)
            for node in coders
        },
        "delivered": given and Verdict.model_validate_json(step.store.text(given.content)),
        "resolved_merges": resolved_with_people(task),
        "messages": [printable(message).strip()[:600] for message in log.split("\0")[:-1]],
        "new_commit": clone.diff(start, report.commit) if is_a_follow_up else None,
    }


def _warnings(answer: Verdict, report: GateReport) -> tuple[str, ...]:
    reason = " ".join((answer.old_tests_reason or "").split())
    doubts = (text for text in answer.reservations if not _SAYS_NOTHING.fullmatch(text))
    return (
        *(f'{concern} The verdict\'s reason: "{reason}"' for concern in report.old_tests.concerns),
        *(f"The verdict has a reservation: {' '.join(text.split())}" for text in doubts),
    )


def read_verdict(step: StepContext, task: Task, node: Node) -> Finding:
    answer = Verdict.model_validate_json(content(step.store, task, node.id))
    if answer.verdict == "PASS":
        return ACCEPTED
    issues = answer.issues or (f"{answer.verdict}: {answer.summary}",)
    report = gate_report(step.store, task)
    if _faults_of_the_scripts(task, node, report, step.limits):
        return Finding(False, issues, _scripts(task), for_planted_faults=not report.hides_change)
    return rejected(*issues)


def _faults_of_the_scripts(task: Task, node: Node, report: GateReport, limits: Limits) -> list[str]:
    """The reasons, if any, to send the Validator's scripts back without a call or a jury."""
    if report.hides_change:
        return [HIDDEN_CHANGE]
    if not (report.faults and report.faults.none_noticed and (scripts := _scripts(task))):
        return []
    # This happens once, and never blocks a task: after that, survivors are only a warning.
    was_sent = any(judged.for_planted_faults for judged in task.all(ev.AttemptJudged))
    if was_sent or not may_send_back(task, node, scripts, limits):
        return []
    survivors = "\n".join(map(str, report.faults.survivors))
    return [
        f"The checks passed with each of these faults planted in the code:\n{survivors}\n"
        "Add cases, from the goal, that would fail with them."
    ]


def _scripts(task: Task) -> tuple[NodeId, ...]:
    return tuple(node.id for node in task.graph.held_out_scripts if node.traits.calls_model)


def _held_to_old_tests(answer: Verdict, old_tests: OldTests) -> Verdict:
    if not old_tests.concerns or not _SAYS_NOTHING.fullmatch(answer.old_tests_reason or ""):
        return answer
    failure = [old_tests.run.failure] if old_tests.run and not old_tests.run.passed else []
    issues = (*answer.issues, *old_tests.concerns, NO_REASON, *failure)
    return Verdict(verdict="FAIL", issues=issues, summary="The old tests no longer hold.")
