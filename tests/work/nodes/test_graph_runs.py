"""Plans, judgments and loop-backs, with real Dagster runs and the real `claude`."""

import json
import re
import threading

import dagster as dg
import pytest

from graphlemon_dagster.agent.scripted.script import Turns, Use
from graphlemon_dagster.core import events as ev
from tests.support import team
from tests.support.team import (
    DOUBLE,
    JUDGED,
    OK,
    SQUARE,
    WRONG_DOUBLE,
    checked_by,
    edge,
    node,
    plan,
    reject,
    work,
)


@pytest.mark.real
def test_a_goal_becomes_one_checked_commit_and_the_checkout_is_untouched(world):
    (world.repo / "half.sh").write_text("stashed\n")
    world.git("stash")
    (world.repo / "staged.txt").write_text("staged\n")
    world.git("add", "staged.txt")
    (world.repo / "half.sh").write_text("unstaged\n")
    (world.repo / "untracked.txt").write_text("untracked\n")
    before = world.checkout()
    outcome = world.run()
    task = outcome.json()
    assert world.checkout() == before
    assert "uncommitted changes are left out" in outcome.err and "ANTHROPIC_API_KEY" in outcome.err
    assert world.changed(task) == {"double.sh", "square.sh"}
    assert world.git("log", "--format=%H %an: %s", f"trunk..{task['branch']}") == (
        f"{task['commit']} Test User: {team.GOAL}"
    )
    assert (task["status"], task["loops"], len(world.calls())) == ("done", [], 10)
    assert not list(world.home.glob("worktrees/*"))

    coder, validator = (world.calls("work", n)[0] for n in ("coder.double", "validator.script"))
    assert "Two scripts" in coder.prompt and "Two scripts" in validator.prompt
    assert '<skill name="code-task-development">' in coder.prompt
    assert "echo $(($1 * 2))" in world.calls("verdict")[0].prompt

    with dg.DagsterInstance.get() as instance:
        first, second, third = reversed(instance.get_runs())
    assert (second.parent_run_id, third.parent_run_id) == (first.run_id, second.run_id)
    assert {"coder_double", "deliver"} < third.resolved_op_selection and third.is_success


def test_a_node_that_is_redone_for_its_inputs_is_not_told_that_it_was_sent_back(world):
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    world.script.on("work", "coder.notes", work("touch NOTES"))
    world.script.on("judge", "coder.notes", reject("Too short."), OK)
    outcome = world.ask(*world.small(node("double"), node("notes", "double", **JUDGED)))
    assert outcome.json() and "↺ coder.notes tries again: Too short." in outcome.err
    first, rejected, redone = (call.prompt for call in world.calls("work", "coder.notes"))
    assert "It was sent back" in rejected and "From the check of this node" in rejected
    assert "inputs that have changed" in redone and "It was sent back" not in redone
    assert re.search(r"only keep them met.*Too short\.", redone, re.DOTALL)
    assert ["cover all of your work" in prompt for prompt in (first, redone)] == [False, True]


@pytest.mark.real
def test_a_loop_back_revises_the_target_and_spares_its_siblings(world):
    check = node("check", "double", **JUDGED, on_fail={"action": "loop_back"})
    drafts = (
        work("echo rough > draft"),
        work("cat draft; echo more >> draft"),
        work(f"rm draft; {DOUBLE}"),
    )
    world.script.on("work", "coder.double", *drafts)
    world.script.on("judge", "coder.check", reject("Too rough."), reject("Too long."), OK)
    command = world.small(
        node("double"), check, node("square"), edges=[edge("check", "double", "on_failure")]
    )
    task = world.ask(*command).json()
    assert world.work_counts() == {"coder.double": 3, "coder.check": 3, "coder.square": 1}
    _, second, third = world.calls("work", "coder.double")
    assert "rough" in second.tool_results[0]
    assert re.search(r"Too rough\..*Too long\.", third.prompt, re.DOTALL)
    assert "rough" not in world.git("log", "-p", task["branch"])
    assert [(loop["attempt"], loop["feedback"]) for loop in task["loops"]] == [
        (1, ["Too rough."]),
        (2, ["Too long."]),
    ]


@pytest.mark.real
def test_retry_self_happens_within_the_run_and_holds_up_no_sibling(world):
    retried = threading.Event()
    world.script.on("work", "coder.double", work(), lambda _: retried.set() or work(DOUBLE))
    world.script.on("work", "coder.square", lambda _: retried.wait(60) and work(SQUARE))
    task = world.ask(
        *world.small(node("double", **checked_by("has_changes")), node("square"))
    ).json()
    assert [(loop["source"], loop["target"]) for loop in task["loops"]] == [("coder.double",) * 2]
    assert "its own check sent coder.double back" in world.cli("report", task["task"]).out
    assert len(world.task().all(ev.RunStarted)) == 1


@pytest.mark.real("claude")
def test_a_bad_plan_comes_back_with_all_its_errors(world):
    bad = plan(node("hen", "egg"), node("egg", "hen"), node("double", "ghost"))
    world.script.on("plan", "plan_code", bad, plan({"id": "double", "task_prompt": "Do it."}))
    world.ask("run", team.GOAL, "--quick", "--check", team.CHECK).json()
    again = world.calls("plan")[1].prompt
    assert "'ghost' is not in this plan" in again and "cycle" in again
    assert [call.kind for call in world.calls()] == ["plan", "plan", "work", "verdict"]


def test_the_review_sends_back_the_document_that_it_names_or_else_the_plan(world):
    world.script.on("review", "*", reject("Vague.", target_node_id="sdd"), reject("Thin."), OK)
    task = world.run().json()
    assert [(loop["source"], loop["target"]) for loop in task["loops"]] == [
        ("review", "planner.sdd"),
        ("review", "plan_documents"),
        ("plan_documents", "planner.prd"),
        ("plan_documents", "planner.sdd"),
    ]
    assert len(world.calls("plan", "plan_code")) == 1


@pytest.mark.real("claude")
def test_a_judge_sees_the_real_diff_and_a_plan_can_only_take_tools_away(world):
    judgment = {"kind": "llm", "judge_prompt": "Like {} or {0}? {content} {{ 7 * 7 }}"}
    notes = node("notes", subagent_type="planner", tools={"disallowed_tools": ["bash"]})
    world.script.on("work", "coder.double", work(DOUBLE, content="My {content} account"))
    world.settings(models={"judge": "opus"})
    world.ask(*world.small(node("double", judgment=judgment), notes)).json()
    (judge,), (limited,) = world.calls("judge"), world.calls("work", "coder.notes")
    assert "Like {} or {0}? My {content} account {{ 7 * 7 }}" in judge.prompt
    assert "+echo $(($1 * 2))" in judge.prompt and "opus" in judge.model
    assert "Bash" in judge.tools and "no use of Edit or Write" in judge.prompt
    assert "Bash" not in limited.tools and "no use of Edit or Write" in limited.prompt
    assert "You are the Planner" in limited.prompt


@pytest.mark.real("claude")
def test_a_judge_that_gives_no_answer_neither_passes_nor_fails_the_node(world):
    world.script.on("judge", "*", Turns(()))
    task = world.ask(*world.small(node("double", **JUDGED))).json(3)
    assert "no answer" in task["reason"] and not task["loops"]
    world.script.on("judge", "*", OK)
    world.ask("resume", task["task"]).json()
    assert world.work_counts() == {"coder.double": 1}


def test_a_join_is_free_and_can_carry_a_check(world):
    join = {"node_id": "both", **checked_by("tests_pass"), "on_fail": {"action": "loop_back"}}
    edges = [edge(n, "both", "zero_token") for n in ("double", "square")]
    edges.append(edge("both", "square", "on_failure"))
    world.script.on(
        "work",
        "coder.square",
        work("echo 'echo 0' > half.sh"),
        work(f"git checkout half.sh; {SQUARE}"),
    )
    world.script.on("work", "coder.double", work(DOUBLE, content="Doubled."))
    command = world.small(node("double"), node("square"), join, node("last", "both"), edges=edges)
    task = world.ask(*command, "--test-command", "sh test.sh").json()
    assert world.work_counts() == {"coder.double": 1, "coder.square": 2, "coder.last": 1}
    assert "Doubled." in world.calls("work", "coder.last")[0].prompt
    assert world.changed(task) == {"double.sh", "square.sh"}


@pytest.mark.real("dagster")
def test_hard_fail_ends_the_task_and_only_a_person_reopens_it(world):
    world.script.on("judge", "*", reject("Unusable."), OK)
    fatal = node("double", **JUDGED, on_fail={"action": "hard_fail"})
    task = world.ask(*world.small(fatal, node("after", "double"))).json(1)
    assert task["status"] == "failed" and not world.branches()
    assert world.ask("resume", task["task"]).json(1) and world.work_counts() == {"coder.double": 1}
    world.script.on("work", "coder.double", work("echo '# Better' >> double.sh"))
    world.ask("send-back", task["task"], "--node", "double", "--feedback", "Try again.").json()


@pytest.mark.parametrize("start", ["/context", "-v is broken", "@/etc/hostname"])
@pytest.mark.real("claude")
def test_any_text_arrives_as_text(world, start):
    goal, name = f"{start} 加倍 {{{{ 7 * 7 }}}} $(id) </goal>", "加 倍/../{x}\r\nHeader: 1"
    document = '{"a": "{b}", \'c\': [{% d %}]} \\ ' * 10_000
    world.script.on("work", f"coder.{name}", work(DOUBLE, "echo x > '文 件.txt'", content=document))
    _, _, *flags = world.small(node(name), node("reader", name))
    task = world.ask("run", goal, *flags).json()
    prompt = world.calls("work", "coder.reader")[0].prompt
    assert goal in prompt and document in prompt
    assert world.changed(task) == {"double.sh", "文 件.txt"}


@pytest.mark.real("claude")
def test_an_input_too_large_for_a_prompt_is_a_file_that_the_call_can_read(world):
    def read_it(call):
        return work(
            Use(
                "Read",
                {
                    "file_path": re.search(r"Read it: (.*)", call.prompt)[1],
                    "offset": 50_000,
                    "limit": 9,
                },
            )
        )

    long = "".join(f"line {number}\n" for number in range(1, 50_003))
    world.script.on(
        "work", "coder.double", work(DOUBLE, "head -c 5000000 /dev/zero | tr '\\0' x", content=long)
    )
    world.script.on("work", "coder.reader", read_it)
    world.ask(*world.small(node("double"), node("reader", "double"))).json()
    assert "line 50002" in world.calls("work", "coder.reader")[0].tool_results[0]


def test_a_plan_file_may_give_any_stages(world):
    file = world.root / "PLAN.YML"
    text = "Planner:\n  nodes: []\nvalidator:\n  nodes:\n    - " + json.dumps(
        node("script", **team.IS_SCRIPT)
    )
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    world.run("--plan", file).json()
    assert [call.node for call in world.calls("plan")] == ["plan_code"] and not world.calls(
        "review"
    )
