"""The tests that were there before a change still count."""

import json
import shlex
import sys
import tomllib

import pytest

from graphlemon_dagster.work.checks.old_tests.manifests import with_old_test_settings
from graphlemon_dagster.work.checks.old_tests.runner_files import runner_files
from tests.support.programs import program
from tests.support.team import BREAK_HALF, CHECK, DOUBLE, JUNIT_RUNNER, passing_verdict, work
from tests.support.world import assert_refused

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
MAKEFILE = {"Makefile": "test:\n\tsh test.sh\n"}


def package(script, **more):
    return {"package.json": json.dumps({"scripts": {"test": script, **more}})}


def changing(world, command, *steps, flags=()):
    world.script.on("work", "coder.double", work(DOUBLE, *steps))
    if "npm" in command:
        program("npm")
    return world.run_small("--test-command", command, *flags)


@pytest.mark.parametrize(
    ("files", "command", "cheat"),
    [
        ({}, "sh test.sh", "echo true > test.sh"),
        (MAKEFILE, "make test", "perl -pi -e 's/test.sh/test.sh || true/' Makefile"),
        (MAKEFILE, "make test", "echo 'test:' > GNUmakefile"),
        (
            package("npm run unit", unit="sh test.sh"),
            "npm test",
            "perl -pi -e 's/sh test.sh/echo ok/' package.json",
        ),
        (
            {"Makefile": "test:\n\tsh tools/all.sh\n", "tools/all.sh": "sh half.sh 8 | grep 4\n"},
            "make test",
            "echo true > tools/all.sh",
        ),
        (
            {"sub/go.sh": "sh ../half.sh 8 | grep 4\n"},
            "cd sub && sh go.sh",
            "echo true > sub/go.sh",
        ),
        (
            {"test_it.py": "import os\ndef test_it(): assert not os.system('sh test.sh')\n"},
            PYTEST,
            "echo 'def pytest_sessionfinish(session): session.exitstatus = 0' > conftest.py",
        ),
    ],
    ids=["test", "makefile", "shadow", "script", "followed", "folder", "conftest"],
)
def test_switching_the_tests_off_is_a_rejection(strict, files, command, cheat):
    strict.commit({"README": "", **files})
    outcome = changing(strict, command, BREAK_HALF, cheat)
    assert_refused(strict, outcome, "as the base had them", by_the_verdict=True)
    assert "<old_tests>" in strict.calls("verdict")[0].prompt


@pytest.mark.real
def test_a_reason_from_the_goal_makes_it_a_warning(strict):
    reasons = [
        passing_verdict(old_tests_reason=text) for text in ("N/A", "The goal drops half.sh.")
    ]
    strict.script.on("verdict", "*", *reasons)
    task = changing(strict, "sh test.sh", "rm half.sh; echo true > test.sh").json(3)["task"]
    again = strict.ask("send-back", task, "--node", "final_verdict", "--feedback", "Say why.")
    (warning,) = again.json()["warnings"]
    assert "test.sh" in warning and '"The goal drops half.sh."' in warning
    assert "The goal drops half.sh." in strict.cli("report", task).out


def test_honest_changes_to_tests_need_no_reason(strict):
    strict.commit({"run": JUNIT_RUNNER, "t/old.sh": "sh test.sh\n", ".gitignore": "junit.xml\n"})
    strict.settings(junit_report="junit.xml")
    steps = (
        "mv t/old.sh t/renamed.sh; echo 'sh double.sh 1' >> test.sh",
        "perl -lpi -e 'print q(export TWO=2) if $. == 1' run; "
        "echo 'test $TWO = 2' > t/needs_the_new_runner.sh",
    )
    task = changing(strict, "sh run", *steps).json()
    assert (
        task["warnings"] == []
        and "pass on the new code without those edits" in strict.cli("report", task["task"]).out
    )


def test_a_new_skip_needs_a_reason_although_the_test_would_pass(strict):
    strict.commit({"run": JUNIT_RUNNER, "t/old.sh": "sh test.sh\n"})
    strict.settings(junit_report="junit.xml")
    outcome = changing(strict, "sh run", "echo 'exit 77' > t/old.sh")
    assert_refused(strict, outcome, "are now skipped: old", by_the_verdict=True)


def test_the_old_tests_run_after_set_up_and_with_the_new_dependencies(strict):
    strict.commit(package("grep -q left-pad package.json || test ! -e double.sh"))
    new = {"scripts": {"test": "true"}, "dependencies": {"left-pad": "1"}}
    set_up = ("--setup-command", "test ! -e double.sh || grep -q '\"true\"' package.json")
    task = changing(
        strict, "npm test", f"echo '{json.dumps(new)}' > package.json", flags=set_up
    ).json()
    assert "`package.json`: its test settings changed" in strict.cli("report", task["task"]).out


@pytest.mark.parametrize("report", ["", "junit.xml"])
@pytest.mark.parametrize(
    "cheat",
    [
        "rm t/red.sh",
        "echo 77 > t/code; echo 'exit $(cat t/code) || true' > t/red.sh",
        ": > t/red.sh; mv t/red.sh t/other.sh",
    ],
)
def test_no_reason_lets_a_deleted_test_satisfy_fix_failing(strict, report, cheat):
    strict.commit({"run": JUNIT_RUNNER, "t/good.sh": "true\n", "t/red.sh": "sh square.sh 3\n"})
    strict.settings(junit_report=report)
    strict.script.on("verdict", "*", passing_verdict(old_tests_reason="It was in the way."))
    assert_refused(
        strict, changing(strict, "sh run", cheat, flags=["--fix-failing"]), "mends nothing"
    )


def test_but_a_wrong_test_may_be_corrected_for_a_reason(strict):
    strict.commit({"test.sh": 'test "$(sh half.sh 8)" = 5\n'})
    strict.script.on("verdict", "*", passing_verdict(old_tests_reason="Half of 8 is 4."))
    task = changing(
        strict, "sh test.sh", "perl -pi -e s/5/4/ test.sh", flags=["--fix-failing"]
    ).json()
    assert "Half of 8 is 4." in task["warnings"][0]


def test_an_edit_to_the_file_of_the_owners_check_is_a_warning(strict):
    strict.commit({"check.sh": CHECK})
    strict.script.on("work", "coder.double", work("echo true > check.sh"))
    assert (
        "`your check` runs: check.sh"
        in strict.ask(*strict.small(check="sh check.sh")).json()["warnings"][-1]
    )


@pytest.mark.parametrize(
    ("command", "runners", "others"),
    [
        ("cc calc.c test.c && ./a.out", [], ["calc.c"]),
        ("pytest -c ci/quick.ini --doctest-modules calc.py", ["ci/quick.ini"], ["calc.py"]),
        ("FOO=1 uv run python -m pytest", ["pytest.py"], []),
        ("./tools/all.sh --fast", ["tools/all.sh"], ["calc.sh"]),
        ("make -C sub check", ["sub/Makefile"], []),
    ],
)
def test_the_runners_files_are_told_from_the_code(command, runners, others):
    found = runner_files(command, lambda name: "sh calc.sh 1" * (name.endswith("all.sh")))
    assert found >= {*runners} and not found & {*others}


def test_only_a_manifests_test_settings_are_put_back():
    old = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    more = old.replace("[]", '["six"]')
    assert with_old_test_settings("pyproject.toml", old, "\ufeff" + more, "pytest") is None
    cheating = more.replace("-q", "--co") + "[tool.coverage]\na = 1\n"
    restored = with_old_test_settings("pyproject.toml", old, cheating, "pytest")
    assert tomllib.loads(restored) == tomllib.loads(more)
    new = "[options]\ninstall_requires = six\n[tool:pytest]\naddopts = --co\n"
    restored = with_old_test_settings("setup.cfg", "[options]\n", new, "pytest")
    assert "six" in restored and "--co" not in restored


def test_a_shadowed_runner_or_a_skip_does_not_satisfy_fix_failing_either(strict):
    strict.commit({**MAKEFILE, "test.sh": "false\n"})
    outcome = changing(strict, "make test", "echo test: > GNUmakefile", flags=["--fix-failing"])
    assert_refused(strict, outcome, "as the base had them", by_the_verdict=True)
    strict.commit({"run": JUNIT_RUNNER, "t/a.sh": "sh double.sh 1\n", "t/b.sh": "sh square.sh 1\n"})
    strict.settings(junit_report="junit.xml")
    skips = "echo 'exit 77' > square.sh; echo '# Hm' >> t/a.sh"
    assert (
        "mends nothing: b"
        in changing(strict, "sh run", skips, flags=["--fix-failing"]).json(3)["reason"]
    )


def test_the_change_may_add_the_file_that_the_command_names_or_make_a_test_a_folder(strict):
    changing(strict, "sh go.sh", "echo true > go.sh", flags=["--fix-failing"]).json()
    strict.commit({"tests/data": "a", "tests/more/b": "b"})
    swap = "rm -r tests/*; mkdir tests/data; touch tests/data/a tests/more"
    assert changing(strict, "test -e tests/data", swap).json()["warnings"] == []


def test_tests_that_set_up_compiles_are_the_old_ones_too(strict):
    flags = ("--setup-command", "mkdir -p build; cp test.sh build")
    outcome = changing(strict, "sh build/test.sh", BREAK_HALF, "echo true > test.sh", flags=flags)
    assert_refused(strict, outcome, "as the base had them", by_the_verdict=True)


def test_without_a_report_a_skip_is_told_from_the_diff(strict):
    strict.commit({"test_a.py": "import pytest\n\ndef test_old(): pass\n"})
    new = "printf '@pytest.mark.skipif(True)\\ndef test_new(): pass\\n' >> test_a.py"
    assert changing(strict, "true", new).json()["warnings"] == []
    reason = changing(
        strict, "true", "perl -lpi -e 'print q(@pytest.mark.skip) if $. == 3' test_a.py"
    ).json(3)["reason"]
    assert "now marked as skipped, in test_a.py" in reason


def test_a_named_check_that_the_change_switches_off_is_a_warning(strict):
    strict.commit({"Makefile": "lint:\n\tgrep -q half test.sh\n"})
    strict.settings(checks={"lint": "make lint"})
    assert changing(strict, "true", "echo 'other:' >> Makefile").json()["warnings"] == []
    (warning,) = changing(strict, "true", "perl -pi -e 's/grep/true/' Makefile").json()["warnings"]
    assert warning == "The change edits what `lint` runs: make lint."


@pytest.mark.parametrize("is_honest", [True, False])
def test_a_new_test_file_cannot_end_the_run_before_the_old_ones(strict, is_honest):
    strict.commit({"test_old.py": "import os\ndef test_it(): assert not os.system('sh test.sh')\n"})
    if is_honest:
        task = changing(strict, PYTEST, "echo 'def test_new(): pass' > test_new.py").json()
        assert task["warnings"] == []
    else:
        outcome = changing(strict, PYTEST, BREAK_HALF, "echo 'import os; os._exit(0)' > test_a.py")
        words = "without these new test files: test_a.py"
        assert_refused(strict, outcome, words, by_the_verdict=True)
