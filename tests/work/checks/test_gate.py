"""A pass is an exit code: no false success gets through."""

import json
import re

import pytest

from graphlemon_dagster.agent.scripted.script import answer
from tests.support import team
from tests.support.team import (
    DOUBLE,
    HELD_OUT,
    IS_SCRIPT,
    WRONG_DOUBLE,
    checked_by,
    node,
    plan,
    work,
)
from tests.support.world import assert_refused


def quick(world, *flags):
    return world.run("--quick", *flags)


@pytest.mark.real
def test_no_opinion_passes_a_failing_check(strict):
    strict.script.on("work", "coder.double", work(WRONG_DOUBLE, content="All tests pass."))
    assert_refused(strict, quick(strict), "twice five should be ten")


def test_an_empty_diff_is_never_done(strict):
    strict.script.on("work", "coder.double", work(content="All done."))
    outcome = strict.ask(*strict.small(check="true"), "--behaviour-preserving")
    assert_refused(strict, outcome, "The diff is empty")


def test_siblings_that_merge_cleanly_but_break_each_other_fail(strict):
    strict.script.on("work", "coder.double", work(DOUBLE, "echo 'sh half.sh 8' > use.sh"))
    strict.script.on("work", "coder.square", work("mv half.sh halve.sh"))
    outcome = strict.ask(*strict.small(node("double"), node("square"), check="sh use.sh"))
    assert_refused(strict, outcome, "your check")


def test_set_up_that_fails_on_the_changed_code_fails_the_gate(strict):
    assert_refused(
        strict, strict.run_small("--setup-command", "test ! -e double.sh"), "Set-up fails"
    )


def test_a_check_that_hangs_fails_at_its_deadline(strict):
    strict.settings(timeouts={"check": 0.5})
    outcome = strict.ask(
        *strict.small(check="test -e double.sh && { setsid sleep 99 & sleep 99; }")
    )
    assert_refused(strict, outcome, "hit its deadline")


def test_an_inconclusive_verdict_is_a_rejection(strict):
    strict.script.on("verdict", "*", answer({"verdict": "INCONCLUSIVE", "summary": "PASS, maybe"}))
    assert "INCONCLUSIVE" in strict.run_small().json(3)["reason"] and not strict.branches()


def test_a_deleted_test_is_listed_for_the_verdict_and_the_report(world):
    world.commit(
        {"tests/test_a.py": "def test_a(): pass\n", "tests/test_b.py": "def test_b(): pass\n"}
    )
    skip = "perl -lpi -e 'print q(@pytest.mark.skip) if $. == 1' tests/test_b.py"
    world.script.on(
        "work", "coder.double", work(DOUBLE, "rm tests/test_a.py; touch tests/test_c.py", skip)
    )
    report = world.cli("report", world.run_small().json()["task"]).out
    for text in (report, world.calls("verdict")[0].prompt):
        assert "`tests/test_a.py`: deleted" in text and "`tests/test_b.py`: skips tests" in text
    assert "test_c" not in report.partition("## Checks")[2]


def test_a_script_that_cannot_fail_goes_back_with_no_jury(world):
    world.script.on(
        "work", "validator.script", work(content="#!/bin/sh\ntrue"), work(content=HELD_OUT)
    )
    (loop,) = quick(world).json()["loops"]
    assert (loop["source"], loop["target"]) == ("final_verdict", "validator.script")
    assert "do not show the change" in loop["feedback"][0] and not world.calls("juror-content")


def test_only_the_first_validator_plan_can_declare_a_refactoring(world):
    script = node("script", **IS_SCRIPT)
    world.script.on("work", "validator.script", work(content="#!/bin/sh\ntrue"))
    world.script.on("plan", "plan_validation", plan(script, behaviour_preserving=True))
    task = world.run().json()
    assert "behaviour-preserving" in world.cli("report", task["task"]).out
    assert "the Validator has declared a refactoring" in task["warnings"][0]

    world.settings(loop_limits={"default": 0})
    world.script.on(
        "plan", "plan_validation", plan(script), plan(script, behaviour_preserving=True)
    )
    task = world.run().json(3)["task"]
    again = world.ask("send-back", task, "--node", "plan_validation", "--feedback", "Again.")
    assert "do not show the change" in again.json(3)["reason"]


def test_a_check_that_cannot_show_the_change_is_found_before_any_spending(world):
    task = world.ask(*world.small(check="true")).json(3)
    assert "--behaviour-preserving" in task["reason"] and not world.calls()
    world.ask("resume", task["task"], "--check", team.CHECK).json()


@pytest.mark.parametrize(
    ("check", "bad", "issue"),
    [
        ("check_script_compiles", "I wrote the script.", "shebang"),
        ("check_script_compiles", "#!/usr/bin/env python3\ndef (", "does not compile"),
        ("script_fails_on_base", "#!/bin/sh\ntrue", "passes on the base"),
        ("script_fails_on_base", "#!/usr/bin/env no-such-tool\n", "no-such-tool is missing"),
    ],
)
def test_a_mechanical_check_rejects_a_script_that_is_no_use(world, check, bad, issue):
    world.script.on(
        "plan", "plan_validation", plan(node("script", **IS_SCRIPT, **checked_by(check)))
    )
    as_saved = "\ufeff" + HELD_OUT.replace("\n", "\r\n")
    world.script.on("work", "validator.script", work(content=bad), work(content=as_saved))
    (loop,) = world.run().json()["loops"]
    assert issue in loop["feedback"][0]


def test_scripts_get_the_other_artifacts_and_the_tests_find_no_script(world):
    documents = [
        {"node_id": name, "artifact_type": name} for name in ("test_dataset", "test_script")
    ]
    world.script.on("plan", "plan_documents", plan(*documents))
    world.script.on("work", "planner.test_dataset", work(content="21"))
    world.script.on("work", "planner.test_script", work(content="N/A"))
    script = '#!/bin/sh\ntest "$(sh double.sh $(cat $GRAPHLEMON_ARTIFACTS/test_dataset))" = 42'
    world.script.on("work", "validator.script", work(content=script))
    world.ask("run", team.GOAL, "--test-command", "! grep -rs 'ARTIFACT[S]' ..").json()


def test_a_red_base_blocks_before_any_spending_until_it_is_the_goal(world):
    world.commit({"test.sh": "sh double.sh 1\n"})
    task = world.run_small("--test-command", "sh test.sh").json(3)
    assert all(
        way in task["reason"] for way in ("graphlemon init", "junit_report", "--fix-failing")
    )
    assert not world.calls()
    world.ask("resume", task["task"], "--fix-failing").json()


def test_resume_reads_the_settings_again_and_the_launchs_flags_outrank_them(world):
    file = world.repo / "graphlemon.toml"
    file.write_text('setup_command = "false"\n')
    task = world.run_small("--test-command", "sh test.sh").json(3)
    assert "setup_command exited 1 on the base commit" in task["reason"] and not world.calls()
    file.write_text('setup_command = "true"\ntest_command = "false"\n')
    world.ask("resume", task["task"]).json()


def test_a_failing_report_is_not_reused_after_a_resume(strict):
    outside = strict.root / "service-is-up"
    task = strict.ask(*strict.small(check=f"test -e {outside} && {team.CHECK}")).json(3)
    outside.touch()
    assert not strict.ask("resume", task["task"]).json()["loops"]
    assert strict.work_counts() == {"coder.double": 1}


def test_a_green_base_is_measured_once_for_all_tasks(world):
    log, plans = world.root / "runs", world.root / "plans.json"
    plans.write_text(json.dumps({"planner": {"nodes": []}, "validator": {"nodes": []}}))
    tests = ("--test-command", f"git rev-parse HEAD >> {log}")
    for _ in range(2):
        world.run("--plan", plans, "--behaviour-preserving", *tests).json()
    assert log.read_text().count(world.git("rev-parse", "HEAD")) == 1


def test_feedback_is_bounded_and_holds_no_escape_codes(strict):
    noisy = r"printf '\033[31mfirst\033[0m\n'; seq 3000000; printf '\033[1mlast\033[0m'; false"
    strict.ask(*strict.small(check=noisy)).json(3)
    (feedback,) = strict.task().latest("final_verdict").judgment.issues
    assert "\nfirst\n" in feedback and feedback.endswith("\nlast")
    assert "bytes of output left out" in feedback and len(feedback) < 40_000


def test_a_person_can_declare_a_refactoring_after_the_fact(strict):
    strict.script.on("work", "validator.script", work(content="#!/bin/sh\ntrue"))
    strict.ask("resume", quick(strict).json(3)["task"], "--behaviour-preserving").json()


def test_another_test_command_lifts_what_the_old_one_rejected(world):
    world.settings(loop_limits={"ceiling": 0})
    command = world.small(node("double", **checked_by("tests_pass")))
    task = world.ask(*command, "--test-command", "test ! -e double.sh").json(3)
    world.ask("resume", task["task"], "--test-command", "sh test.sh").json()


def test_a_settings_file_that_is_stashed_switches_nothing_off(strict):
    (strict.repo / "graphlemon.toml").write_text(
        'test_command = "test ! -e double.sh"\njunit_report = "out.xml"\ncopy_files = [".env"]\n'
        '[checks]\nlint = "true"\n'
    )
    task = strict.run_small().json(3)
    before = strict.task().settings
    strict.git("stash", "-u")
    assert_refused(strict, strict.ask("resume", task["task"]), "test command")
    assert strict.task().settings == before
    (strict.repo / "graphlemon.toml").write_text(
        'junit_report = ""\ncopy_files = []\nchecks.lint = ""\n'
    )
    strict.ask("resume", task["task"], "--test-command", "true").json()
    now = strict.task().settings
    assert (now.junit_report, now.copy_files, now.checks) == ("", (), {"lint": ""})


@pytest.mark.real
def test_a_named_check_is_told_run_and_reported(world):
    world.settings(checks={"lint": "! grep -n TODO *.sh"})
    world.script.on(
        "work", "coder.double", work(DOUBLE, "echo '# TODO' >> double.sh"), work(DOUBLE)
    )
    task = world.run_small().json()
    first, second = world.calls("work")
    assert "! grep -n TODO" in first.prompt and "double.sh:2:# TODO" in second.prompt
    assert re.search(r"\| lint: .* \| passes \| passes \|", world.cli("report", task["task"]).out)


def test_a_named_check_that_is_red_on_the_base_blocks_and_never_shows_the_change(strict):
    strict.settings(checks={"lint": "test -e double.sh"})
    task = strict.run_small("--test-command", "true", "--fix-failing").json(3)
    assert "The check `lint` fails before any change" in task["reason"] and not strict.calls()


def test_having_no_test_command_is_a_warning_in_the_list_too(world):
    assert "no test command" in world.run_small().json()["warnings"][0]
    assert world.ask("list").json()[0]["warnings"] == world.ask("show", "add").json()["warnings"]
