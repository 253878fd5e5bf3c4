"""A task that loops and repairs a Skill is killed after each of its journal's appends in turn.

The store, git and the checks are real. To afford a hundred tasks, the agent is a fake, and the
steps of a run are called in order without Dagster. `benchmarks/soak.py` kills the real thing.
"""

import json
import multiprocessing
import os
import shutil
import subprocess
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from graphlemon_dagster.agent.exchange import Reply
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.jury import JURORS
from graphlemon_dagster.driver import Driver
from graphlemon_dagster.jobs.executor import end_run
from graphlemon_dagster.rehearsal.script import Heard
from graphlemon_dagster.store.database import Database, sqlite_url
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work import retry
from graphlemon_dagster.work.launching import Launch, prepare
from graphlemon_dagster.work.nodes import run_node
from graphlemon_dagster.work.team import Team
from graphlemon_dagster.work.workshop import Claude, Workshop, Worktrees
from tests import team
from tests.team import DOUBLE, WRONG_DOUBLE, node, plan, work

LESSON, KILLED, SHARES = "Try it first.", 9, 4
NO_RUNS = SimpleNamespace(get_run_records=lambda *_, **__: [])


def fake_agent(script, log):
    def call(request):
        names = [request.headers[f"X-Graphlemon-{part}"] for part in ("Task", "Call", "Node")]
        with log.open("a") as file:
            print(json.dumps(names[1:]), file=file)
        *shell, answer = script.reply_to(Heard(*names, "", request.system_prompt, "", [])).uses
        for use in shell:
            subprocess.run(
                use.arguments["command"], shell=True, cwd=request.place.worktree, check=True
            )
        return Reply(answer.arguments, None, 0.01, "", True)

    return call


def drive(world, home, dies_after):
    store = Store(home, Database(home, sqlite_url(home)))
    if not store.briefs():
        request = Launch(team.GOAL, world.repo, flags={"test_command": "sh test.sh"}, quick=True)
        launched = prepare(store, request, lambda _: None)
        store.journal(launched.task).append(launched)
    journal, appends, write = store.journal(store.briefs()[0]["task"]), count(1), Journal._write

    def write_and_die(*arguments):
        written = write(*arguments)
        return os._exit(KILLED) if next(appends) == dies_after else written

    Journal._write = write_and_die
    claude = Claude(fake_agent(world.script, home.path / "calls"), Worktrees(home))
    shop = Workshop(store, journal, claude, Team(home), journal.read().settings.loop_limits, print)
    while run := Driver(store, NO_RUNS, journal, detached=False).advance():
        for node_id in run.nodes:
            run_node(shop, node_id)
        if not run.nodes:
            retry.check_limits(shop)
            for juror in JURORS:
                retry.vote(shop, juror)
            for step in (retry.tally, retry.fix_skills, retry.send_back):
                step(shop)
        end_run(journal, run.run_id, None)


def in_a_process(*arguments):
    process = multiprocessing.get_context("fork").Process(target=drive, args=arguments)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.parametrize("share", range(SHARES))
def test_a_crash_after_any_append_costs_no_call_twice(world, share):
    on = world.script.on
    on("plan", "plan_code", plan(node("double"), node("square", **team.JUDGED)))
    on("work", "coder.double", lambda call: work(DOUBLE if LESSON in call.system else WRONG_DOUBLE))
    on("fix-skill", "*", team.lesson(LESSON))
    team.jury(world.script, team.blame("coder.double", "skill_defect"))
    for appends in count(1 + share, SHARES):
        home = Home(shutil.copytree(world.home, world.root / f"home-{appends}"))
        home.create()
        if (code := in_a_process(world, home, appends)) == 0:
            break
        assert (code, in_a_process(world, home, None)) == (KILLED, 0)

        database = Database(home, sqlite_url(home))
        (task,) = Store(home, database).tasks()
        database.close()
        assert task.status == "done", f"after append {appends}: {task.lifecycle.reason}"
        calls = Counter(
            tuple(json.loads(line)) for line in (home.path / "calls").read_text().splitlines()
        )
        assert calls.pop(("work", "coder.double")) == 2 and set(calls.values()) == {1}, appends
        assert len(task.all(ev.LoopBackTriggered)) == 1 and not list(home.worktrees.glob("*"))
        assert len(Team(home).library(task.launch.project).adopted()) == 1
        delivered = task.output("deliver")
        assert [name for name in world.branches() if task.id in name] == [delivered.branch]
        assert world.git("show", f"{delivered.branch}:double.sh") == "echo $(($1 * 2))"
    assert appends > 60
