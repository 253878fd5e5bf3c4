"""The jury, Fix-Skill, and the people in the loop."""

import json
import threading
from pathlib import Path

import dagster as dg
import pytest

from graphlemon_dagster.core.jury import JURORS
from graphlemon_dagster.work.inputs import WITHHELD
from tests import team
from tests.team import DOUBLE, HELD_OUT, WRONG_DOUBLE, blame, lesson, node, plan, work
from tests.world import PROJECT

SKILL = "code-task-development"
LESSON = "Run each new script once before you answer."


def flawed_method(world, fix=None):
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    team.jury(world.script, blame("coder.double", "skill_defect"))
    world.script.on("fix-skill", "*", fix or lesson(LESSON))


def next_task_reads(world, text):
    world.script.on("work", "coder.double", work(DOUBLE))
    world.run_small().json()
    return text in world.calls("work", "coder.double")[-1].system


def own_skill(world, text):
    (folder := world.home / "skills" / SKILL).mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(f"---\nname: {SKILL}\ndescription: Mine.\n---\n{text}\n")


def test_jurors_get_the_evidence_and_the_coder_never_gets_the_script(world):
    traced = HELD_OUT.replace("\n", "\nset -v\n", 1)
    world.script.on("work", "validator.script", work(content=traced))
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    team.jury(world.script, blame("coder.double", detail=f"It must multiply. See:\n{HELD_OUT}"))
    world.run().json()
    counts = world.work_counts()
    assert counts.pop("coder.double") == 2 and set(counts.values()) == {1}
    for juror in JURORS:
        (call,) = world.calls(f"juror-{juror}", "final_verdict")
        assert f"Your lens is {juror}" in call.prompt and "+echo $(($1 + 2))" in call.prompt
        assert "nobody but the gate" in call.prompt and "twice five should be ten" in call.prompt
    again = world.calls("work", "coder.double")[1].prompt
    assert (
        "twice five should be ten" in again and "It must multiply." in again and WITHHELD in again
    )
    assert "nobody but the gate" not in again and "sh square.sh 3" not in again
    with dg.DagsterInstance.get() as instance:
        (retry,) = instance.get_runs(dg.RunsFilter(job_name="retry"))
        steps = {stats.step_key for stats in instance.get_run_step_stats(retry.run_id)}
    assert steps == {"limits", *(f"juror_{j}" for j in JURORS), "tally", "fix_skill", "send_back"}


def test_a_fault_in_the_design_redoes_all_that_followed_and_asks_nobody(world):
    world.script.on(
        "work", "planner.sdd", work(content="Call it twice.sh."), work(content="Call it double.sh.")
    )
    world.script.on(
        "plan",
        "plan_code",
        plan(node("twice"), node("square")),
        plan(node("double"), node("square")),
    )
    world.script.on("work", "coder.twice", work("touch twice.sh"))
    team.jury(world.script, blame("planner.sdd", detail="The goal says double.sh."))
    task = world.run().json()
    assert [(loop["source"], loop["target"]) for loop in task["loops"]] == [
        ("final_verdict", "planner.sdd")
    ]
    assert "The goal says double.sh." in world.calls("work", "planner.sdd")[1].prompt
    redone = {n["id"] for n in task["nodes"] if n["attempts"] == 2}
    assert redone >= {
        "review",
        "plan_code",
        "plan_validation",
        "coder.square",
        "validator.script",
        "acceptance",
    }
    assert world.work_counts()["planner.prd"] == 1 and world.changed(task) == {
        "double.sh",
        "square.sh",
    }


def test_a_repair_is_used_at_once_adopted_told_of_and_can_be_undone(world):
    flawed_method(world)
    task = world.run_small().json()["task"]
    assert [LESSON in call.system for call in world.calls("work")] == [False, True]
    assert "You are the Validator" in world.calls("fix-skill", "coder.double")[0].system
    assert "bug_recorded" in {event["type"] for event in world.ask("logs", task).json()}

    report = world.cli("report", task).out
    for part in (
        f"+{LESSON}",
        "adopted",
        "| history | coder.double | skill_defect |",
        "sent back 1×",
        "| fails |",
    ):
        assert part in report
    figures = world.ask("stats").json()
    assert (figures["blamed"]["cleared"], figures["repairs"]["adopted"]) == (1, 1)
    assert {"role": "coder", "skill": SKILL, "calls": 2, "loops": 1}.items() < figures[
        "by_role_and_skill"
    ][0].items()

    assert {"skill": SKILL, "repairs": 1, "set_aside": 0} in world.ask("skills", "list").json()
    assert [repair["task"] for repair in world.ask("skills", "log").json()] == [task]
    assert f"+{LESSON}" in world.cli("skills", "diff", SKILL).out
    assert next_task_reads(world, LESSON)
    world.ask("skills", "rollback", SKILL).json()
    assert not next_task_reads(world, LESSON)
    assert "names no repair" in world.cli("skills", "rollback", SKILL).refusal()


def test_repairs_that_did_not_help_are_dropped_and_two_is_the_most(world):
    flawed_method(world)
    world.script.on("work", "coder.double", *[work(WRONG_DOUBLE)] * 3, work(DOUBLE))
    world.script.on("fix-skill", "*", lesson(LESSON), lesson("And once more."))
    world.run_small().json()
    assert len(world.calls("fix-skill")) == 2
    assert world.ask("stats").json()["repairs"] == {
        "adopted": 0,
        "dropped": 2,
        "on_trial": 0,
        "refused": 1,
    }
    assert not next_task_reads(world, LESSON)


def test_a_repair_on_trial_is_no_other_tasks_business(world):
    flawed_method(world)
    world.script.on("work", "coder.double", work(WRONG_DOUBLE))
    world.settings(loop_limits={"total": 1})
    task = world.run_small().json(3)["task"]
    assert not next_task_reads(world, LESSON)
    world.ask("cancel", task).json()
    world.ask("resume", task).json(1)
    assert world.ask("stats").json()["repairs"]["dropped"] == 1


@pytest.mark.parametrize("fix", [lesson("name: other", old=f"name: {SKILL}"), lesson("x" * 9000)])
def test_a_bad_repair_is_refused_and_the_loop_goes_on(world, fix):
    flawed_method(world, fix)
    task = world.run_small().json()
    first, second = world.calls("work")
    assert (
        first.system == second.system
        and "was not repaired" in world.cli("report", task["task"]).out
    )


def test_a_protected_skill_costs_no_repair_call(world):
    flawed_method(world)
    world.ask(*world.small(node("double", skill_ref="unattended-agent-operations"))).json()
    assert not world.calls("fix-skill")


def test_two_tasks_that_repair_one_skill_at_once_lose_nothing(world):
    both = threading.Barrier(2, timeout=90)

    def fix(call):
        both.wait()
        return lesson(f"The lesson of {call.task}.")

    flawed_method(world, fix)
    running = [world.start(*world.small(), "--json") for _ in range(2)]
    tasks = [world.finish(process).json()["task"] for process in running]
    diff = world.cli("skills", "diff").out
    assert all(f"+The lesson of {task}." in diff for task in tasks)


def test_a_repair_survives_an_upgrade_of_its_skill_or_is_set_aside(world):
    own_skill(world, "Write code. Hope for the best.")
    flawed_method(world, lesson(LESSON, old="Hope for the best."))
    world.run_small().json()
    own_skill(world, "Write good code. Hope for the best.")
    assert next_task_reads(world, f"Write good code. {LESSON}")
    own_skill(world, "All new.")
    assert "is set aside" in world.run_small("--detach").err
    assert world.ask("skills", "log").json()[0]["state"] == "set aside"


def test_it_repairs_a_skill_while_it_works_on_its_own_repository(world, monkeypatch):
    own, packaged = world.root / "graphlemon", PROJECT / "skills" / SKILL / "SKILL.md"
    world.git("clone", "-q", str(PROJECT), str(own))
    monkeypatch.chdir(own)
    before = packaged.read_text()
    flawed_method(world)
    edit = f"echo 'THE CODERS OWN EDIT' >> skills/{SKILL}/SKILL.md"
    world.script.on("work", "coder.double", work(WRONG_DOUBLE, edit), work(DOUBLE))
    task = world.run_small().json()
    delivered = world.git("show", f"{task['branch']}:skills/{SKILL}/SKILL.md", cwd=own)
    assert "THE CODERS OWN EDIT" in delivered and LESSON not in delivered
    told = world.calls("work")[1].system
    assert LESSON in told and "THE CODERS OWN EDIT" not in told
    assert packaged.read_text() == before and not world.git("status", "--porcelain", cwd=own)


def test_the_history_juror_hears_of_other_tasks_and_stats_counts_the_repeat(world):
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    earlier = world.run_small().json()["task"]
    world.run_small().json()
    first, second = world.calls("juror-history")
    assert f"Skill {SKILL} was never sent back" in first.prompt
    assert f"{earlier}: final_verdict sent coder.double back: It adds" in second.prompt
    assert world.ask("stats").json()["one_offs"] == {"ruled": 2, "recurred": 1}


def test_a_persons_report_goes_to_the_jury_and_a_fork_redoes_one_node(world):
    first = world.ask(*world.small(node("double"), node("square"))).json()
    world.script.on("work", "coder.double", lambda call: work(f"echo '# {call.at}' >> double.sh"))
    task = world.ask("send-back", first["task"], "--feedback", "It has no comment.").json()
    assert "It has no comment." in world.calls("juror-content")[0].prompt
    assert [(loop["source"], loop["target"]) for loop in task["loops"]] == [
        ("person", "coder.double")
    ]

    fork = world.ask("fork", task["task"], "double", "--note", "Another comment.").json()
    assert "Another comment." in world.calls("work", "coder.double")[-1].prompt
    assert world.work_counts() == {"coder.double": 3, "coder.square": 1}
    assert (fork["parent"], len(fork["loops"])) == (task["task"], 1) and fork["cost_usd"] < task[
        "cost_usd"
    ]
    assert world.git("show", f"{fork['branch']}:double.sh").count("#") == 2
    assert world.git("rev-parse", task["branch"]) == task["commit"]
    assert "run by the engine" in world.cli("fork", task["task"], "acceptance").refusal()
    assert "does not name one node" in world.cli("fork", task["task"], "ghost").refusal()


def test_a_send_back_in_the_last_round_delivers_nothing_from_it(world):
    def object_once(call):
        sent = world.start(
            "send-back", call.task, "--node", "double", "--feedback", "No.", "--detach"
        )
        assert world.finish(sent).code == 0
        return team.PASS

    world.script.on("verdict", "*", object_once, lambda _: not world.branches() and team.PASS)
    world.script.on("work", "coder.double", work(DOUBLE), work("echo '# better' >> double.sh"))
    assert "# better" in world.git("show", f"{world.run_small().json()['branch']}:double.sh")


def test_a_person_reads_and_approves_the_documents_and_the_plans(world):
    world.settings(approve=["Documents", "plans"])
    task = world.run().json(3)["task"]
    folder = Path(world.ask("export", task).json()["folder"])
    assert "Two scripts" in (folder / "sdd.md").read_text() and not world.calls("plan", "plan_code")
    world.ask("approve", task).json()
    assert "The plans await" in world.ask("resume", task).json(3)["reason"]
    world.ask("export", task).json()
    assert json.loads((folder / "plan.json").read_text()).keys() == {
        "planner",
        "coder",
        "validator",
    }
    world.ask("approve", task).json()
    world.ask("resume", task).json()
    assert "nothing of it awaits approval" in world.cli("approve", task).refusal()


def test_export_puts_unfinished_work_on_a_branch_that_says_so(world):
    world.settings(loop_limits={"total": 0})
    task = world.ask(*world.small(node("double"), node("square"), check="false")).json(3)
    (branch,) = world.ask("export", task["task"], "--to", world.root / "out").json()["branches"]
    assert "unchecked" in branch and world.changed(task | {"branch": branch}) == {
        "double.sh",
        "square.sh",
    }
    (world.root / "out/goal.md").write_text("My notes")
    assert (
        "exists already" in world.cli("export", task["task"], "--to", world.root / "out").refusal()
    )


def test_a_user_adds_a_role_and_a_skill(world):
    (role := world.home / "roles/Writer").mkdir(parents=True)
    (skill := world.home / "skills/prose").mkdir(parents=True)
    (role / "role.json").write_text(
        '{"default_skill": "prose", "tools": ["bash"], "model": "opus"}', "utf-8-sig"
    )
    (role / "prompt.md").write_text("You write manuals.")
    (skill / "skill.md").write_bytes(
        b"\xef\xbb\xbf---\r\nname: prose\r\ndescription: Plain.\r\n---\r\nUse short words."
    )
    task = world.ask(*world.small(node("double", subagent_type="writer"))).json()
    (call,) = world.calls("work")
    assert (
        "You write manuals." in call.system
        and "Use short words." in call.system
        and "opus" in call.model
    )
    assert [found["task"] for found in world.ask("list", "--role", "writer").json()] == [
        task["task"]
    ]
    assert world.ask("list", "--role", "planner").json() == []
    (skill / "skill.md").write_text("---\nname: other\ndescription: Plain.\n---\nText")
    assert "skill.md: name must be 'prose'" in world.run_small().refusal()


def test_a_node_that_a_person_sends_back_also_hears_the_open_rejection(world):
    world.settings(loop_limits={"total": 0})
    world.script.on("work", "coder.double", work(WRONG_DOUBLE), work(DOUBLE))
    task = world.run("--quick").json(3)["task"]
    world.ask("send-back", task, "--node", "double", "--feedback", "Look again.").json()
    again = world.calls("work", "coder.double")[1].prompt
    assert "twice five should be ten" in again and "Look again." in again
