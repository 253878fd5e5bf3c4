"""When a check passes, and when it shows a change."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.core.check_rules import (
    added,
    gone,
    newly_skipped,
    objection,
    outcome_of,
    shows_change,
    steady,
)
from graphlemon_dagster.core.reports import CheckReport, GateReport
from graphlemon_dagster.core.results import Cases, Result

NAMES = st.lists(st.sampled_from("abc"), max_size=5)


def ran(exit_code, unfinished=None, **cases):
    reported = Cases(**cases) if cases else None
    return Result(exit_code=exit_code, output="", cases=reported, unfinished=unfinished)


@pytest.mark.parametrize(
    ("result", "passes"),
    [
        (ran(0), True),
        (ran(1, passed=["good"], failed=["old"]), True),
        (ran(1, failed=["old", "good"]), False),
        (ran(1, passed=["good"], failed=["old", "old"]), False),
        (ran(0, failed=["good"]), False),
        (ran(1, passed=["good", "old"]), False),
        (ran(2, passed=["good"], failed=["old"]), False),
        (ran(1, "it stopped", passed=["good"], failed=["old"]), False),
        (ran(1, passed=["good"], failed=["old"], uncollected=["module"]), False),
        (ran(None, passed=["good"], failed=["old"]), False),
        (ran(1), False),
    ],
)
def test_only_cases_that_failed_on_the_base_are_excused(result, passes):
    assert (objection(result, ran(1, passed=["good"], failed=["old"])) is None) is passes
    assert (objection(result, None) is None) is result.is_green


def test_a_suite_that_is_red_on_both_sides_shows_a_change_only_by_a_mended_case():
    def gate(after):
        base = ran(1, failed=["old", "older"])
        check = CheckReport(name="t", result=after, passed=True, excused=("older",), on_base=base)
        return GateReport(commit="c", checks=(check,))

    assert gate(ran(1, failed=["old", "older"])).hides_change
    assert gate(ran(0, passed=["another"])).hides_change
    assert gate(ran(0)).hides_change
    assert not gate(ran(1, passed=["old"], failed=["older"])).hides_change


@given(st.lists(st.booleans(), min_size=4, max_size=4))
def test_a_check_is_decided_in_three_runs_and_a_failure_needs_two_passes(outcomes):
    runs = next(outcomes[:n] for n in range(1, 5) if outcome_of(outcomes[:n]) != "undecided")
    assert len(runs) <= 3
    assert (outcome_of(runs) == "passed") == (runs in ([True], [False, True, True]))


@given(NAMES, NAMES, NAMES, NAMES)
def test_a_case_that_passed_and_no_longer_does_is_always_accounted_for(was_ok, was_bad, ok, bad):
    before, after = ran(1, passed=was_ok, failed=was_bad), ran(1, passed=ok, failed=bad)
    if objection(after, before) is None and not gone(before.cases, after.cases):
        assert not Counter(was_ok) - Counter(ok)


def test_a_renamed_case_is_gone_and_another_is_added():
    before, after = Cases(passed=["a", "b", "b"]), Cases(passed=["c", "b"], skipped=["b"])
    assert (gone(before, after), added(before, after), newly_skipped(before, after)) == (
        ["a"],
        1,
        ["b"],
    )


@pytest.mark.parametrize(
    ("runs", "shows"),
    [
        ([ran(1), ran(1)], True),
        ([ran(1), ran(0)], False),
        ([ran(1), ran(None)], False),
        ([ran(None)], False),
        ([ran(1, passed=["b"], failed=["a"]), ran(1, passed=["a"], failed=["b"])], False),
    ],
)
def test_a_failure_on_the_base_shows_the_change_only_if_it_repeats(runs, shows):
    assert shows_change(steady(runs), ran(0, passed=["a", "b"])) is shows


def test_a_case_that_failed_only_once_on_the_base_is_not_excused():
    base = steady([ran(1, failed=["old", "shaky"]), ran(1, passed=["shaky"], failed=["old"])])
    assert "shaky" in objection(ran(1, failed=["old", "shaky"]), base)
