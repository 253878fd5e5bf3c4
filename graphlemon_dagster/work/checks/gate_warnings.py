"""What a reviewer should know of a run of the gate, although it fails nothing."""

import re
from collections.abc import Iterator

from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.reports import TEST_COMMAND, GateReport
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.task_warnings import flake_warning
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import file_reader
from graphlemon_dagster.work.checks.old_tests.runner_files import mentioned, sounds_like_a_check
from graphlemon_dagster.work.checks.sequence import own_checks, project_checks
from graphlemon_dagster.work.checks.shell_syntax import simple_commands
from graphlemon_dagster.work.checks.wrappers import Read, program_of, steps_of

_LOCK_FILE = re.compile(r"[.-]lock\b|(^|/)(go\.sum|npm-shrinkwrap\.json)$")


def gate_warnings(clone: Clone, task: Task, report: GateReport) -> tuple[str, ...]:
    return (
        *_unproven(task, report),
        *_of_the_runs(report),
        *_edited_checks(clone, task, report.commit),
    )


def _unproven(task: Task, report: GateReport) -> Iterator[str]:
    """Warns if only the Validator's word lets the change pass with no check that shows it."""
    by_hand = task.launch.plans.get("validator", Plan())
    is_the_owners_word = task.terms.behaviour_preserving or by_hand.behaviour_preserving
    if report.passes_unproven and report.behaviour_preserving and not is_the_owners_word:
        yield "No check fails without the change, which the Validator has declared a refactoring."


def _of_the_runs(report: GateReport) -> Iterator[str]:
    for check in report.checks:
        if check.excused:
            yield f"These tests fail, as they do on the base: {some(check.excused, 10)}."
        if check.flaky:
            yield flake_warning(check.name, "on the change")
        base_diffs = check.on_base.rewritten if check.on_base else None
        for path, diff in check.result.rewritten.items():
            if base_diffs and _LOCK_FILE.search(path) and diff != base_diffs.get(path):
                yield f"{path} may be stale: `{check.name}` changes it more than on the base."
    if report.old_tests.run and report.old_tests.run.flaky:
        yield flake_warning(TEST_COMMAND, "with the old tests")
    for fault in report.faults.survivors if report.faults else ():
        yield f"No check notices a fault planted at {fault}."


def _edited_checks(clone: Clone, task: Task, commit: str) -> Iterator[str]:
    """Warns if the change edits what a check runs.

    The goal may call for that, so it is no failure.
    """
    readers = file_reader(clone, task.base), file_reader(clone, commit)
    for check in (*project_checks(task.settings), *own_checks(task)):
        if check.kind not in ("named", "own"):
            continue
        before, after = (_what_it_runs(check.text, read) for read in readers)
        edited = [path for path, text in before.items() if text and after[path] != text]
        if edited:
            yield f"The change edits what `{check.name}` runs: {some(edited)}."


def _what_it_runs(command: str, read: Read) -> dict[str, object]:
    """What a command runs: the text of each check file, and the steps behind each wrapper."""
    files: dict[str, object] = {
        path: read(path) for path in sorted(mentioned(command)) if sounds_like_a_check(path)
    }
    # A script that is given operands is more likely the code under test than a check of it.
    parts = [part for part in simple_commands(command) if program_of(part)[0] not in files]
    steps = ((part, steps_of(part, read, _has_no_operands)) for part in parts)
    return files | {" ".join(part): None if found == [part] else found for part, found in steps}


def _has_no_operands(command: list[str], _script: str) -> bool:
    return not program_of(command)[1]
