"""What `steer_task` and the board's buttons do, and how the UI words a message."""

import pytest

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.operations.actions import ACTIONS, act
from graphlemon_dagster.operations.ui_words import in_ui_words
from graphlemon_dagster.store.store import open_store
from tests.support import team
from tests.support.team import node, work


def do(world, action, **given):
    store = open_store()
    return act(store, store.journal(world.task().id), action, given)


def offered(world):
    return [name for name, action in ACTIONS.items() if action.fits(world.task())]


def test_a_field_of_another_action_is_refused_by_name(world):
    world.run_small().json()
    before = world.task().seq
    with pytest.raises(BadInput, match="send_back has no use for budget_usd, draft"):
        do(world, "send_back", feedback="Wrong.", budget_usd=1, draft=True)
    with pytest.raises(BadInput, match=r"cancel has no use for feedback\. It takes no field"):
        do(world, "cancel", feedback="Why.")
    assert world.task().seq == before


def test_an_action_that_does_nothing_fails_and_each_state_offers_what_fits(world):
    def refuses(*actions):
        before = world.task().seq
        for action in actions:
            with pytest.raises(BadInput):
                do(world, action)
        assert world.task().seq == before

    world.settings(approve=["documents"])
    world.run("--detach").json()
    assert offered(world) == ["pause", "cancel"]
    refuses("resume", "approve", "update", "pr", "retire")
    world.ask("resume", world.task().id).json(3)
    assert offered(world) == ["approve", "send_back", "fork", "cancel"]
    refuses("resume", "pause")
    do(world, "approve"), do(world, "pause")
    assert offered(world) == ["resume", "send_back", "fork", "cancel"]
    world.ask("resume", world.task().id).json()
    assert offered(world) == ["pr", "send_back", "update", "fork", "retire"]
    do(world, "retire")
    refuses("resume", "update", "retire", "cancel")
    do(world, "send_back", feedback="Again.", node="final_verdict")
    assert not world.ask("resume", world.task().id).json()["retired"]


@pytest.mark.parametrize("name", ["double", "名前"])
def test_a_node_is_named_as_dagsters_graph_shows_it(world, name):
    from graphlemon_dagster.jobs.task_job import build_task_job

    world.script.on("work", f"coder.{name}", work(team.DOUBLE))
    world.ask(*world.small(node(name))).json()
    (op,) = (op for op in build_task_job(world.task()).nodes if op.name.startswith("coder"))
    assert op.definition.description.startswith(f"coder.{name}: Do")
    assert do(world, "fork", node=op.name).launch.fork_point == f"coder.{name}"


def test_a_job_shows_a_cost_only_while_it_is_true(world):
    from graphlemon_dagster.jobs.task_job import build_task_job

    world.run_small().json()
    assert "$0.02" in build_task_job(world.task()).description
    job = build_task_job(do(world, "send_back", feedback="Again."))
    assert "$" not in job.description and "cost_usd" not in job.metadata


def test_a_loop_limit_that_can_match_nothing_is_told_of(world):
    usable = ["coder:*", "planner:sdd", "coder:impl", "validator:final_verdict:total"]
    idle = ["coder:sdd", "coder:impl:total", "planner:sd", "coder:"]
    world.settings(loop_limits=dict.fromkeys(usable + idle, 1))
    told = world.run("--detach").err
    assert [key for key in usable + idle if f'"{key}" matches no node' in told] == idle
    assert '"planner:sdd" matches no node' in world.run("--detach", "--quick").err


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Fix that, then run `graphlemon resume a-1`.", "Fix that, then press Resume."),
        (
            "Run `graphlemon resume a-1` to try it again, or `graphlemon send-back a-1 --node NODE "
            "--feedback TEXT`.",
            "Press Resume to try it again, or Send back.",
        ),
        (
            "Choose a total, to pass as `--budget USD`.",
            "Choose a total, to pass as “Budget in USD”.",
        ),
        ("Give `--check` or `--test-command`.", "Give “Check” or “Test command”."),
        ("Try again with --check or `--checks`", "Try again with --check or `--checks`"),
        ("A log: `graphlemon pr --tries 3`", "A log: Open a pull request"),
    ],
)
def test_a_message_names_the_button_and_the_field(message, reworded):
    assert in_ui_words(message) == reworded
