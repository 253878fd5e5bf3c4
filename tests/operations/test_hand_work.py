"""A person finishes a blocked task's work, and hands it back."""

import pytest

from graphlemon_dagster.agent.scripted.script import ApiError
from tests.support import team
from tests.support.team import DOUBLE, WRONG_DOUBLE, node, work

RIGHT = {"double.sh": "echo $(($1 * 2))\n"}


@pytest.fixture
def blocked(world):
    world.settings(loop_limits={"default": 1})
    world.script.on("work", "coder.double", work(WRONG_DOUBLE))
    task = world.ask(*world.small(node("double"), node("square"))).json(3)
    assert f"graphlemon export {task['task']}" in task["reason"]
    return task["task"]


def exported(world, task):
    (branch,) = world.ask("export", task).json()["branches"]
    return branch


def test_commits_on_the_unchecked_branch_are_gated_with_no_coders_call(world, blocked):
    mine, paid = world.commit_on(exported(world, blocked), RIGHT), len(world.calls())
    outcome = world.ask("resume", blocked)
    task = outcome.json()
    assert "Included 1 commit that" in outcome.err and task["commit"] == mine
    assert [call.kind for call in world.calls()[paid:]] == ["verdict"]
    assert world.changed(task) == {"double.sh", "square.sh"}
    assert world.git("log", "--format=%an %s", f"trunk..{mine}^") == f"Test User {team.GOAL}"


def test_an_export_that_nobody_touched_is_not_a_fix(world, blocked):
    exported(world, blocked)
    paid = len(world.calls())
    assert "Loop limit" in world.ask("resume", blocked).json(3)["reason"]
    assert len(world.calls()) == paid


def test_if_they_fail_the_loop_goes_on_from_them(world, blocked):
    mine = world.commit_on(exported(world, blocked), {"notes": "A lead.\n"})
    world.script.on("work", "coder.double", work("cat notes", DOUBLE))
    task = world.ask("resume", blocked).json()
    assert world.calls("work")[-1].tool_results[0] == "A lead."
    assert world.git("rev-parse", f"{task['commit']}^") == mine


def test_any_other_ref_can_be_named_also_one_on_a_newer_base(world, blocked):
    head = world.commit({"news": ""})
    world.git("branch", "mine")
    mine = world.commit_on("mine", RIGHT)
    assert "is not a branch" in world.ask("resume", blocked, "--from", "nope").refusal()
    task = world.ask("resume", blocked, "--from", "mine").json()
    assert (task["commit"], task["base_commit"]) == (mine, head)


@pytest.mark.real("claude")
def test_nodes_that_were_rejected_or_cut_off_count_as_finished_and_later_ones_still_run(world):
    world.settings(loop_limits={"default": 0})
    world.script.on("judge", "*", team.reject("No."))
    world.script.on("work", "coder.double", work(WRONG_DOUBLE))
    world.script.on("work", "coder.cut", ApiError(402, "billing_error"))
    nodes = node("double", **team.JUDGED), node("cut"), node("square", "double")
    task = world.ask(*world.small(*nodes)).json(3)["task"]
    world.commit_on(exported(world, task), RIGHT)
    paid = len(world.calls())
    assert world.changed(world.ask("resume", task).json()) == {"double.sh", "square.sh"}
    assert [call.node for call in world.calls()[paid:]] == ["coder.square", "final_verdict"]


def test_an_amended_fix_replaces_the_first_and_what_it_lacks_is_named(world, blocked):
    world.git("branch", "mine")
    world.commit_on("mine", {"double.sh": "echo 0\n"})
    world.ask("resume", blocked, "--from", "mine").json(3)
    world.git("branch", "--force", "mine", "trunk")
    mine = world.commit_on("mine", RIGHT)
    task = world.ask("resume", blocked, "--from", "mine").json()
    assert task["commit"] == mine and not world.calls("merge")
    assert (
        "The commits that were handed in lack the Coder's changes to square.sh." in task["warnings"]
    )
