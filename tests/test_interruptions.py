"""Ctrl-C, `kill -9` and cancel, sent to the real command."""

import os
import signal

import pytest

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.jobs.engine.instance import open_instance
from graphlemon_dagster.store.store import open_store
from tests.support.team import DOUBLE, STALLS, node, usage_limit, work
from tests.support.world import wait_for

pytestmark = pytest.mark.real


def stalled(world):
    """A command whose Coder has made an edit, and now hangs."""
    world.script.on("work", "coder.double", STALLS, work(DOUBLE))
    process = world.start(*world.small(node("square"), node("double", "square")), "--json")
    wait_for((world.user / "stalling").exists, "the Coder to stall")
    return process


def assert_goes_on(world):
    task = world.ask("resume", world.task().id).json()
    assert world.changed(task) == {"double.sh", "square.sh", "started.txt"}
    assert world.work_counts() == {"coder.square": 1, "coder.double": 2}
    assert not task["loops"] and {n["attempts"] for n in task["nodes"]} == {1}
    return task


def test_ctrl_c_pauses_and_loses_nothing(world):
    process = stalled(world)
    assert "Another command is driving" in world.cli("resume", world.task().id).refusal()
    os.killpg(process.pid, signal.SIGINT)
    assert world.finish(process).json(3)["status"] == "paused" and not world.processes()
    with open_instance(open_store()) as instance:
        (run,) = instance.get_runs()
        steps = {s.step_key: s.status.name for s in instance.get_run_step_stats(run.run_id)}
    assert (run.status.name, steps["coder_double"]) == ("CANCELED", "FAILURE")
    assert assert_goes_on(world)["unreported_usd"] == 0


def test_dagsters_terminate_pauses_a_task_that_runs_in_a_terminal(world):
    process = stalled(world)
    with open_instance(open_store()) as instance:
        (run,) = instance.get_runs()
        assert instance.run_coordinator.cancel_run(run.run_id)
        assert "Its run was terminated" in world.finish(process).json(3)["reason"]
        assert instance.get_run_by_id(run.run_id).status.name == "CANCELED"
    assert world.task().status == "paused" and not world.processes()


@pytest.mark.real("dagster")
def test_dagsters_terminate_ends_a_sweep_that_runs_in_a_terminal(world):
    stalls_once_merged = "test ! -e merged || { touch $HOME/stalling; sleep 300; }; sh double.sh 5"
    world.git("merge", world.ask(*world.small(check=stalls_once_merged)).json()["branch"])
    world.commit({"merged": ""})
    process = world.start("sweep", "--json")
    wait_for((world.user / "stalling").exists, "the check to stall")
    with open_instance(open_store()) as instance:
        run, _ = instance.get_runs()
        assert instance.run_coordinator.cancel_run(run.run_id)
        (row,) = world.finish(process).json(1)
        assert instance.get_run_by_id(run.run_id).status.name == "CANCELED"
    assert "The sweep broke off" in row["detail"]
    assert not world.task().all(ev.TaskSwept) and not world.processes()


def test_kill_9_leaves_no_process_and_loses_nothing(world):
    os.killpg(stalled(world).pid, signal.SIGKILL)
    wait_for(lambda: not world.processes(), "every process to end", 20)
    assert "No process is running it" in world.ask("list").json()[0]["reason"]
    result = world.ask("gc").json()
    assert ["holds edits" in reason for reason in result["kept"].values()] == [True]
    task, (_, died, went_on, verdict) = assert_goes_on(world), world.task().all(ev.CallEnded)
    assert (task["unreported_usd"], died.fault, died.usage.tokens.output) == (0, "died", 100)
    # Each reply has as many tokens as the others, and none of them is counted twice.
    costs = [task["estimated_usd"], went_on.cost_usd / 2]
    assert costs == pytest.approx([verdict.cost_usd] * 2) and verdict.cost_usd
    assert len({call.session for call in world.calls("work", "coder.double")}) == 1


def test_cancel_ends_the_call_and_delivers_nothing(world):
    process = stalled(world)
    assert ["in use" in reason for reason in world.ask("gc").json()["kept"].values()] == [True]
    world.ask("cancel", world.task().id).json()
    assert world.finish(process).json(1)["status"] == "cancelled"
    assert not world.branches() and not world.processes() and world.task().all(ev.WorkSaved)


def test_gc_removes_only_a_worktree_that_is_finished_with(world):
    world.git("worktree", "add", "-q", "--detach", str(world.root / "mine"))
    world.script.on("work", "coder.double", work("touch $HOME/stalling; sleep 300"), work(DOUBLE))
    process = world.start(*world.small())
    wait_for((world.user / "stalling").exists, "the Coder to stall")
    process.kill()
    process.wait()
    assert world.ask("gc").json()["freed_bytes"] > 0 and not list(world.home.glob("worktrees/*"))
    assert (world.root / "mine/half.sh").exists()
    world.ask("resume", world.task().id).json()


def test_ctrl_c_pauses_a_task_that_waits(subscriber):
    def limit_once_stalled(call):
        wait_for((subscriber.user / "stalling").exists, "the sibling to stall")
        return usage_limit(3600)(call)

    subscriber.script.on("work", "coder.square", STALLS)
    subscriber.script.on("work", "coder.double", limit_once_stalled)
    process = subscriber.start(*subscriber.small(node("double"), node("square")), "--json")
    wait_for(lambda: subscriber.calls() and subscriber.task().status == "waiting", "the wait")
    process.send_signal(signal.SIGINT)
    assert subscriber.finish(process).json(3)["status"] == "paused"
