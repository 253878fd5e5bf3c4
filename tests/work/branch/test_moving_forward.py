"""A delivered branch only moves forward, with whatever people have done to it and to its base."""

import pytest

from graphlemon_dagster.core import events as ev
from tests.support import team
from tests.support.team import CHECK, DOUBLE, SQUARE, node, work

COMMENT = "echo '# Doubles.' >> double.sh"


def send_back(world, task, *flags):
    return world.ask(
        "send-back", task["task"], "--node", "double", "--feedback", "Say why.", *flags
    )


def subjects(world, task):
    return world.git("log", "--format=%s", f"trunk..{task['branch']}").split("\n")


@pytest.mark.real
def test_a_send_back_builds_on_peoples_commits_here_and_on_the_remote(world):
    world.add_origin()
    world.script.on("work", "coder.double", work(DOUBLE), work("cat mine theirs", COMMENT))
    first = world.ask(*world.small(node("double"), node("square"))).json()
    world.git("push", "-q", "origin", first["branch"])
    mine = world.commit_on(first["branch"], {"mine": "mine\n", "square.sh": "echo by hand\n"})
    theirs = world.colleague(first["branch"], "echo theirs > theirs")
    outcome = send_back(world, first)
    task = outcome.json()
    assert "Included 2 commits" in outcome.err and task["branch"] == first["branch"]
    assert world.calls("work")[-1].tool_results[0].split() == ["mine", "theirs"]
    assert world.descends(task["commit"], mine, theirs) and world.work_counts()["coder.square"] == 1
    assert world.git("show", f"{task['branch']}:square.sh") == "echo by hand"
    assert world.git("log", "--format=%an", "--merges", task["branch"]) == "Test User"
    world.git("push", "-q", "origin", task["branch"])


def test_commits_that_arrive_while_it_runs_pass_the_gate_too(strict):
    def meanwhile(_):
        strict.commit_on(first["branch"], {"half.sh": "echo 0\n"})
        return work(COMMENT)

    strict.script.on("work", "coder.double", work(DOUBLE), meanwhile)
    first = strict.run_small("--test-command", "sh test.sh").json()
    assert "test command" in send_back(strict, first).json(3)["reason"]
    assert strict.branches() == [first["branch"]] and subjects(strict, first)[0] == "Change half.sh"
    strict.commit_on(first["branch"], {"half.sh": "echo $(($1 / 2))\n"})
    task = strict.ask("resume", first["task"]).json()
    assert len(subjects(strict, task)) == 4 and strict.work_counts()["coder.double"] == 2


def test_a_dependent_that_has_nothing_to_add_is_not_rejected(world):
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    square = node("square", "double", **team.checked_by("has_changes"))
    task = send_back(world, world.ask(*world.small(node("double"), square)).json()).json()
    assert len(task["loops"]) == 1 and len(subjects(world, task)) == 2


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_after_a_merge_it_starts_from_the_base_branch(world, how):
    world.add_origin()
    world.commit({"tests/test_old.sh": "true\n"})
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.run("--quick").json()
    world.git("push", "-q", "origin", "trunk", first["branch"])
    world.colleague("trunk", f"git merge -q {how} origin/{first['branch']}")
    head = world.colleague("trunk", "echo 'echo $((2 * $1))' > double.sh; git rm -qr tests")
    task = send_back(world, first).json()
    assert task["base_commit"] == head and world.changed(task) == {"double.sh"}
    assert world.git("rev-parse", f"{task['commit']}^") == head and not task["warnings"]
    assert (task["branch"] == first["branch"]) == (how == "--no-ff")
    assert world.descends(first["branch"], first["commit"])
    assert "and shows the change" in world.cli("report", task["task"]).out
    world.script.on("work", "coder.double", work("echo '# More.' >> double.sh"))
    assert send_back(world, task).json()["branch"] == task["branch"]


def test_a_clean_update_costs_no_call_and_runs_the_gate_again(world):
    world.add_origin()
    world.script.on("verdict", "*", team.passing_verdict(reservations=["It is slow."]))
    first = world.run("--quick").json()
    head, paid = world.colleague("trunk", "echo news > news"), len(world.calls())
    task = world.ask("update", first["task"]).json()
    assert world.descends(task["commit"], head, first["commit"]) and task["base_commit"] == head
    assert len(world.calls()) == paid and len(world.task().attempts["acceptance"]) == 2
    assert (
        world.changed(task) == {"double.sh", "square.sh"} and task["warnings"] == first["warnings"]
    )
    assert world.ask("update", first["task"]).json()["commit"] == task["commit"]
    world.git("merge", "-q", task["branch"])
    assert "is merged already" in world.ask("update", first["task"]).refusal()


def test_a_conflict_costs_a_merge_call_and_a_new_verdict(world):
    first = world.run_small().json()
    world.git("branch", "release")
    world.commit_on("release", {"double.sh": "echo theirs\n"})
    world.script.on("merge", "*", work(DOUBLE))
    task = world.ask("update", first["task"], "--onto", "release").json()
    assert [call.kind for call in world.calls()] == ["work", "verdict", "merge", "verdict"]
    assert world.descends(task["commit"], "release", first["commit"])
    assert world.task().base_branch == "release"
    assert "A model resolved merge conflicts" in world.calls("verdict")[-1].prompt
    assert "A model resolved merge conflicts" in world.cli("report", task["task"]).out


def test_a_failure_after_an_update_is_mended_on_the_merged_code(world):
    world.commit({"two.sh": "two=2\n"})
    uses = "echo '. ./two.sh; echo $(($1 * {}))' > double.sh"
    world.script.on(
        "work", "coder.double", work(uses.format("two")), work("cat two.sh", uses.format("pair"))
    )
    first = world.run_small().json()
    head = world.commit({"two.sh": "pair=2\n"})
    task = world.ask("update", first["task"]).json()
    assert world.calls("work")[-1].tool_results[0] == "pair=2" and world.task().all(ev.VoteCast)
    assert world.descends(task["commit"], head, first["commit"])


def test_a_task_that_has_not_delivered_can_be_updated_too(strict):
    strict.script.on("work", "coder.double", work("echo '. ./later.sh' > double.sh"))
    task = strict.run_small().json(3)
    assert "has the head of trunk already" in strict.ask("update", task["task"]).refusal()
    head = strict.commit({"later.sh": "echo $(($1 * 2))\n"})
    task = strict.ask("update", task["task"]).json()
    assert strict.git("rev-parse", f"{task['commit']}^") == head and len(strict.calls("work")) == 1


def test_a_fork_of_later_work_keeps_what_is_below_it(world):
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.ask(*world.small(node("double"), node("square")), "--branch", "doubling").json()
    world.commit_on("doubling", {"mine": ""})
    task = send_back(world, first).json()
    world.script.on("work", "coder.square", work(SQUARE, "echo '# Squares.' >> square.sh"))
    fork = world.ask("fork", task["task"], "square").json()
    assert (
        world.changed(fork) == {"double.sh", "square.sh", "mine"} and fork["branch"] != "doubling"
    )
    assert "# Doubles." in world.git("show", f"{fork['branch']}:double.sh")
    assert world.git("rev-parse", "doubling") == task["commit"]


def test_a_remote_that_is_out_of_reach_stops_an_update_but_not_a_send_back(world):
    world.add_origin()
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.ask(*world.small(check=CHECK)).json()
    world.origin.rename(world.root / "away")
    assert "Cannot fetch origin/trunk" in world.ask("update", first["task"]).refusal()
    outcome = send_back(world, first)
    assert outcome.code == 0 and "only on the remote are not taken up" in outcome.err


def test_what_a_reviewer_amended_away_stays_away(world):
    world.add_origin()
    world.script.on("work", "coder.double", work(DOUBLE, "touch private"), work(COMMENT))
    first = world.run_small().json()
    world.git("push", "-q", "origin", first["branch"])
    amend = "git rm -q private && git commit -q --amend --no-edit && git push -qf"
    theirs = world.colleague(first["branch"], amend)
    task = send_back(world, first).json()
    assert world.git("rev-parse", f"{task['commit']}^") == theirs
    assert world.changed(task) == {"double.sh"}


def test_a_branch_that_was_squashed_only_in_part_merges_cleanly(world):
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.run_small().json()
    send_back(world, first).json()
    world.git("merge", "--squash", first["commit"])
    world.git("commit", "-qm", "Squash")
    task = send_back(world, first).json()
    world.git("merge", "--ff-only", task["branch"])
    assert (world.repo / "double.sh").read_text().count("# Doubles.") == 2
    assert not world.calls("merge")


def test_work_that_was_merged_and_reverted_is_put_back(world):
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.ask(*world.small(node("double"), node("square"))).json()
    world.git("merge", "-q", first["branch"])
    world.git("revert", "--no-edit", "HEAD")
    task = send_back(world, first).json()
    assert world.changed(task) == {"double.sh", "square.sh"} and world.descends(
        task["commit"], "trunk"
    )


def test_a_fork_after_a_merge_is_shown_against_the_first_base(world):
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.run_small().json()
    world.git("merge", "-q", first["branch"])
    send_back(world, first).json()
    world.script.on("work", "coder.double", work("echo '# Other.' >> double.sh"))
    assert len(world.ask("fork", first["task"], "double").json()["loops"]) == 1


def test_a_conflict_is_paid_for_once(strict):
    first = strict.run_small("--test-command", "test ! -e broken || ! grep -qs 2 double.sh").json()
    strict.commit({"double.sh": "echo theirs\n", "broken": ""})
    strict.script.on("merge", "*", work(DOUBLE))
    strict.ask("update", first["task"]).json(3)
    strict.git("rm", "-q", "broken")
    strict.git("commit", "-qm", "Fix it")
    strict.ask("update", first["task"]).json()
    assert len(strict.calls("merge")) == 1


def test_a_stacked_task_follows_its_parents_squash_for_free_or_the_base_that_is_named(world):
    first = world.run_small().json()
    world.script.on("work", "coder.square", work(SQUARE, COMMENT))
    launch = (*world.small(node("square"), check="test -e square.sh"), "--after", first["task"])
    second, third = (world.ask(*launch).json()["task"] for _ in range(2))
    head, paid = world.commit({"news": ""}), len(world.calls())
    world.ask("update", third, "--onto", "trunk").json()
    assert world.ask("update", third).json()["base_commit"] == head
    world.git("merge", "--squash", first["branch"])
    world.git("commit", "-qm", "Squash")
    task = world.ask("update", second).json()
    assert task["base_commit"] == world.git("rev-parse", "trunk") and len(world.calls()) == paid


def test_a_send_back_that_an_earlier_release_began_goes_on_top_of_the_branch(world, monkeypatch):
    world.script.on("work", "coder.double", work(DOUBLE, "touch junk"), work("rm junk"))
    first = world.run_small().json()
    monkeypatch.setattr("graphlemon_dagster.operations.send_back.taken_up", lambda *_: [])
    task = send_back(world, first).json()
    assert world.changed(task) == {"double.sh"} and world.descends(task["commit"], first["commit"])


def test_a_squash_with_a_reviewers_edit_is_known_by_its_message(world):
    world.add_origin()
    world.script.on("work", "coder.double", work(DOUBLE), work(COMMENT))
    first = world.run_small().json()
    world.git("push", "-q", "origin", first["branch"])
    world.colleague(first["branch"], "echo 'echo $((2 * $1))' > double.sh")
    squash = f"git merge -q --squash origin/{first['branch']} && git commit -q --no-edit"
    head = world.colleague("trunk", f"{squash} && git push -q origin :{first['branch']}")
    task = send_back(world, first).json()
    assert world.git("rev-parse", f"{task['commit']}^") == head


def test_a_stacked_task_follows_what_a_reviewer_pushed_to_its_parent(world):
    world.add_origin()
    first = world.run_small().json()
    launch = (*world.small(node("square"), check="test -e square.sh"), "--after", first["task"])
    second = world.ask(*launch).json()["task"]
    world.git("push", "-q", "origin", first["branch"])
    theirs = world.colleague(first["branch"], "echo theirs > theirs")
    assert world.ask("update", second).json()["base_commit"] == theirs


def test_diff_and_check_see_what_was_added_to_the_branch(world):
    task = world.run_small().json()
    world.commit_on(task["branch"], {"double.sh": "echo broken\n"})
    assert "+echo broken" in world.cli("diff", task["task"]).out
    assert world.cli("check", task["task"]).code == 1


def test_an_issue_that_gh_printed_is_named_by_its_title(world):
    issue = "title:\tAdd double.sh\nstate:\tOPEN\nlabels:\t\nnumber:\t12\n--\nIt is missing."
    launch = world.small()
    task = world.ask(launch[0], issue, *launch[2:]).json()
    assert task["goal"] == "Add double.sh" and task["task"].startswith("add-double")
