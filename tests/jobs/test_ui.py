"""The three things that people do in the Dagster UI: launch and steer, sweep, browse lineage."""

import os
import signal
import sys
from pathlib import Path

import dagster as dg
import psutil
import pytest
from playwright.sync_api import expect

from graphlemon_dagster.agent.scripted.script import Turns
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.jobs.tags import job_name
from graphlemon_dagster.store import tables
from graphlemon_dagster.store.store import open_store
from tests.support import team
from tests.support.browser import LOCATION, Ui, fill_launchpad, press_launch
from tests.support.team import DOUBLE, WRONG_DOUBLE, node, work
from tests.support.world import PROJECT, wait_for

pytestmark = pytest.mark.real

STALLS = Turns(work("touch $HOME/stalling; sleep 300").uses[:1])
DESIGN = "It gives a List<String>.\n\n<div>kept</div>\n\n`![a](b) <img src=c>`\n"
SCHEDULES = """{repositoriesOrError {... on RepositoryConnection {
    nodes {schedules {cronSchedule}}
}}}"""


def last_sweep(world):
    return world.task().last(ev.TaskSwept).result


def status_of(world, task, status):
    return wait_for(lambda: world.task(task).status == status, f"{task} to be {status}", pause=0.3)


def stalling(world):
    wait_for((world.user / "stalling").exists, "a command to stall")
    (world.user / "stalling").unlink()
    return world.task().last(ev.RunStarted).run_id


def kill_the_worker(world):
    """That is the parent of the stalling command's supervisor. `up` has a supervisor too."""
    supervisors = (p for p in world.processes() if "supervisor.py" in " ".join(p.cmdline()[:4]))
    max(supervisors, key=psutil.Process.create_time).parent().kill()


def test_launch_loop_back_lineage_and_sweep_in_a_browser(world):
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    world.script.on("work", "planner.sdd", work(content=DESIGN))
    ui = Ui(world)
    with ui.page() as page:
        page.goto(f"{LOCATION}/jobs/launch_task/playground")
        expect(page.locator(".CodeMirror").first).to_contain_text("goal: |")
        form = f"ops: {{launch: {{config: {{goal: {team.GOAL}, repo: {world.repo}}}}}}}\n"
        fill_launchpad(page, "launch_task", form + "resources: {loop_limits: {config: {total: 4}}}")
        assert ui.outcome(press_launch(page)) == "SUCCESS"
        expect(page.get_by_text(f"The goal, as it was read: {team.GOAL}")).to_be_visible()
        task, job = world.task().id, job_name(world.task().id)
        assert world.task().settings.loop_limits.total == 4

        page.goto(page.get_by_role("link", name=f"/tasks/{task}").get_attribute("href"))
        expect(page.locator("h1 .chip")).to_have_text("done")
        ui.wait_until_listed(job, "**done**")
        page.get_by_role("link", name="job", exact=True).click()
        expect(page.get_by_text("coder · code-task-development").first).to_be_attached()
        (rejected,) = (run["id"] for run in ui.runs(job) if run["status"] == "FAILURE")
        page.goto(f"/runs/{rejected}")
        expect(page.get_by_text("twice five should be ten").first).to_be_visible()
        page.get_by_role("link", name=ui.runs("retry")[0]["id"]).click()
        expect(page.get_by_text("final_verdict sends coder.double back.")).to_be_visible()

        page.goto(f"/assets/{task}/code_diff?view=lineage&lineageScope=upstream")
        for upstream in ("sdd", "code-task-development"):
            expect(page.get_by_text(upstream, exact=True).first).to_be_visible()
        page.goto(f"/assets/{task}/sdd")
        for shown in ("It gives a List<String>.", "<div>kept</div>", "![a](b) <img src=c>"):
            expect(page.get_by_text(shown)).to_be_visible()

    world.git("merge", f"graphlemon/{task}")
    culprit = world.commit({"square.sh": "echo 0\n"})
    swept = ui.launch("validation_sweep", {})
    assert ui.outcome(swept) == "FAILURE"
    assert f"first bad commit is {culprit}" in ui.log(swept) and "1 regressed" in ui.log(swept)
    world.git("revert", "--no-edit", culprit)
    paid, key = len(world.calls()), {"path": [task, "code_diff"]}
    runs = ui.again(swept, "FROM_FAILURE"), ui.again(rejected, "ALL_STEPS")
    assert [*map(ui.outcome, runs)] == ["SUCCESS"] * 2 and last_sweep(world) == "pass"
    world.git("revert", "--no-edit", "HEAD")
    assert ui.outcome(ui.launch("__ASSET_JOB", {}, assetSelection=[key])) == "SUCCESS"
    assert len(world.calls()) == paid and last_sweep(world) == "regression"

    world.settings(sweep={"cron": "7 3 * * *"})
    wait_for(lambda: "7 3 * * *" in str(ui.ask(SCHEDULES)), "the new schedule", pause=1)
    ui.process.send_signal(signal.SIGINT)
    ended = world.finish(ui.process)
    assert ended.code == 0 and not world.processes() and f"/tasks?token={ui.token}" in ended.out
    holders = [
        f.name for f in world.home.rglob("*") if f.is_file() and ui.token.encode() in f.read_bytes()
    ]
    assert holders == ["ui-token"]


def test_the_sensors_sort_out_what_they_find(world):
    def launch():
        return world.ask(*world.small(), "--detach").json()["task"]

    def hold(_):
        wait_for(release.exists, "the release", 300)
        return work(DOUBLE)

    release = world.root / "release"
    world.settings(max_active_tasks=1)
    world.script.on("work", "coder.held", hold)
    world.script.on("work", "coder.stalls", STALLS, work(DOUBLE))
    live = world.start(*world.small(node("held")), "--json")
    wait_for(lambda: world.calls("work", "coder.held"), "the foreground call")
    crashed = world.start(*world.small(node("stalls")))
    wait_for((world.user / "stalling").exists, "the call that dies")
    crashed.kill()
    dead, corrupt = world.task().id, launch()
    damage = tables.events.update().where(tables.events.c.task == corrupt).values(body="{")
    open_store().database.run(lambda connection: connection.execute(damage))
    world.git("clone", "-q", str(world.repo), str(world.root / "doomed"))
    gone = world.ask(*world.small(), "--detach", "--repo", world.root / "doomed").json()["task"]
    (world.root / "doomed").rename(world.root / "elsewhere")
    first, second = launch(), launch()

    ui = Ui(world)
    status_of(world, second, "done")
    assert job_name(first) in ui.jobs() and job_name(corrupt) not in ui.jobs()
    assert world.task(dead).status == "done" and len(world.calls("work", "coder.stalls")) == 2
    assert "is gone" in world.task(gone).lifecycle.reason
    assert world.task(first).last(ev.TaskDone).at < world.task(second).last(ev.TaskStarted).at
    assert [run["status"] for run in ui.runs(job_name(dead))] == ["SUCCESS", "FAILURE"]
    release.touch()
    assert len(world.task(world.finish(live).json()["task"]).all(ev.RunStarted)) == 1
    assert "is damaged" in world.finish(world.start("show", corrupt)).refusal()


def test_up_terminates_its_runs_and_closes_those_that_die(world):
    world.settings(executor="multiprocess")
    stalls_once_merged = "test ! -e merged || { touch $HOME/stalling; sleep 300; }; sh double.sh 5"
    world.script.on("work", "coder.double", STALLS, work(DOUBLE))
    task = world.ask(*world.small(check=stalls_once_merged), "--detach").json()["task"]
    ui = Ui(world)
    assert ui.terminate(stalling(world)) == "CANCELED" and world.task().status == "paused"
    world.ask("resume", task, "--detach").json()
    status_of(world, task, "done")

    world.git("merge", f"graphlemon/{task}")
    world.commit({"merged": ""})
    swept = ui.launch("validation_sweep", {})
    stalling(world)
    assert ui.terminate(swept) == "CANCELED"
    swept = ui.launch("validation_sweep", {})
    stalling(world)
    kill_the_worker(world)
    assert ui.outcome(swept) == "FAILURE" and "Its process exited -9" in ui.log(swept)


def test_plain_dagster_dev_runs_a_task_through_terminate_a_dead_worker_and_steering(world):
    def steer(**config):
        return ui.outcome(
            ui.launch("steer_task", {"ops": {"steer": {"config": {"task": job, **config}}}})
        )

    world.script.on("work", "coder.double", STALLS, STALLS, work(DOUBLE))
    os.environ["DAGSTER_HOME"] = str(world.user)
    (world.user / "dagster.yaml").write_text(
        "concurrency: {pools: {default_limit: 1}}\nrun_queue: {dequeue_interval_seconds: 1}"
    )
    task = world.run_small("--detach").json()["task"]
    job, dagster = job_name(task), str(Path(sys.executable).with_name("dagster"))
    ui = Ui(world, "dev", command=dagster, cwd=PROJECT)

    assert ui.terminate(stalling(world)) == "CANCELED" and world.task().status == "paused"
    assert steer(action="resume") == "SUCCESS"

    run = stalling(world)
    kill_the_worker(world)
    status_of(world, task, "done")
    assert ui.outcome(run) == "FAILURE" and not world.ask("show", task).json()["loops"]
    with dg.DagsterInstance.get() as instance:
        assert not instance.event_log_storage.get_concurrency_info("claude").claimed_slots
    assert steer(action="resume") == "FAILURE"
    told = ui.log(ui.runs("steer_task")[0]["id"])
    assert "Resume has nothing to do" in told and 'File "' not in told
    ui.process.send_signal(signal.SIGINT)
    world.finish(ui.process)
