"""The commit message and the report, as a maintainer reads them."""

from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.core.commit_message import lines_without_orders
from graphlemon_dagster.core.wording import gist
from tests.support import team
from tests.support.jails import write
from tests.support.team import DOUBLE, HELD_OUT, WRONG_DOUBLE, passing_verdict, work


def test_the_verdict_writes_each_commits_message_in_the_repositorys_style(world):
    world.git("commit", "-q", "--allow-empty", "-m", "feat(half): add halving")
    first = passing_verdict(commit_message="feat: add double [skip ci]\n\nFixes #7, and\n  - more")
    world.script.on("verdict", "*", first, passing_verdict(commit_message="docs: say why"))
    world.script.on("work", "coder.double", work(DOUBLE), work("echo '# Why.' >> double.sh"))
    task = world.ask("run", "Add double.sh. It closes #12.", *world.small()[2:]).json()
    signed = f"Graphlemon-Task: {task['task']}"
    assert world.git("log", "-1", "--format=%B", task["branch"]) == (
        f"feat: add double\n\nSee #7, and\n  - more\n\nCloses #12\n\n{signed}"
    )
    task = world.ask("send-back", task["task"], "--node", "double", "--feedback", "Why?").json()
    assert world.git("log", "-1", "--format=%B", task["branch"]) == f"docs: say why\n\n{signed}"
    earlier, later = (call.prompt for call in world.calls("verdict"))
    assert "feat(half): add halving" in earlier and "<new_commit>" not in earlier
    assert "+# Why." in later.partition("<new_commit>")[2]
    checked = world.task().output("acceptance").commit
    assert world.task().output("deliver").parent == checked


def test_the_report_leads_with_what_changed_and_gives_nothing_away(world):
    write(world.repo, [".env"], "API_TOKEN=a_very_secret_value\n")
    world.settings(copy_files=[".env"])
    line = HELD_OUT.splitlines()[2]
    leaks = f"{line} {world.repo}/src/a_b.py {world.user}/x a_very_secret_value"
    words = {
        "description": f"Adds <b>two</b>.\n\n- @all {leaks}",
        "reservations": [f"Slow. {leaks}"],
    }
    world.script.on("verdict", "*", passing_verdict(commit_message=f"Add\n\n{leaks}", **words))
    world.script.on(
        "work", "coder.double", work(f"{WRONG_DOUBLE}; echo 'pwd >&2' >> double.sh"), work(DOUBLE)
    )
    team.jury(world.script, team.blame("coder.double", detail=f"It adds. {leaks}"))
    task = world.run("--quick").json()
    report = world.cli("report", task["task"]).out
    parts = [
        "Adds \\<b\\>two",
        "## Warnings",
        "2 files changed",
        "## Checks",
        "<details>",
        "## Cost",
    ]
    places = [report.index(part) for part in (*parts, "It adds.")]
    assert places == sorted(places) and report.count("It adds.") == 1 and "@all" not in report
    for text in (report.replace("\\", ""), world.git("log", "-1", "--format=%B", task["branch"])):
        assert "./src/a_b.py ~/x" in text
        assert not [leak for leak in (line, str(world.root), "very_secret") if leak in text]


@given(st.lists(st.sampled_from(["closes", "Fixes", " ", "\n", "#1", "[skip", "ci]", ":", "a"])))
def test_no_order_survives_in_a_models_lines(pieces):
    calm = " ".join(lines_without_orders("".join(pieces)).lower().split(" "))
    assert not any(f" {order}" in f" {calm}" for order in ("closes #1", "fixes #1", "closes\n#1"))
    assert "[skip ci]" not in calm


def test_a_rejections_one_line_is_the_assertion():
    noise = "".join(f"   Compiling crate{n} v1.0.0\n" for n in range(50))
    failure = "thread 'a' panicked at src/lib.rs:4:5:\n"
    failure += "assertion `left == right` failed\n left: 7\n right: 10\n"
    said = gist(f"Check `test command` exited 101.\n{noise}{failure}{noise}error: test failed")
    assert (
        said
        == "Check `test command` exited 101. assertion `left == right` failed left: 7 right: 10"
    )


def test_later_calls_are_told_what_the_last_delivery_said_and_met(world):
    said = passing_verdict(description="It doubles.", reservations=["double.sh has no help."])
    world.script.on("verdict", "*", said)
    steps = (work(WRONG_DOUBLE), work(DOUBLE, content="No linter ran."), work("touch notes"))
    world.script.on("work", "coder.double", *steps)
    task = world.run_small().json()["task"]
    outcome = world.cli("send-back", task, "--feedback", "Add notes.")
    assert "↺ Your feedback sends coder.double back: Add notes." in outcome.err
    first, second = (call.prompt for call in world.calls("verdict"))
    assert "No linter ran." in first and "<last_description>" not in first
    assert "<last_reservation>\ndouble.sh has no help." in second
    redo = world.calls("work")[-1].prompt
    assert "1. From final_verdict (the last delivery met" in redo and "2. From the owner:" in redo


def test_a_long_line_is_cut_between_words():
    assert {*gist("one three fifteen " * 100).split()} == {"one", "three", "fifteen", "…"}
