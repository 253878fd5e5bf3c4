"""JUnit reports as real runners write them, and what they may excuse."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.core.results import Cases
from graphlemon_dagster.work.checks.junit import JUnitReports
from tests.support.programs import program
from tests.support.team import DOUBLE, JUNIT_RUNNER, SQUARE, work
from tests.support.world import PROJECT, assert_refused

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider --junitxml=junit.xml"
JEST = PROJECT / ".venv/node/node_modules"
IN_JAVASCRIPT = """
test('top', () => {});
test('bad', () => { throw new Error('no'); });
test.skip('later', () => {});
describe('outer', () => {
  describe('inner', () => { test('works', () => {}); });
  test('works', () => {});
  test('works', () => {});
});
"""


def reported(folder, command, files, pattern="junit.xml"):
    for name, text in files.items():
        (folder / name).write_text(text)
    reports = JUnitReports(folder, pattern)
    subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True)
    return reports.read(str)


def test_pytests_report(tmp_path):
    tests = (
        "import pytest\nclass TestA:\n  def test_x(self): pass\ndef test_bad(): 1 / 0\n"
        "@pytest.mark.xfail\ndef test_known(): 1 / 0\n"
    )
    files = {"test_a.py": tests, "test_b.py": "import absent\n"}
    assert reported(tmp_path, f"{PYTEST} --continue-on-collection-errors", files) == Cases(
        passed=["pytest::test_a.TestA::test_x"],
        failed=["pytest::test_a::test_bad"],
        skipped=["pytest::test_a::test_known"],
        uncollected=["pytest::test_b"],
    )


def test_nodes_report_has_cases_at_every_depth(tmp_path):
    todo = "test('soon', {todo: true}, () => { throw new Error('no'); });"
    files = {
        "a.test.js": f"const {{test, describe}} = require('node:test');{IN_JAVASCRIPT}{todo}",
        "b.test.js": "require('absent');",
    }
    cases = reported(tmp_path, f"{program('node')} --test --test-reporter=junit > junit.xml", files)
    assert sorted(cases.passed) == [
        "outer::inner::test::works",
        *["outer::test::works"] * 2,
        "test::top",
    ]
    assert (cases.failed, cases.uncollected) == (("test::bad",), ("test::b.test.js",))
    assert cases.skipped == ("test::later", "test::soon")


def test_jests_report(tmp_path):
    command = f"{program(JEST / '.bin/jest')} --reporters={JEST}/jest-junit --cacheDirectory=cache"
    cases = reported(tmp_path, command, {"package.json": "{}", "a.test.js": IN_JAVASCRIPT})
    assert Counter(name.rpartition("::")[2] for name in cases.passed) == {
        "top": 1,
        "outer inner works": 1,
        "outer works": 2,
    }
    assert (len(cases.failed), len(cases.skipped)) == (1, 1)


@pytest.mark.parametrize("pattern", ["reports", "reports/", "reports/TEST-*.xml", "**/TEST-*.xml"])
def test_a_folder_or_a_glob_gives_only_what_this_run_wrote(tmp_path, pattern):
    (tmp_path / "reports").mkdir()
    suite = "<testsuite name='%s'><testcase name='x'/></testsuite>"
    writes = (
        f'for n in A B; do printf "{suite}" $n > reports/TEST-$n.xml; done; echo "<a/>" > '
        f"reports/b.xml"
    )
    cases = reported(tmp_path, writes, {"reports/TEST-old.xml": suite % "old"}, pattern)
    assert cases.passed == ("A::x", "B::x")


@pytest.mark.parametrize(
    "writes",
    [
        "true",
        "echo '<testsuite' > junit.xml",
        "echo '<html/>' > junit.xml",
        "ln -s ../outside.xml junit.xml",
    ],
)
def test_a_report_that_is_missing_broken_or_outside_excuses_nothing(tmp_path, writes):
    (tmp_path / "outside.xml").write_text("<testsuite><testcase name='x'/></testsuite>")
    (root := tmp_path / "root").mkdir()
    assert reported(root, writes, {}) is None


CASE = st.tuples(st.text("ab<&é", min_size=1), st.sampled_from(["", "failure", "error", "skipped"]))


@given(st.recursive(st.lists(CASE, max_size=3), lambda inner: st.lists(CASE | inner, max_size=3)))
def test_every_case_is_counted_once_at_any_depth(tmp_path_factory, tree):
    def build(parent, items):
        for item in items:
            if isinstance(item, list):
                build(ElementTree.SubElement(parent, "testsuite", name="s"), item)
            else:
                case = ElementTree.SubElement(parent, "testcase", name=item[0])
                case.extend([ElementTree.Element(item[1])] if item[1] else [])
                wanted[item[1]] += 1

    wanted, top = Counter(), ElementTree.Element("testsuites")
    build(top, tree)
    reports = JUnitReports(folder := tmp_path_factory.mktemp("junit"), "junit.xml")
    ElementTree.ElementTree(top).write(folder / "junit.xml", "utf-8-sig", xml_declaration=False)
    cases = reports.read(str)
    assert (len(cases.passed), len(cases.skipped)) == (wanted[""], wanted["skipped"])
    assert len(cases.failed) == wanted["failure"] + wanted["error"]


class TestExcuses:
    @pytest.fixture(autouse=True)
    def red_suite(self, strict):
        cases = {"t/good.sh": "sh test.sh\n", "t/old.sh": "false\n"}
        strict.commit({"run": JUNIT_RUNNER, ".gitignore": "junit.xml\n", **cases})
        strict.settings(test_command="sh run", junit_report="junit.xml")

    def test_a_case_that_already_failed_is_excused_by_name(self, world):
        world.commit({"test_suite.py": "def test_good(): pass\ndef test_old(): assert False\n"})
        task = world.run_small("--test-command", f"cd . && {PYTEST}").json()
        assert "no new failure (1 passed, 1 failed)" in world.cli("report", task["task"]).out
        assert "test_suite::test_old" in task["warnings"][0]

    def test_a_case_that_is_gone_is_not(self, world):
        world.script.on("work", "coder.double", work(DOUBLE, "rm t/good.sh"))
        assert_refused(world, world.run_small(), "are gone: good", by_the_verdict=True)

    def test_a_collection_error_never_is(self, world):
        world.commit({"test_broken.py": "import no_such_module\n"})
        assert_refused(world, world.run_small("--test-command", PYTEST), "could not be collected")

    def test_an_exit_code_with_no_failed_case_never_is(self, world):
        world.commit({"t/old.sh": "true\n"})
        coverage_gate = "sh run && test ! -e double.sh"
        assert_refused(
            world, world.run_small("--test-command", coverage_gate), "No test case failed"
        )

    def test_a_second_case_of_the_same_name_is_not(self, world):
        world.commit({"t/old-2.sh": "test ! -e double.sh\n"})
        assert_refused(world, world.run_small(), "did not fail on the base: old")

    def test_nor_is_one_that_takes_the_place_of_its_namesake(self, world):
        world.commit({"t/twin-1.sh": "test -e double.sh\n", "t/twin-2.sh": "test ! -e double.sh\n"})
        assert_refused(world, world.run_small(), "did not fail on the base: twin")

    def test_a_new_failure_is_seen_behind_exit_code_0(self, world):
        world.commit({"t/new.sh": "test ! -e double.sh\n"})
        outcome = world.run_small("--test-command", "sh run || true")
        assert_refused(world, outcome, "did not fail on the base: new")

    @pytest.mark.parametrize(
        "command",
        [
            "sh run && echo more",
            "(sh run && echo 'more' >&2) || exit 1",
            "set -e\nsh run\necho more",
            "for n in 1 2; do sh run || exit 1; done",
            "sh run --maxfail=1",
            "make test",
            "npm test",
            "make",
            "sh ci.sh",
            "sh run more && sh run",
        ],
    )
    def test_nothing_is_unless_the_command_ran_to_its_end(self, world, command):
        package = json.dumps({"scripts": {"test": "sh run && echo more"}})
        world.commit(
            {
                "Makefile": "test: unit\n\techo mypy tests\nunit:\n\tsh run\n",
                "package.json": package,
            }
        )
        world.commit({"ci.sh": "set -e\nsh run\nsh test.sh\n"})
        outcome = world.run_small("--test-command", command)
        assert_refused(world, outcome, "No failing test is excused")

    @pytest.mark.parametrize(
        "command", ["make test", "sh ci.sh", "true && sh run 2>&1 > /dev/null"]
    )
    def test_steps_before_the_runner_do_not_matter(self, world, command):
        makefile = "SH = sh\ntest: build\n\t$(SH) run\nbuild:\n\t@echo building\n"
        world.commit({"Makefile": makefile, "ci.sh": "set -e\necho building\nsh run\n"})
        world.run_small("--test-command", command).json()

    def test_a_red_base_is_measured_again_by_each_task(self, world):
        world.commit({"t/good.sh": f"test -e {world.root}/ready && test ! -e square.sh\n"})
        world.run_small().json()
        (world.root / "ready").touch()
        world.script.on("work", "coder.double", work(DOUBLE, SQUARE))
        assert "did not fail on the base: good" in world.run_small().json(3)["reason"]

    def test_and_by_the_same_task_when_a_copied_file_changes(self, world):
        world.commit({"t/good.sh": ". ./.env; test $READY = 1 && test ! -e square.sh\n"})
        world.settings(copy_files=[".env"])
        (world.repo / ".env").write_text("READY=0\n")

        def get_ready(_):
            (world.repo / ".env").write_text("READY=1\n")
            return work(DOUBLE, SQUARE)

        world.script.on("work", "coder.double", get_ready)
        assert_refused(world, world.run_small(), "did not fail on the base: good")
