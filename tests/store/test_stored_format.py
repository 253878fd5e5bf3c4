"""Every release must open and resume a home of each format, as `tests/stored` has them."""

import json

import pytest

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.store.tables import FORMAT_VERSION
from graphlemon_dagster.vcs.litter import placeholders_in
from tests.store.stored_homes import connected, move_to_postgres, restore, stored_tasks
from tests.support.jails import write
from tests.support.team import work

# The stored names of the events so far. A later release may add some, but never lose one.
NAMES = """
    task_launched task_started task_waiting task_paused task_blocked task_resumed gate_approved
    task_failed task_cancelled task_done task_retired person_notified run_started run_ended
    attempt_started work_saved output_stored attempt_judged plan_accepted heads_merged call_started
    call_ended bug_recorded vote_cast votes_tallied rejection_closed loop_back_triggered
    skill_iterated skill_repair_refused skill_trial_ended task_swept
    goal_corrected commits_taken_up pull_request_asked branch_pushed
"""
LESSON = "+Run each new script once."
BOTH = {"double.sh", "square.sh"}
# By format, for each unfinished task: the nodes that still need a call, and the files to deliver.
# In format 2, "mended" has a person's fix in a package, and "queued" is to start after another.
LEFT = {
    1: {"add-double-sh-d3e099": (["coder.double"] * 2 + ["final_verdict"], BOTH | {"NOTES"})},
    2: {
        # The two jurors count as calls of the verdict's node.
        "blocked": (["final_verdict"] * 2 + ["coder.double", "final_verdict"], BOTH | {"NOTES"}),
        "mended": (["final_verdict"], {"tools/double.sh", "tools/NOTES"}),
        "paused": (["coder.square", "final_verdict"], BOTH | {"NOTES"}),
        "queued": (["coder.cube", "final_verdict"], {"cube.sh"}),
    },
}
FORMATS = range(1, FORMAT_VERSION + 1)


@pytest.fixture(params=FORMATS, ids="format-{}".format)
def version(request, world):
    restore(world, request.param)
    return request.param


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, world, version):
    if request.param == "sqlite":
        return None
    move_to_postgres(world, url := request.getfixturevalue("postgres").new_database())
    return url


def test_no_event_is_lost():
    assert set(NAMES.split()) <= ev.EVENT_TYPES.keys()


def test_opening_marks_the_store_as_this_releases_and_changes_no_event(
    world, version, database_url
):
    def stored():
        queries = ("version", "events ORDER BY task, seq")
        with connected(world, database_url) as db:
            return [db.exec_driver_sql(f"SELECT * FROM graphlemon_{q}").all() for q in queries]

    marked, events = stored()
    oldest = world.ask("list").json()[-1]
    assert marked == [(version,)] and stored() == [[(FORMAT_VERSION,)], events]
    runs = world.task(oldest["task"]).all(ev.RunStarted)
    assert {run.job for run in runs} == {"round", "retry"}


def test_every_task_opens_whole(world, version, database_url):
    listed = reversed(world.ask("list").json())
    for stored, row in zip(stored_tasks(version), listed, strict=True):
        shown = world.ask("show", stored["task"]).json()
        assert row.items() <= shown.items()
        shown["nodes"] = {node["id"]: [node["state"], node["attempts"]] for node in shown["nodes"]}
        assert {key: shown[key] for key in stored} == stored
        if stored["cost_usd"]:
            assert "You are the Coder" in world.cli("logs", stored["task"], "--prompts").out


def test_a_finished_task_keeps_its_report_and_is_updated_for_free(world, version):
    done = stored_tasks(version)[0]
    assert LESSON in world.cli("report", done["task"]).out
    assert LESSON in world.cli("skills", "diff").out
    assert "+echo $(($1 * 2))" in world.cli("diff", done["task"]).out
    swept = {row["task"]: row["result"] for row in json.loads(world.ask("sweep").out)}
    assert swept[done["task"]] == "unmerged"
    head = world.commit({"news": ""})
    task = world.ask("update", done["task"]).json()
    assert world.descends(task["commit"], head, done["commit"]) and not world.calls()


# Only the oldest is resumed with the real `claude` and Dagster, which take several seconds a task.
@pytest.mark.parametrize(
    "version", [pytest.param(1, marks=pytest.mark.real), *FORMATS[1:]], indirect=True
)
def test_unfinished_tasks_resume_and_pay_only_for_what_was_left(world, version):
    world.script.on("work", "coder.cube", work("touch cube.sh"))
    for name, (nodes, files) in LEFT[version].items():
        paid = len(world.calls())
        task = world.ask("resume", name, "--extra-loops", "1").json()
        assert [call.node for call in world.calls()[paid:]] == nodes
        assert world.changed(task) == files


@pytest.mark.parametrize("version", [1], indirect=True)
def test_a_clone_that_the_first_releases_sandbox_has_seen_takes_a_new_base(world, version):
    """Claude Code's sandbox left this empty file in the clone, and a bundle cannot hold it."""
    (clone,) = world.home.glob("projects/*/clone.git")
    (clone / "objects/info/alternates").touch()
    head = world.commit({"news": ""})
    assert world.run_small().json()["base_commit"] == head


def test_what_the_first_releases_sandbox_left_in_a_worktree_is_no_work(tmp_path):
    write(tmp_path, [".bashrc", ".claude/settings.json", "empty.py"], "")
    write(tmp_path, [".claude/rules.md"], "Real work.")
    assert placeholders_in(tmp_path) == []
    write(tmp_path, [".git"], "gitdir: elsewhere")
    assert placeholders_in(tmp_path) == [".bashrc", ".claude/settings.json"]
