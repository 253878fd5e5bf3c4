"""The rules that say whether a check passes, and whether it shows a change."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import reduce
from operator import and_, or_
from typing import Literal

from graphlemon_dagster.core.results import Cases, Result
from graphlemon_dagster.core.wording import excerpt, some

Outcome = Literal["passed", "failed", "undecided"]

MOST_DIFF_CHARACTERS = 12_000


def outcome_of(passes: Sequence[bool]) -> Outcome:
    """The outcome of a check's runs.

    After one failure it must pass twice, and a second failure is final.
    """
    if passes.count(False) > 1:
        return "failed"
    needed = 2 if False in passes else 1
    return "passed" if list(passes[-needed:]) == [True] * needed else "undecided"


def objection(result: Result, excusing: Result | None) -> str | None:
    """Why a result fails: None if it passes, and "" if the exit code is the whole reason.

    `excusing` is the base commit's result, if the cases that fail there may be excused.
    """
    if result.is_green:
        return None
    before, after = excusing.cases if excusing else None, result.cases
    if not after or result.exit_code is None:
        return ""
    if after.uncollected:
        return f"Tests could not be collected: {some(after.uncollected)}."
    if not after.failed:
        return "No test case failed, so the exit code has another cause."
    if not (excusing and before):
        return f"Tests that fail: {some(after.failed)}."
    if new := [*Counter(after.failed) - Counter(before.failed)] or _swapped(before, after):
        return f"Tests that did not fail on the base: {some(new)}."
    if result.unfinished:
        return f"No failing test is excused, since {result.unfinished}."
    if result.exit_code != excusing.exit_code:
        return f"On the base it {excusing.ending}, so the exit code has another cause."
    return None


def rewriting_objection(result: Result, rewritten_on_base: Collection[str]) -> str | None:
    """Objects if a command changed tracked files, since it then tested other files."""
    diffs = {path: diff for path, diff in result.rewritten.items() if path not in rewritten_on_base}
    if not diffs:
        return None
    return (
        f"It changed tracked files that it leaves alone on the base commit: {some(diffs)}. "
        "The commit must hold them as this command leaves them.\n"
        + excerpt("".join(diffs.values()), MOST_DIFF_CHARACTERS)
    )


def steady(runs: Sequence[Result]) -> Result:
    """Combines a check's runs on the base into one result.

    A case counts as failed only if it failed in every run.
    """
    if outcome_of([run.is_green for run in runs]) == "passed":
        return runs[-1]
    first = next(run for run in runs if not run.is_green)
    repeats = len(runs) > 1 and not any(run.is_green or run.exit_code is None for run in runs)
    if not first.cases:
        return first.model_copy(update={"repeats": repeats})
    reported = [run.cases or Cases() for run in runs]
    failed = reduce(and_, (Counter(cases.failed) for cases in reported))
    passed = reduce(or_, (Counter(cases.passed) for cases in reported))
    names = {"failed": tuple(failed.elements()), "passed": tuple(passed.elements())}
    repeats = repeats and bool(failed or not first.cases.failed)
    return first.model_copy(
        update={"cases": first.cases.model_copy(update=names), "repeats": repeats}
    )


def fails_reliably(on_base: Result) -> bool:
    """Whether a failure on the base is the code's doing.

    A timeout or a one-off failure may be the machine's.
    """
    return not on_base.is_green and on_base.exit_code is not None and on_base.repeats


def shows_change(before: Result, after: Result) -> bool:
    """For a check that passes on the change: whether it would have failed without it."""
    if not fails_reliably(before):
        return False
    if not (before.cases and before.cases.failed):
        return True
    # Only a case that failed and now passes shows the change. One that was excused or deleted does
    # not.
    return bool(after.cases and _mended(before.cases, after.cases))


def unmended(before: Cases, after: Cases) -> list[str]:
    """The cases that failed before, and have not been seen to pass."""
    return sorted(Counter(before.failed) - _mended(before, after))


def newly_skipped(before: Cases, after: Cases) -> list[str]:
    lost = Counter(before.passed) - Counter(after.passed)
    return sorted(lost & (Counter(after.skipped) - Counter(before.skipped)))


def gone(before: Cases, after: Cases) -> list[str]:
    """The cases that passed before, and are no longer in the report."""
    lost = Counter(before.passed) - Counter(after.passed)
    return sorted((lost & (_all(before) - _all(after))).elements())


def added(before: Cases, after: Cases) -> int:
    """How many passing cases are new."""
    return (Counter(after.passed) & (_all(after) - _all(before))).total()


def with_renames(on_base: Result, now: Cases, delivered: Cases) -> Result:
    """The base's result, with its failing cases under the names that they seem to have now.

    People go on renaming tests after a task is merged. A failing case that the task never knew is
    taken for an excused one that has gone, unless more have come than have gone.
    """
    if not on_base.cases:
        return on_base
    vanished = Counter(on_base.cases.failed) - _all(now)
    unknown = Counter(now.failed) - _all(delivered) - _all(on_base.cases)
    if unknown.total() > vanished.total():
        return on_base
    failed = (*on_base.cases.failed, *unknown.elements())
    return on_base.model_copy(update={"cases": on_base.cases.model_copy(update={"failed": failed})})


def _swapped(before: Cases, after: Cases) -> list[str]:
    """The repeated case names for which the same number fail as before, but not the same cases."""
    pairs = ((name, was, after.mixed.get(name, ())) for name, was in before.mixed.items())
    return [name for name, was, now in pairs if was != now and sorted(was) == sorted(now)]


def _mended(before: Cases, after: Cases) -> Counter[str]:
    return Counter(before.failed) & (Counter(after.passed) - Counter(before.passed))


def _all(cases: Cases) -> Counter[str]:
    return Counter((*cases.passed, *cases.failed, *cases.skipped))
