"""An outage is not a verdict: it uses up no attempt, casts no vote and loses no work."""

import json
import os
import signal
import time

import pytest

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.rehearsal.script import Refusal, Turns, Use
from graphlemon_dagster.work import calls, nodes
from tests import team
from tests.team import DOUBLE, JUDGED, WRONG_DOUBLE, node, plan, work
from tests.world import wait_for

OVERLOADED = Refusal(529, "overloaded_error")
STALLS = work("echo half > started.txt; touch $HOME/stalling; sleep 300")


def usage_limit(seconds):
    def refuse(_):
        reset = str(int(time.time()) + seconds)
        fields = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
        return Refusal(429, "rate_limit_error", headers)

    return refuse


@pytest.fixture
def subscriber(world):
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token"
    return world


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(calls.PAUSES, "outage", (0, 0))
    monkeypatch.setattr(calls, "FIRST_WAIT_SECONDS", 0.5)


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


def test_a_usage_limit_on_any_kind_of_call_is_waited_out(subscriber):
    on, limit = subscriber.script.on, usage_limit(1)
    on("plan", "plan_code", limit, plan(node("double", **JUDGED)))
    on("work", "coder.double", limit, work(WRONG_DOUBLE), work(DOUBLE))
    on("judge", "*", limit, team.OK)
    on("juror-history", "*", limit, team.blame("coder.double"))
    outcome = subscriber.ask("run", team.GOAL, "--quick", "--check", team.CHECK)
    assert len(outcome.json()["loops"]) == 1 and "subscription" in outcome.err
    task = subscriber.task()
    waits = task.all(ev.TaskWaiting)
    assert len(waits) == 4 and len(task.all(ev.VoteCast)) == 3
    for wait in waits:
        assert next(run for run in task.all(ev.RunStarted) if run.seq > wait.seq).at >= wait.until


def test_a_wait_outlasts_a_restart(subscriber):
    subscriber.script.on("work", "coder.double", usage_limit(3600), work(DOUBLE))
    process = subscriber.start(*subscriber.small())
    wait_for(lambda: subscriber.calls() and subscriber.task().status == "waiting", "the wait")
    process.kill()
    until = subscriber.task().lifecycle.until
    assert until > time.time() + 3000
    subscriber.start("resume", subscriber.task().id)
    wait_for(lambda: subscriber.task().all(ev.TaskResumed), "the resume")
    assert subscriber.task().status == "waiting" and subscriber.task().lifecycle.until == until
    assert len(subscriber.calls()) == 1


def test_a_plain_429_is_waited_out_but_talk_of_one_is_not(world, impatient):
    talk = work(DOUBLE, "echo 'API Error: 429 rate_limit'", content="Usage limit reached (429).")
    world.script.on("work", "coder.double", Refusal(429, "rate_limit_error"), talk)
    world.run_small().json()
    assert len(world.task().all(ev.TaskWaiting)) == 1


def test_overload_is_retried_and_then_blocks(world, impatient):
    world.script.on("work", "coder.double", OVERLOADED)
    task = world.run_small().json(3)
    assert "gave up after 3 tries" in task["reason"] and not task["loops"]
    failures = iter([Refusal(500, "api_error")])
    world.script.on("work", "coder.double", lambda _: next(failures, work(DOUBLE)))
    assert {n["attempts"] for n in world.ask("resume", task["task"]).json()["nodes"]} == {1}


def test_a_lost_login_blocks_at_once_with_the_remedy(world):
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "10"
    world.script.on("verdict", "*", Refusal(401, "authentication_error"))
    task = world.run_small().json(3)
    assert "Log in with `claude`" in task["reason"] and len(world.calls("verdict")) <= 3
    world.script.on("verdict", "*", team.PASS)
    world.ask("resume", task["task"], "--note", "Mind the edge cases.").json()
    assert (
        "Mind the edge cases." in world.calls("verdict")[-1].prompt
        and len(world.calls("work")) == 1
    )


def test_a_call_with_no_answer_is_asked_again_in_the_same_conversation(world):
    silent = Turns((Use("Bash", {"command": DOUBLE}),))
    world.script.on("work", "coder.double", silent, Turns(()), Turns(()), work())
    world.run_small().json()
    assert [end.fault for end in world.task().all(ev.CallEnded)] == ["no_answer", None, None]
    assert "Do double." in world.calls("work")[-1].prompt


def test_a_call_past_its_deadline_is_continued_and_then_blocks_with_its_work_saved(world):
    world.settings(timeouts={"call": 3})
    world.script.on("work", "coder.double", Turns(STALLS.uses[:1]))
    task = world.run_small().json(3)
    assert "timeouts.call" in task["reason"] and len(world.calls()) == 3 and task["cost_usd"] > 0
    assert "Nobody objected" in world.calls()[1].prompt and not world.processes()
    (branch,) = world.ask("export", task["task"]).json()["branches"]
    assert world.git("show", f"{branch}:started.txt") == "half"


def test_the_budget_stops_a_call_that_runs_on_and_keeps_what_it_paid_for(world):
    world.script.on("work", "coder.double", work(DOUBLE, *["true"] * 30, output_tokens=10_000))
    task = world.run_small("--budget", "1").json(3)
    assert (
        "budget of $1" in task["reason"]
        and task["cost_usd"] + 0.001 >= 1
        and task["cost_usd"] < 1.15
    )
    shares = [call.reserved_usd for call in world.task().all(ev.CallStarted)]
    assert shares[0] == pytest.approx(0.2) and shares == sorted(shares, reverse=True)
    # An answer that overshoots its share is kept, though `claude` discards it.
    world.script.on("work", "coder.double", work(output_tokens=100_000))
    before = len(world.calls("work"))
    world.ask("resume", task["task"], "--budget", "3").json()
    assert len(world.calls("work")) == before + 1


def test_the_daily_budget_holds_across_tasks(world):
    world.script.on("work", "coder.double", work(DOUBLE, output_tokens=10_000))
    world.run_small().json()
    world.settings(daily_budget_usd=0.1)
    before, process = len(world.calls()), world.start(*world.small(), "--json")
    wait_for(lambda: world.task().status == "waiting", "the wait")
    assert world.task().lifecycle.until % 86400 == 0 and len(world.calls()) == before
    world.ask("pause", world.task().id).json()
    assert world.finish(process).json(3)["status"] == "paused"
    world.settings(daily_budget_usd=100)
    world.ask("resume", world.task().id).json()


def test_ctrl_c_pauses_and_loses_nothing(world):
    process = stalled(world)
    assert "Another command is driving" in world.cli("resume", world.task().id).refusal()
    os.killpg(process.pid, signal.SIGINT)
    assert world.finish(process).json(3)["status"] == "paused" and not world.processes()
    assert assert_goes_on(world)["unreported_usd"] == 0


def test_kill_9_leaves_no_process_and_loses_nothing(world):
    os.killpg(stalled(world).pid, signal.SIGKILL)
    wait_for(lambda: not world.processes(), "every process to end", 20)
    assert "Nothing is driving it" in world.ask("list").json()[0]["reason"]
    tidied = world.ask("gc").json()
    assert ["holds edits" in reason for reason in tidied["kept"].values()] == [True]
    assert assert_goes_on(world)["unreported_usd"] > 0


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


def test_a_child_that_a_call_leaves_behind_is_ended(world):
    world.script.on(
        "work", "coder.double", work(DOUBLE, "setsid nohup sleep 300 >/dev/null 2>&1 &")
    )
    world.run_small().json()
    assert not world.processes()


def test_siblings_that_pass_fail_and_are_rejected_give_one_outcome(world):
    def checker(name):
        return node(name, "double", **JUDGED, on_fail={"action": "loop_back"})

    world.script.on("judge", "*", team.reject("No."), team.OK)

    def lose_login(_):
        wait_for(
            lambda: sum(not j.ok for j in world.task().all(ev.AttemptJudged)) == 2,
            "both rejections",
        )
        return Refusal(401, "authentication_error")

    world.script.on("work", "coder.broken", lose_login)
    edges = [team.edge(name, "double", "on_failure") for name in "xy"]
    nodes = node("square"), node("broken"), node("double"), checker("x"), checker("y")
    task = world.ask(*world.small(*nodes, edges=edges)).json(3)
    world.script.on("work", "coder.broken", work())
    task = world.ask("resume", task["task"]).json()
    assert [loop["source"] for loop in task["loops"]] == ["coder.x", "coder.y"]
    assert (world.work_counts()["coder.square"], world.work_counts()["coder.double"]) == (1, 2)


def test_notify_hears_once_of_each_halt_and_cannot_harm_the_task(world):
    log = world.root / "notified"
    world.settings(
        notify=["sh", "-c", f"cat >> {log}; echo >> {log}; exit 1"], loop_limits={"total": 0}
    )
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    task = world.run_small().json(3)["task"]
    for _ in range(2):
        world.ask("resume", task, "--extra-loops", "1").json()
    told = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(note["task"], note["status"]) for note in told] == [(task, "blocked"), (task, "done")]


def test_a_fault_between_a_coders_answer_and_its_record_loses_no_work(world, monkeypatch):
    def fail_once(shop, node, *rest):
        if node.id == "coder.double":
            monkeypatch.setattr(nodes, "_store", store)
            raise OSError("The disk hiccups.")
        store(shop, node, *rest)

    store = nodes._store
    monkeypatch.setattr(nodes, "_store", fail_once)
    task = world.ask("resume", world.run_small().json(3)["task"]).json()
    assert world.changed(task) == {"double.sh"} and world.work_counts() == {"coder.double": 1}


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
