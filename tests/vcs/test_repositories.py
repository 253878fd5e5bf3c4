"""Repositories as people really have them, and agents that do not behave."""

import pytest

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.vcs.checkout import Checkout
from graphlemon_dagster.vcs.worktree import Worktree
from graphlemon_dagster.work.workspace.clones import private_clone
from tests.support import team
from tests.support.programs import program
from tests.support.team import DOUBLE, SQUARE, node, work


def again(world, task, comment):
    world.script.on("work", "coder.double", work(f"echo '# {comment}' >> double.sh"))
    return world.ask("send-back", task["task"], "--node", "double", "--feedback", "More.").json()


def test_an_agent_that_uses_git_harms_nothing_and_its_work_is_collected(world):
    misuse = (
        f"{DOUBLE}; git add -A; git stash; git stash pop; git config user.name Agent; "
        "git config user.email a@b;"
        "git switch -c mine; git commit -qam wip; git init -q sub; echo kept > sub/file; "
        "sh -c 'echo junk > .gi'\"t\""
    )
    world.script.on("work", "coder.double", work(misuse))
    before = world.checkout()
    assert world.changed(world.run_small().json()) == {"double.sh", "sub/file"}
    assert world.checkout() == before and "mine" not in world.git("branch")


def test_a_commit_made_during_the_task_survives_and_is_not_delivered(world):
    world.script.on(
        "work", "coder.double", lambda _: world.commit({"late.txt": "x"}) and work(DOUBLE)
    )
    task = world.run_small().json()
    assert task["base_commit"] == world.git("rev-parse", "trunk~") and world.changed(task) == {
        "double.sh"
    }


def test_hooks_signing_a_missing_identity_and_a_hooks_variables_do_not_matter(world, monkeypatch):
    hooks = world.root / "hooks"
    hooks.mkdir()
    for name in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        (hooks / name).write_text("#!/bin/sh\nsleep 999\n")
        (hooks / name).chmod(0o755)
    world.git("config", "--remove-section", "user")
    config = f"[core]\nhooksPath = {hooks}\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
    (world.user / ".gitconfig").write_text(config)
    with monkeypatch.context() as inside_a_hook:
        inside_a_hook.setenv("GIT_DIR", str(world.root / "elsewhere"))
        inside_a_hook.setenv("GIT_INDEX_FILE", str(world.root / "index"))
        task = world.run_small().json()
    assert world.git("log", "-1", "--format=%an", task["branch"]) == "graphlemon"
    assert not (world.root / "index").exists()


def test_a_branch_that_is_checked_out_is_never_moved_and_what_is_built_on_it_is_kept(world):
    first = world.run_small().json()
    second = again(world, first, "one")
    assert second["branch"] == first["branch"] and second["commit"] != first["commit"]
    world.git("switch", second["branch"])
    third = again(world, first, "two")
    assert (
        third["branch"] == f"{first['branch']}-2"
        and world.git("rev-parse", "HEAD") == second["commit"]
    )
    world.git("switch", third["branch"])
    mine = world.commit({"mine.txt": "mine"})
    world.git("switch", "--detach", first["branch"])
    world.git("branch", "-f", first["branch"], "trunk")
    assert world.descends(again(world, first, "three")["commit"], mine)
    assert world.git("rev-parse", third["branch"]) == mine


@pytest.mark.parametrize(
    "shape", ["detached", "shallow", "partial", "subfolder", "linked worktree"]
)
def test_the_base_is_pinned_and_printed_from_any_kind_of_checkout(world, monkeypatch, shape):
    world.git("config", "uploadpack.allowFilter", "true")
    world.commit({"sub/file": "old"})
    head = world.commit({"sub/file": "new"})
    lacking = {"shallow": ["--depth=1"], "partial": ["--filter=blob:none"]}.get(shape, [])
    place = world.root / "我的 项目"
    if shape == "linked worktree":
        world.git("worktree", "add", "-q", "-b", "topic", str(place))
    else:
        world.git("clone", "-q", *lacking, world.repo.as_uri(), str(place))
    if shape == "detached":
        world.git("switch", "--detach", cwd=place)
    monkeypatch.chdir(place / "sub" if shape == "subfolder" else place)
    outcome = world.run_small()
    assert outcome.json()["base_commit"] == head and head[:12] in outcome.err
    assert world.git("rev-parse", outcome.json()["branch"] + "~", cwd=place) == head


def test_a_remote_base_is_fetched_into_the_private_clone_only(world):
    place = world.root / "clone"
    world.git("clone", "-q", str(world.repo), str(place))
    world.git("remote", "set-url", "origin", "../repo", cwd=place)
    known, newest = world.git("rev-parse", "HEAD"), world.commit({"new.txt": "x"})
    assert (
        world.run_small("--repo", place, "--base", "origin/trunk").json()["base_commit"] == newest
    )
    assert world.git("rev-parse", "origin/trunk", cwd=place) == known


def test_what_is_no_usable_repository_is_refused(world):
    (world.root / "empty").mkdir()
    assert "not in a git repository" in world.run_small("--repo", world.root / "empty").refusal()
    world.git("init", "-q", cwd=world.root / "empty")
    assert "no commits yet" in world.run_small("--repo", world.root / "empty").refusal()
    assert "is not a folder" in world.run_small("--repo", "nowhere").refusal()
    assert "is not a branch" in world.run_small("--base=--upload-pack=x").refusal()


def test_a_repository_that_was_moved_blocks_the_task_until_it_is_back(world):
    task = world.run_small("--detach").json()["task"]
    world.repo.rename(world.root / "moved")
    assert "is gone" in world.ask("resume", task).json(3)["reason"] and not world.calls()
    (world.root / "moved").rename(world.repo)
    world.ask("resume", task).json()


def test_litter_is_left_out_and_listed(world):
    world.commit({"PKG-INFO": "old\n", ".gitignore": "*.log\n"})
    (world.repo / ".env").write_text("TOKEN=1\n")
    world.settings(copy_files=[".env"])
    mess = (
        "test -e .env && mkdir -p a/__pycache__ env2/lib && touch a/__pycache__/x.pyc a/real.py "
        "env2/pyvenv.cfg env2/lib/site.py && ln -s env2 linked && mkdir cov docs && "
        "touch cov/new.html docs/log docs/guide.md a/lost.log"
    )
    world.script.on("work", "coder.double", work(DOUBLE, mess))
    set_up = "git log -1 --format=%s > PKG-INFO; touch deps.lock"
    tests = (
        "test -e .env && mkdir -p cov && mkdir -p docs && touch docs/log $(seq -f cov/%g.html 10)"
    )
    task = world.run_small("--setup-command", set_up, "--test-command", tests).json()
    assert world.changed(task) == {"double.sh", "a/real.py", "docs/guide.md"}
    (coder,) = (n for n in task["nodes"] if n["id"] == "coder.double")
    assert coder["left_out"] == [
        ".env",
        "PKG-INFO",
        "a/__pycache__/",
        "a/lost.log",
        "cov/",
        "cov/new.html",
        "deps.lock",
        "docs/log",
        "env2/",
        "linked",
    ]


def test_set_up_sees_the_tags_and_runs_again_on_the_changed_code(world):
    world.git("tag", "-am", "One", "v1.0")
    check = f"{team.CHECK} && grep -q '^v1.0-1-g' _version"
    task = world.ask(*world.small(check=check), "--setup-command", "git describe > _version").json()
    assert world.changed(task) == {"double.sh"}


def test_submodules_are_filled_in_and_never_changed(world):
    library = world.root / "library"
    world.git("clone", "-q", str(world.repo), str(library))
    world.git(
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@b",
        "commit",
        "--allow-empty",
        "-m",
        "Own",
        cwd=library,
    )
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    world.git("commit", "-qm", "Add a submodule")
    world.script.on(
        "work", "coder.double", work(f"test -e lib/half.sh && {DOUBLE}; echo x > lib/half.sh")
    )
    set_up = ("--setup-command", "git submodule update --init --recursive")
    task = world.run_small("--test-command", 'test "$(sh lib/half.sh 8)" = 4', *set_up).json()
    assert world.changed(task) == {"double.sh"}
    assert "lib/half.sh" in world.cli("report", task["task"]).out
    world.git("clone", "-q", str(world.repo), str(world.root / "bare-bones"))
    assert "git submodule update" in world.run_small("--repo", world.root / "bare-bones").refusal()


def test_large_files_are_filled_in_and_stay_in_lfs(world):
    program("git-lfs")
    world.git("lfs", "install", "--local", "--skip-repo")
    world.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old payload"})
    world.script.on(
        "work", "coder.double", work(f"grep -q payload old.bin && {DOUBLE}; echo new > new.bin")
    )
    task = world.run_small().json()
    assert "git-lfs" in world.git("show", f"{task['branch']}:new.bin")
    world.git("merge", task["branch"])
    assert (world.repo / "new.bin").read_text() == "new\n"


def test_a_required_filter_is_applied_and_its_failure_is_named(world):
    for name, value in {
        "clean": "tr a-z n-za-m",
        "smudge": "tr a-z n-za-m",
        "required": "true",
    }.items():
        world.git("config", f"filter.hide.{name}", value)
    world.commit({".gitattributes": "*.key filter=hide\n", "a.key": "abc\n"})
    world.script.on("work", "coder.double", work(DOUBLE, "cp a.key b.key"))
    assert world.git("show", f"{world.run_small().json()['branch']}:b.key") == "nop"
    world.git("config", "filter.hide.smudge", "false")
    assert "filter hide failed" in world.run_small().json(3)["reason"]


@pytest.mark.real("dagster")
def test_a_conflict_is_resolved_once_for_all_who_need_it(world):
    world.script.on("work", "coder.double", work(DOUBLE, "echo double > NOTES"))
    world.script.on("work", "coder.square", work(SQUARE, "echo square > NOTES"))
    world.script.on("merge", "*", work(content="Resolved, I say."), work("echo both > NOTES"))
    users = [node(name, "double", "square") for name in "xy"]
    task = world.ask(*world.small(node("double"), node("square"), *users)).json()
    assert world.git("show", f"{task['branch']}:NOTES") == "both"
    assert len(world.calls("merge")) == 2 and "NOTES" in world.calls("merge")[0].prompt


def test_conflict_markers_are_never_delivered_and_a_bad_merge_can_be_blamed(world):
    world.script.on("work", "coder.double", work(DOUBLE, "echo double > NOTES"))
    world.script.on("work", "coder.square", work(SQUARE, "echo square > NOTES"))
    stubborn = work("perl -ni -e 'print unless /^[<>]/' NOTES")
    world.script.on(
        "merge", "integrate", *[stubborn] * 3, work("echo one > NOTES"), work("echo both > NOTES")
    )
    team.jury(world.script, team.blame("integrate"))
    task = world.ask(*world.small(node("double"), node("square"), check="grep both NOTES")).json(3)
    assert "conflict in NOTES" in task["reason"] and not task["loops"]
    (loop,) = world.ask("resume", task["task"]).json()["loops"]
    assert loop["target"] == "integrate" and world.work_counts().total() == 2


def test_two_tasks_share_a_repository_and_the_limit_on_calls(world):
    world.settings(max_parallel=3)
    names = ["double", "a", "b", "c"]
    world.script.on("work", "*", lambda call: work(f"touch {call.node}"))
    running = [world.start(*world.small(*map(node, names)), "--json") for _ in range(2)]
    tasks = [world.finish(process).json() for process in running]
    assert all(len(world.changed(task)) == 4 and not task["loops"] for task in tasks)
    events = [event for task in tasks for event in world.task(task["task"]).since(0)]
    changes = [
        isinstance(e, ev.CallStarted) - isinstance(e, ev.CallEnded)
        for e in sorted(events, key=lambda e: e.at)
    ]
    assert 1 < max(sum(changes[:end]) for end in range(len(changes))) <= 3


def test_a_worktree_whose_work_cannot_be_saved_stays(world):
    def break_the_clone(_):
        (clone,) = world.home.glob("projects/*/clone.git")
        (clone / "refs/graphlemon" / world.task().id).write_text(
            world.git("rev-parse", "HEAD") + "\n"
        )
        return work(DOUBLE)

    world.script.on("work", "coder.double", break_the_clone)
    task = world.run_small().json(3)
    assert list(world.home.glob("worktrees/*/*/double.sh"))
    next(world.home.glob(f"projects/*/clone.git/refs/graphlemon/{task['task']}")).unlink()
    assert world.changed(world.ask("resume", task["task"]).json()) == {"double.sh"}
    assert world.work_counts() == {"coder.double": 1}


def test_a_folder_may_become_a_link(world):
    world.commit({"lib/a.txt": "a\n"})
    world.script.on(
        "work", "coder.double", work(DOUBLE, "mv lib new; echo b >> new/a.txt; ln -s new lib")
    )
    listed = world.git(
        "ls-tree", "-r", "--name-only", world.run_small().json()["branch"], "lib", "new"
    )
    assert listed.split() == ["lib", "new/a.txt"]


def test_a_branch_that_was_deleted_is_delivered_again(world):
    task = world.run_small().json()
    world.git("branch", "-D", task["branch"])
    world.ask(
        "send-back", task["task"], "--node", "final_verdict", "--feedback", "The same, please."
    ).json()
    assert world.git("rev-parse", task["branch"]) == task["commit"]


def test_a_worktree_that_a_crash_left_half_removed_can_be_made_again(world):
    clone = private_clone(Home(world.home), Checkout.containing(world.repo))
    commit, worktree = clone.pin("HEAD"), Worktree(clone, world.home / "worktrees/gate")
    (worktree.mark / "logs").mkdir(parents=True)
    worktree.create(commit, [clone.path / "objects"])
    assert world.git("rev-parse", "HEAD", cwd=worktree.path) == commit


def test_work_in_a_folder_that_the_tests_also_fill_is_not_dropped_in_silence(world):
    tests = "mkdir -p data/__pycache__; cd data; touch a b c d __pycache__/$$"
    world.script.on("work", "coder.double", work(DOUBLE, f"({tests})", "touch data/schema.json"))
    (warning,) = world.run_small("--test-command", tests).json()["warnings"]
    assert warning == "Changes by coder.double are not in the commit: data/schema.json."
