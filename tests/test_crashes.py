"""A task that loops and repairs a Skill is resumed from the disk as each of its appends left it.

The store, git and the checks are real. To afford so many tasks, `claude` and Dagster are the fakes.
`benchmarks/soak.py` kills the real thing.
"""

import json
import shutil
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.driver import Driver
from graphlemon_dagster.operations import after_delivery, steer
from graphlemon_dagster.operations.launch import prepare
from graphlemon_dagster.operations.options import Launch, Resumption, SendingBack
from graphlemon_dagster.operations.send_back import send_back
from graphlemon_dagster.store.database import Database, sqlite_url
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.branch.github import GitHub
from graphlemon_dagster.work.workspace.clones import task_clone
from tests.support import team
from tests.support.fakes import NO_RUNS, fake_agent, run_in_order
from tests.support.team import DOUBLE, WRONG_DOUBLE, node, plan, work

LESSON, SHARES = "Try it first.", 4


@contextmanager
def opened_store(world):
    (home := Home(world.home)).create()
    with closing(Database(home, sqlite_url(home))) as database:
        yield Store(home, database)


def drive(world):
    """As a new process would, with nothing in memory. Gives the task as it ends."""

    def logged_agent(request):
        with (world.home / "calls").open("a") as file:
            names = [request.headers[f"X-Graphlemon-{part}"] for part in ("Call", "Node")]
            print(json.dumps(names), file=file)
        return fake_agent(world.script)(request)

    with opened_store(world) as store:
        if not store.briefs():
            request = Launch(goal=team.GOAL, repo=world.repo, test_command="sh test.sh", quick=True)
            launched = prepare(store, request, lambda _: None)
            store.journal(launched.task).append(launched)
        journal = store.journal(store.briefs()[0]["task"])
        while Driver(store, NO_RUNS, journal, detached=False).advance():
            run_in_order(store, journal, logged_agent)
        return journal.read()


def after_each_crash(world, monkeypatch, share=0, shares=1):
    """Drives the task once, and then again from the disk as it was after each append."""
    disks, write = [], Journal._write
    folders = [world.home, world.repo, *world.root.glob("origin.git")]

    def write_and_copy(*arguments):
        written = write(*arguments)
        disks.append(disk := world.root / f"after-append-{len(disks) + 1}")
        for folder in folders if len(disks) % shares == share else ():
            shutil.copytree(folder, disk / folder.name, symlinks=True)
        return written

    monkeypatch.chdir(world.root)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_write", write_and_copy)
        drive(world)
    assert len(disks) > 12 * shares
    for disk in filter(Path.exists, disks):
        for folder in folders:
            shutil.rmtree(folder)
            (disk / folder.name).rename(folder)
        task = drive(world)
        assert task.status == "done", f"{disk.name}: {task.lifecycle.reason}"
        assert not list(world.home.glob("worktrees/*"))
        lines = (world.home / "calls").read_text().splitlines()
        yield task, Counter(tuple(json.loads(line)) for line in lines)


@pytest.mark.parametrize("share", range(SHARES))
def test_a_crash_after_any_append_costs_no_call_twice(world, monkeypatch, share):
    on = world.script.on
    on("plan", "plan_code", plan(node("double"), node("square", **team.JUDGED)))
    on("work", "coder.double", lambda call: work(DOUBLE if LESSON in call.prompt else WRONG_DOUBLE))
    on("fix-skill", "*", team.lesson(LESSON))
    team.jury(world.script, team.blame("coder.double", "skill_defect"))
    for task, calls in after_each_crash(world, monkeypatch, share, SHARES):
        assert calls.pop(("work", "coder.double")) == 2 and set(calls.values()) == {1}
        assert len(task.all(ev.LoopBackTriggered)) == 1
        clone = task_clone(home := Home(world.home), task)
        assert len(RoleRegistry(home).library(clone, task.base).adopted()) == 1
        delivered = task.output("deliver")
        assert world.branches() == [delivered.branch]
        assert world.git("show", f"{delivered.branch}:double.sh") == "echo $(($1 * 2))"


def test_nor_does_one_in_an_update_a_send_back_and_a_push(world, monkeypatch):
    monkeypatch.setattr(GitHub, "is_installed", lambda: False)
    world.add_origin()
    first = drive(world).output("deliver")
    mine = world.commit_on(first.branch, {"mine": ""})
    head = world.colleague("trunk", "echo 'echo theirs' > double.sh")
    world.script.on("merge", "*", work(DOUBLE))
    world.script.on("work", "coder.square", work("echo '# Squares.' >> square.sh"))
    (world.home / "calls").unlink()
    with opened_store(world) as store:
        journal = store.journal(store.briefs()[0]["task"])
        after_delivery.update(store, journal, None)
        send_back(store, journal, SendingBack(feedback="Say what it does.", node="square"))
        after_delivery.push_later(store, journal, draft=False)
    for task, calls in after_each_crash(world, monkeypatch):
        assert sorted(kind for kind, _ in calls.elements()) == ["merge", "verdict", "work"]
        commit = task.output("deliver").commit
        assert world.branches() == [first.branch] and world.descends(commit, mine, head)
        assert world.git("rev-parse", first.branch, cwd=world.origin) == commit


def test_nor_does_one_after_work_is_handed_back(strict, monkeypatch):
    strict.script.on("work", "coder.double", work(WRONG_DOUBLE))
    drive(strict)
    strict.git("branch", "mine")
    mine = strict.commit_on(
        "mine", {"double.sh": "echo $(($1 * 2))", "square.sh": "echo $(($1 * $1))"}
    )
    (strict.home / "calls").unlink()
    with opened_store(strict) as store:
        steer.resume(store, store.journal(store.briefs()[0]["task"]), Resumption(from_ref="mine"))
    for task, calls in after_each_crash(strict, monkeypatch):
        assert [*calls.elements()] == [("verdict", "final_verdict")]
        assert strict.git("rev-parse", task.output("deliver").branch) == mine
