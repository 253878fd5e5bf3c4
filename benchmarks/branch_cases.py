"""The commands that work on people's commits, each with a task that is ready for it.

A case is a context manager. It gives a `Case`, and checks what is particular to it when it is left.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.github import github_for
from tests.support.team import DOUBLE, WRONG_DOUBLE, node, work

RIGHT_DOUBLE = "echo $(($1 * 2))"
BOTH = {"double.sh", "square.sh"}


@dataclass(frozen=True)
class Case:
    command: tuple
    # The kinds of the calls that the command has to pay for, in order.
    calls: tuple = ()


@contextmanager
def update(world):
    with _updated(world, "echo news > news") as command:
        yield Case(command)


@contextmanager
def update_with_a_conflict(world):
    world.script.on("merge", "*", work(DOUBLE))
    with _updated(world, "echo 'echo theirs' > double.sh") as command:
        yield Case(command, ("merge", "verdict"))


@contextmanager
def pr(world):
    task = _delivered(world)
    with github_for(world) as github:
        yield Case(("pr", task["task"]))
        _assert_one_pull_request(world, github, _assert_delivered(world, task, BOTH))


@contextmanager
def pr_after_peoples_commits(world):
    """Those commits must pass the gate before anything is pushed."""
    task = _delivered(world)
    commits = _add_peoples_commits(world, task)
    with github_for(world) as github:
        yield Case(("pr", task["task"]))
        done = _assert_delivered(world, task, BOTH | {"mine", "theirs"}, *commits)
        _assert_one_pull_request(world, github, done)


@contextmanager
def resume_after_a_fix(world):
    task, fix = _fixed_by_hand(world)
    yield Case(("resume", task["task"]), ("verdict",))
    assert _assert_delivered(world, task, BOTH)["commit"] == fix, "The fix is not the delivery."


@contextmanager
def check_after_a_fix(world):
    task, fix = _fixed_by_hand(world)
    events = world.cli("logs", task["task"]).out
    yield Case(("check", task["task"], "--ref", fix))
    assert world.cli("logs", task["task"]).out == events, "`check` has changed the task."
    assert [world.git("rev-parse", name) for name in world.branches()] == [fix], "A branch moved."


CASES = (
    update,
    update_with_a_conflict,
    pr,
    pr_after_peoples_commits,
    resume_after_a_fix,
    check_after_a_fix,
)


@contextmanager
def _updated(world, change_of_the_base):
    task = _delivered(world)
    commits = _add_peoples_commits(world, task)
    base = world.colleague("trunk", change_of_the_base)
    yield "update", task["task"]
    done = _assert_delivered(world, task, BOTH | {"mine", "theirs"}, base, *commits)
    assert done["base_commit"] == base, "The base has not moved."


def _launch(world):
    return world.ask(*world.small(node("double"), node("square")), "--test-command", "sh test.sh")


def _delivered(world):
    world.add_origin()
    return _launch(world).json()


def _add_peoples_commits(world, task):
    """One is here and one is on the remote, and neither holds the other."""
    world.git("push", "-q", "origin", task["branch"])
    mine = world.commit_on(task["branch"], {"mine": "mine\n"})
    return mine, world.colleague(task["branch"], "echo theirs > theirs")


def _fixed_by_hand(world):
    world.settings(loop_limits={"total": 0})
    world.script.on("work", "coder.double", work(WRONG_DOUBLE))
    task = _launch(world).json(3)
    (branch,) = world.ask("export", task["task"]).json()["branches"]
    return task, world.commit_on(branch, {"double.sh": f"{RIGHT_DOUBLE}\n"})


def _assert_delivered(world, before, files, *ancestors):
    task = world.ask("show", before["task"]).json()
    assert task["status"] == "done", f"The task is {task['status']}: {task['reason']}"
    assert task["branch"] == f"graphlemon/{task['task']}", f"The branch is {task['branch']}."
    assert world.git("rev-parse", task["branch"]) == task["commit"], "The branch is elsewhere."
    kept = filter(None, (before["base_commit"], before["commit"], *ancestors))
    assert world.descends(task["commit"], *kept), "The branch has lost a commit."
    assert world.changed(task) == files, f"The branch changes {world.changed(task)}."
    assert world.git("show", f"{task['commit']}:double.sh") == RIGHT_DOUBLE, "double.sh is wrong."
    return task


def _assert_one_pull_request(world, github, task):
    urls = [pull["url"] for pull in github.pulls]
    assert urls == [task["pull_request"]], f"GitHub has {urls}, the task {task['pull_request']}."
    pushed = world.git("rev-parse", github.pulls[0]["headRefName"], cwd=world.origin)
    assert pushed == task["commit"], "The pull request lacks the delivered commit."
