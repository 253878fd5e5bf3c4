"""What the commands print."""

import json
import os
import pty
import subprocess

import pytest

from tests.support import team
from tests.support.team import CHECK, work
from tests.support.world import COMMAND


@pytest.mark.parametrize(
    ("args", "error"),
    [
        (["run"], "The goal is empty"),
        (["run", "x", "--goal-file", "y"], "not both"),
        (["run", "--goal-file", "absent"], "Cannot read absent"),
        (["run", "x", "--budget", "0"], "budget_usd: Input should be greater than 0"),
        (["run", "x", "--fix-failing"], "needs a test command"),
        (["run", "\udcff"], "not valid UTF-8"),
        (["run", "x", "--bugdet", "1"], "--budget"),
        (["show", "%"], "There is no task '%'"),
        (["worker"], 'needs executor = "celery"'),
        (["copy-store"], "Set database_url"),
        (["skills", "diff", "nope"], "There is no Skill"),
    ],
)
def test_a_bad_command_gets_one_plain_message(world, args, error):
    assert error in world.cli(*args).refusal()


@pytest.mark.real("claude")
def test_list_show_and_logs(world):
    world.script.on("work", "coder.double", work(team.DOUBLE, r"printf '\033]0;title\007'"))
    done = world.run_small().json()
    queued = world.ask("run", "Other work", "--detach").json()
    assert [task["task"] for task in world.ask("list").json()] == [queued["task"], done["task"]]
    assert [t["goal"] for t in world.ask("list", "--status", "DONE", "--repo", ".").json()] == [
        team.GOAL
    ]
    assert world.ask("show", done["branch"]).json() == world.ask("show", "ADD").json() == done
    assert f"git merge {done['branch']}" in world.cli("show", "add").out
    assert "deliver: settled" in world.cli("logs", "add").out
    calls = world.cli("logs", "add", "double", "--prompts").out
    assert "You are the Coder" in calls and "> double.sh" in calls and "\x1b" not in calls
    assert f"| your check: `{CHECK}` | fails | passes" in world.cli("logs", "add", "acceptance").out


def test_a_terminal_gets_the_live_graph(world):
    world.script.on("work", "coder.double", work(team.WRONG_DOUBLE), work(team.DOUBLE))
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
    with subprocess.Popen(
        [COMMAND, *world.small(), "--json"], stdout=subprocess.PIPE, stderr=theirs, env=env
    ) as process:
        os.close(theirs)
        shown = subprocess.run(["cat"], stdin=ours, capture_output=True).stdout.decode()
        assert json.loads(process.stdout.read())["status"] == "done"
    os.close(ours)
    assert all(
        part in shown
        for part in ("▶", "✓   coder.double", "attempt 2", "6 of 6 nodes", "↺ final_verdict")
    )
