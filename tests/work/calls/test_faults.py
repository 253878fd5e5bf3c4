"""An outage is not a verdict: it uses up no attempt, casts no vote and loses no work."""

import os
import time

import pytest

from graphlemon_dagster.agent.scripted.script import ApiError, Turns, Use
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.store.store import open_store
from graphlemon_dagster.work.calls import asking
from graphlemon_dagster.work.nodes import running
from tests.support import team
from tests.support.programs import program
from tests.support.team import DOUBLE, JUDGED, STALLS, WRONG_DOUBLE, node, plan, usage_limit, work
from tests.support.world import wait_for

pytestmark = pytest.mark.real("claude")

OVERLOADED = ApiError(529, "overloaded_error")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(asking.PAUSES, "outage", (0, 0))
    monkeypatch.setattr(asking, "FIRST_WAIT_SECONDS", 0.5)


@pytest.mark.real("dagster")
def test_a_usage_limit_on_any_kind_of_call_is_waited_out(subscriber, impatient, monkeypatch):
    # A run that must wait cancels itself, which a quick watcher must not take for Terminate.
    monkeypatch.setattr("graphlemon_dagster.jobs.engine.termination.LOOK_SECONDS", 0.01)
    on, limit = subscriber.script.on, usage_limit(1)
    on("plan", "plan_code", limit, plan(node("double", **JUDGED)))
    on("work", "coder.double", limit, work(WRONG_DOUBLE), work(DOUBLE))
    on("judge", "*", limit, team.OK)
    on("juror-linkage", "*", limit, team.blame("coder.double"))
    outcome = subscriber.ask("run", team.GOAL, "--quick", "--check", team.CHECK)
    assert len(outcome.json()["loops"]) == 1 and "subscription" in outcome.err
    task = subscriber.task()
    waits = task.all(ev.TaskWaiting)
    assert len(waits) == 4 and len(task.all(ev.VoteCast)) == 2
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
    world.script.on("work", "coder.double", ApiError(429, "rate_limit_error"), talk)
    world.run_small().json()
    assert len(world.task().all(ev.TaskWaiting)) == 1


def test_overload_is_retried_and_then_blocks(world, impatient):
    world.script.on("work", "coder.double", OVERLOADED)
    task = world.run_small().json(3)
    assert "gave up after 3 tries" in task["reason"] and not task["loops"]
    failures = iter([ApiError(500, "api_error")])
    world.script.on("work", "coder.double", lambda _: next(failures, work(DOUBLE)))
    assert {n["attempts"] for n in world.ask("resume", task["task"]).json()["nodes"]} == {1}


def test_a_429_that_never_ends_blocks_with_the_apis_words(world, monkeypatch):
    monkeypatch.setattr(asking, "FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(asking, "MOST_WAITS", 2)
    refusal = ApiError(429, "rate_limit_error", fields={"message": "The team's quota is 0."})
    world.script.on("work", "coder.double", *[refusal] * 4, work(DOUBLE))
    task = world.run_small().json(3)
    assert "after 2 waits" in task["reason"] and "The team's quota is 0." in task["reason"]
    world.ask("resume", task["task"]).json()
    waits = world.task().all(ev.TaskWaiting)
    assert len(waits) == 3 and all("quota is 0" in wait.reason for wait in waits)


SPEND_CAP = {"details": {"error_code": "enforced_spend_limit_reached"}}


@pytest.mark.parametrize(
    ("status", "kind", "fields"),
    [
        (400, "invalid_request_error", {"message": "You have reached your API usage limits."}),
        (402, "billing_error", {"message": "The card was declined."}),
        (403, "permission_error", {"message": "This organization is not allowed."}),
        (
            429,
            "rate_limit_error",
            {"message": "You have reached your API usage limits."} | SPEND_CAP,
        ),
    ],
)
def test_an_error_that_cannot_pass_blocks_at_once(world, impatient, status, kind, fields):
    world.script.on("work", "coder.double", ApiError(status, kind, fields=fields))
    assert fields["message"] in world.run_small().json(3)["reason"]
    assert len(world.task().all(ev.CallStarted)) == 1 and not world.task().all(ev.TaskWaiting)


def test_one_401_is_a_token_that_renews(world):
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "10"
    world.script.on("verdict", "*", ApiError(401, "authentication_error"), team.PASS)
    world.run_small().json()
    assert [end.fault for end in world.task().all(ev.CallEnded)] == [None, None]


def test_a_lost_login_blocks_soon_with_the_remedy(world):
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "10"
    world.script.on("verdict", "*", ApiError(401, "authentication_error"))
    task = world.run_small().json(3)
    assert "log in with `claude`" in task["reason"] and len(world.calls("verdict")) <= 6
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


def test_a_child_that_a_call_leaves_behind_is_ended(world):
    program("setsid")
    world.script.on(
        "work", "coder.double", work(DOUBLE, "setsid nohup sleep 300 >/dev/null 2>&1 &")
    )
    world.run_small().json()
    assert not world.processes()


@pytest.mark.real("dagster")
def test_siblings_that_pass_fail_and_are_rejected_give_one_outcome(world):
    def checker(name):
        return node(name, "double", **JUDGED, on_fail={"action": "loop_back"})

    world.script.on("judge", "*", team.reject("No."), team.OK)

    def lose_login(_):
        wait_for(
            lambda: sum(not j.ok for j in world.task().all(ev.AttemptJudged)) == 2,
            "both rejections",
        )
        return ApiError(401, "authentication_error")

    world.script.on("work", "coder.broken", lose_login)
    edges = [team.edge(name, "double", "on_failure") for name in "xy"]
    nodes = node("square"), node("broken"), node("double"), checker("x"), checker("y")
    task = world.ask(*world.small(*nodes, edges=edges)).json(3)
    world.script.on("work", "coder.broken", work())
    task = world.ask("resume", task["task"]).json()
    assert [loop["source"] for loop in task["loops"]] == ["coder.x", "coder.y"]
    assert (world.work_counts()["coder.square"], world.work_counts()["coder.double"]) == (1, 2)


def test_a_fault_between_a_coders_answer_and_its_record_loses_no_work(world, monkeypatch):
    def fail_once(step, task, node, result):
        if node.id == "coder.double":
            monkeypatch.setattr(running, "_stored", stored)
            raise OSError("The disk hiccups.")
        return stored(step, task, node, result)

    stored = running._stored
    monkeypatch.setattr(running, "_stored", fail_once)
    task = world.ask("resume", world.run_small().json(3)["task"]).json()
    assert world.changed(task) == {"double.sh"} and world.work_counts() == {"coder.double": 1}


def test_calls_that_die_hold_only_what_their_tokens_cost(world, impatient):
    def kill_claude(_):
        (claude,) = (p for p in world.processes() if p.name() == "claude")
        claude.kill()
        return work()

    begins = Turns((Use("Bash", {"command": DOUBLE}),), output_tokens=1000)
    world.script.on("plan", "plan_code", plan(node("double")))
    world.script.on("work", "coder.double", *[begins, kill_claude] * 2, work())
    task = world.ask("run", team.GOAL, "--quick", "--check", team.CHECK).json()
    planned = world.task().all(ev.CallEnded)[0].cost_usd  # of 100 tokens
    assert task["unreported_usd"] == 0 and task["estimated_usd"] == pytest.approx(20 * planned)
    assert task["cost_usd"] == pytest.approx(23 * planned)
    assert open_store().spent_since(0) == pytest.approx(task["cost_usd"])
    assert "is estimated from the tokens" in world.cli("report", task["task"]).out
