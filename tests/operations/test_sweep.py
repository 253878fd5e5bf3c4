"""The sweep of finished tasks."""

import json
import time

import dagster as dg
import pytest

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.operations import sweep
from graphlemon_dagster.store.store import open_store
from tests.support import team
from tests.support.team import node, work


@pytest.fixture
def task(world):
    return world.run_small().json()


@pytest.fixture
def told(world):
    """Gives what the sweep has notified of."""
    (log := world.root / "notified").touch()
    world.settings(notify=["sh", "-c", f"cat >> {log}; echo >> {log}"])
    return lambda: [n for n in map(json.loads, log.read_text().splitlines()) if "detail" in n]


def results(world, code=0):
    return {row["task"]: row["result"] for row in world.ask("sweep").json(code)}


def swept(world, code=0):
    paid = len(world.calls())
    (row,) = world.ask("sweep").json(code)
    assert len(world.calls()) == paid
    return row["result"], row["first_bad_commit"]


def squash(world, task):
    world.git("merge", "--squash", task["branch"])
    world.git("commit", "-qm", "Squashed")


@pytest.mark.real
def test_a_regression_is_bisected_and_told_once(world, task, told):
    world.git("branch", "older")
    assert swept(world) == ("unmerged", None)
    world.git("merge", "--no-ff", "--no-edit", task["branch"])
    world.git("switch", "older")
    for number in range(5):
        world.commit({f"side-{number}": "It never had the feature."})
    world.git("switch", "trunk")
    world.git("merge", "--no-edit", "older")
    culprit = world.commit({"double.sh": "echo 0\n"})
    world.commit({"later": "x"})
    assert swept(world, 1) == swept(world, 1) == ("regression", culprit)
    (news,) = told()
    assert (news["event"], news["sweep"]["first_bad_commit"]) == ("regression", culprit)
    assert news["sweep"]["failing"] == ["your check"] and "exited 1" in news["detail"]
    assert [e["type"] for e in world.ask("logs", task["task"]).json()].count("bug_recorded") == 1
    with dg.DagsterInstance.get() as instance:
        key = dg.AssetCheckKey(dg.AssetKey([task["task"], "code_diff"]), "nightly_sweep")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
    world.git("revert", "--no-edit", culprit)
    assert swept(world) == ("pass", None)


def test_a_squash_merge_has_landed_once_its_check_has_passed(world, task):
    squash(world, task)
    assert swept(world) == ("pass", None)
    world.git("rm", "double.sh")
    world.git("commit", "-qm", "Remove it")
    assert swept(world, 1) == ("regression", world.git("rev-parse", "HEAD"))


def test_a_squashed_refactoring_has_landed_too(world):
    task = world.ask(*world.small(check="true"), "--behaviour-preserving").json()
    assert swept(world) == ("unmerged", None)
    squash(world, task)
    assert swept(world) == ("pass", None)


def test_what_cannot_be_run_is_an_error_and_a_flake_is_nothing(world):
    tool, flake = world.root / "tool.sh", world.root / "flake"
    tool.write_text(f"! rm {flake} && {team.CHECK}")
    world.git("merge", world.ask(*world.small(check=f"sh {tool}")).json()["branch"])
    world.commit({"later": "x"})
    flake.touch()
    assert swept(world) == ("pass", None)
    tool.unlink()
    world.commit({"later": "y"})
    assert swept(world, 1) == ("error", None)
    world.repo.rename(world.root / "moved")
    assert swept(world, 1) == ("error", None)


def test_set_up_and_the_tests_run_once_for_a_head(world):
    log = world.root / "ran"
    world.settings(setup_command=f"echo set-up >> {log}", test_command=f"echo tests >> {log}")
    for _ in range(2):
        squash(world, task := world.run_small("--base", "trunk").json())
        world.git("reset", "--hard", task["base_commit"])
    squash(world, task)
    log.unlink()
    assert [row["result"] for row in world.ask("sweep").json()] == ["pass", "pass"]
    assert log.read_text().split() == ["set-up", "tests"]


def test_a_task_leaves_the_sweep_when_it_is_old_or_retired(world, task, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(sweep, "DAY_SECONDS", (time.time() - world.task().launch.at) / 1e6)
        assert world.ask("sweep").json() == []
    world.ask("retire", task["task"]).json()
    assert world.ask("sweep").json() == []


def test_a_suite_that_breaks_between_a_squash_and_the_first_sweep_is_bisected(world):
    squash(world, world.run_small("--test-command", "sh test.sh").json())
    culprit = world.commit({"half.sh": "echo 0\n"})
    world.commit({"later": "x"})
    assert swept(world, 1) == ("regression", culprit)


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_squash_that_is_broken_before_its_first_sweep_is_found(world, task, rewritten):
    world.commit({"earlier": "x"})
    if rewritten:
        world.commit({"double.sh": "echo $(($1 + $1))\n"})
    else:
        squash(world, task)
    culprit = world.commit({"double.sh": "echo 0\n"})
    world.commit({"later": "x"})
    assert swept(world, 1) == ("regression", culprit)


def test_a_fork_or_a_later_delivery_that_nobody_merged_is_unmerged(world):
    world.script.on("work", "coder.double", work(team.DOUBLE), work("echo '#' >> double.sh"))
    task = world.run_small().json()
    world.script.on("work", "coder.double", work("echo '# other' >> double.sh"))
    fork = world.ask("fork", task["task"], "double").json()
    squash(world, fork)
    assert results(world) == {task["task"]: "unmerged", fork["task"]: "pass"}
    world.ask("send-back", fork["task"], "--node", "double", "--feedback", "More.").json()
    assert {*results(world).values()} == {"unmerged"}


@pytest.mark.real("dagster")
def test_a_sweep_that_can_check_nothing_fails_and_tells_once(world, told):
    world.commit({"install.sh": "true\n"})
    tasks = [world.run_small("--setup-command", "sh install.sh").json() for _ in range(2)]
    world.git("merge", tasks[0]["branch"])
    assert {*results(world).values()} == {"pass"}
    world.commit({"install.sh": "echo no registry; false\n"})
    assert {*results(world, 1).values()} == {"error"}
    assert "The sweep is over: 2 not checked." in world.cli("sweep").out
    assert [(n["event"], "no registry" in n["detail"]) for n in told()] == [("sweep_error", True)]
    with dg.DagsterInstance.get() as instance:
        run = instance.get_runs(limit=1)[0]
        key = dg.AssetCheckKey(dg.AssetKey([tasks[0]["task"], "code_diff"]), "nightly_sweep")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
    assert run.is_failure and run.tags["graphlemon/sweep"] == "2 not checked"
    assert all(brief["needs_person"] for brief in world.ask("list").json())


def test_a_second_breakage_has_a_commit_and_a_notification_of_its_own(world, told):
    world.git("merge", world.run_small("--test-command", "sh test.sh").json()["branch"])
    first = world.commit({"double.sh": "echo 0\n"})
    assert swept(world, 1) == ("regression", first)
    world.commit({"double.sh": "echo 1\n"})
    assert swept(world, 1) == ("regression", first)
    world.commit({"double.sh": "echo 10\n"})
    again = world.commit({"double.sh": "echo 2\n"})
    assert swept(world, 1) == ("regression", again)
    other = world.commit({"half.sh": "echo 0\n"})
    world.commit({"later": "x"})
    assert swept(world, 1) == swept(world, 1) == ("regression", other)
    assert [news["sweep"]["first_bad_commit"] for news in told()] == [first, again, other]
    assert told()[-1]["sweep"]["failing"] == ["test command", "your check"]


def test_a_renamed_test_is_no_regression_and_each_broken_one_is(world):
    cases = {"t/old.sh": "false", "t/a.sh": "true", "t/b.sh": "true"}
    world.commit({"run": team.JUNIT_RUNNER, ".gitignore": "junit.xml", **cases})
    world.settings(test_command="sh run", junit_report="junit.xml")
    world.git("merge", world.run_small().json()["branch"])
    world.git("mv", "t/a.sh", "t/renamed.sh")
    world.git("mv", "t/old.sh", "t/still_failing.sh")
    world.git("commit", "-qm", "Rename")
    assert swept(world) == ("pass", None)
    for name in ("t/b.sh", "t/renamed.sh"):
        culprit = world.commit({name: "false"})
        world.commit({"later": name})
        assert swept(world, 1) == ("regression", culprit)


@pytest.mark.parametrize("is_a_tasks", [False, True])
def test_a_task_on_a_branch_that_has_been_merged_follows_it(world, is_a_tasks):
    if is_a_tasks:
        below = world.ask(*world.small(node("square"), check="ls square.sh")).json()
        world.ask("retire", below["task"]).json()
    else:
        world.git("branch", "feature")
        world.commit_on("feature", {"feature": "x"})
    branch = below["branch"] if is_a_tasks else "feature"
    task = world.run_small("--base", branch).json()
    world.git("branch", "-f", branch, task["branch"])
    assert [(row["result"], row["branch"]) for row in world.ask("sweep").json()] == [
        ("pass", branch)
    ]
    squash(world, task)
    culprit = world.commit({"double.sh": "echo 0\n"})
    assert swept(world, 1) == ("regression", culprit)
    world.git("branch", "-D", branch)
    assert swept(world, 1) == ("regression", culprit)


@pytest.mark.sandbox
@pytest.mark.real
def test_in_the_sandbox_and_on_postgres(world, postgres):
    world.settings(database_url=postgres.new_database(), setup_command="true")
    (private := world.user / "private").touch()
    task = world.ask(*world.small(check=f"{team.CHECK} && ! ls {private}")).json()
    squash(world, task)
    assert swept(world) == ("pass", None)
    culprit = world.commit({"double.sh": "echo 0\n"})
    assert swept(world, 1) == ("regression", culprit)
    assert [brief["task"] for brief in open_store().briefs(newest=0, or_open=True)] == [
        task["task"]
    ]


def test_each_failure_keeps_the_commit_that_broke_it(world, told):
    world.git("merge", world.run_small("--test-command", "sh test.sh").json()["branch"])
    first, second = world.commit({"double.sh": "echo 0\n"}), world.commit({"half.sh": "echo 0\n"})
    (row,) = world.ask("sweep").json(1)
    assert row["failing"] == {"your check": first, "test command": second}
    assert row["first_bad_commit"] == first
    world.git("revert", "--no-edit", first)
    assert swept(world, 1) == ("regression", second) and len(told()) == 1


def test_a_release_branch_is_not_taken_for_merged(world):
    world.git("branch", "release")
    world.commit({"double.sh": "echo $(($1 + $1))\n"})
    world.run_small("--base", "release").json()
    assert swept(world) == ("unmerged", None)


def test_a_branch_that_was_changed_squashed_and_deleted_is_followed(world):
    world.git("branch", "feature")
    world.commit_on("feature", {"feature": "one"})
    world.git("branch", "-f", "feature", world.run_small("--base", "feature").json()["branch"])
    world.commit_on("feature", {"feature": "two"})
    squash(world, {"branch": "feature"})
    world.git("branch", "-D", "feature")
    assert swept(world) == ("pass", None)


def test_the_remote_is_swept_when_the_local_branch_lags(world):
    world.add_origin()
    world.git("push", "-q", "origin", f"{world.run_small().json()['branch']}:trunk")
    assert swept(world) == ("pass", None)
    culprit = world.colleague("trunk", "echo 'echo 0' > double.sh")
    assert swept(world, 1) == ("regression", culprit)
    world.origin.rename(world.root / "elsewhere")
    (row,) = world.ask("sweep").json()
    assert row["result"] == "unmerged" and "local branch, which may be behind" in row["detail"]


def test_merged_work_is_guarded_while_a_later_delivery_waits(world, task, told):
    squash(world, task)
    world.script.on("work", "coder.double", work("echo '#' >> double.sh"))
    world.ask("send-back", task["task"], "--node", "double", "--feedback", "More.").json()
    assert swept(world) == ("unmerged", None)
    culprit = world.commit({"double.sh": "echo 0\n"})
    assert swept(world, 1) == swept(world, 1) == ("regression", culprit) and len(told()) == 1
    assert world.ask("list").json()[0]["needs_person"]


def test_a_pass_that_an_earlier_release_gave_is_no_proof_of_a_merge(world, task):
    old = ev.TaskSwept(commit=task["commit"], head=task["base_commit"], result="pass")
    open_store().journal(task["task"]).append(old)
    assert swept(world) == ("unmerged", None)


def test_a_new_set_up_command_hides_no_regression(world, task):
    world.git("merge", task["branch"])
    assert swept(world) == ("pass", None)
    world.commit({"install.sh": "true\n"})
    world.settings(setup_command="sh install.sh")
    culprit = world.commit({"double.sh": "echo 0\n"})
    assert swept(world, 1) == ("regression", culprit)


def test_unmerged_tasks_do_not_try_every_commit_to_a_shared_file(world):
    log = world.root / "ran"
    world.settings(setup_command=f"echo set-up >> {log}")
    world.script.on("work", "coder.double", work(team.DOUBLE, "echo news > CHANGES"))
    for _ in range(2):
        world.run_small().json()
    for number in range(3):
        world.commit({"CHANGES": str(number)})
    log.unlink()
    assert {*results(world).values()} == {"unmerged"} and log.read_text() == "set-up\n"
