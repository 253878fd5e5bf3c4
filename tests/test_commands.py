"""Input, output and the first ten minutes."""

import json
import os
import pty
import subprocess
import tomllib

import pytest

from graphlemon_dagster.work.proposals import propose
from tests import team
from tests.team import node, work
from tests.world import COMMAND

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 20}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("graphlemon.toml", b"budget = 5", "graphlemon.toml: budget: unknown key"),
        (
            "graphlemon.toml",
            b"[timeouts]\ncall = -1",
            "timeouts.call: Input should be greater than 0",
        ),
        ("graphlemon.toml", b"budget_usd = nan", "budget_usd: Input should be a finite number"),
        ("graphlemon.toml", b"[loop_limits]\ndefualt = 1", "loop_limits.defualt: unknown key"),
        ("graphlemon.toml", b'[loop_limits]\n"codr:*" = 1', "must start with a role"),
        ("graphlemon.toml", b'[models]\ncodr = "opus"', "models.codr: unknown key"),
        ("graphlemon.toml", b'notify = ["x"]', "notify cannot be set by a repository"),
        ("graphlemon.toml", b'copy_files = ["../x"]', "must be a relative path inside"),
        ("graphlemon.toml", b'copy_files = ["**.env"]', "must stand alone"),
        ("graphlemon.toml", b"test_command = ", "graphlemon.toml is not valid TOML"),
        ("graphlemon.toml", b"a = " + b"[" * 100_000, "nested too deeply"),
        ("graphlemon.toml", "a = 1".encode("utf-16"), "Save it as UTF-8"),
        ("goal.md", b" \r\n", "The goal is empty"),
        ("goal.md", b"x" * 1_000_001, "over the limit of 1,000,000 bytes"),
        ("plan.json", b"{", "plan.json cannot be parsed"),
        ("plan.json", b"[]", "must hold `nodes`"),
        ("plan.json", b"[" * 100_000, "nested more than 20"),
        ("plan.yaml", b"- " * 100_000, "nested more than 20"),
        ("plan.yaml", BOMB.encode(), "expands to more than"),
        ("plan.yaml", b"nodes: []", "coder: The plan has 0 nodes"),
        ("plan.yaml", b"nodes: [{id: a, promt: x}]", "plan.yaml: nodes.0.promt: unknown key"),
        ("plan.yaml", b"nodes: [{id: a, depends_on: [b]}]", "'b' is not in this plan"),
        (
            "plan.yaml",
            b"validator: {nodes: []}\nplanner: {nodes: []}",
            "Nothing would check the work",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_plain_message(world, name, content, error):
    (world.repo / name).write_bytes(content)
    given = {"goal": ["--goal-file", name], "plan": ["A goal", "--plan", name]}
    assert error in world.cli("run", *given.get(name[:4], ["A goal"])).refusal()
    assert not world.calls() and world.ask("list").json() == []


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


def test_files_as_people_save_them_work_like_clean_ones(world):
    def save(name, text):
        (world.repo / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    save("graphlemon.toml", 'Test_Command = """\ntrue\necho é\n"""\n[LOOP_LIMITS]\n"Coder:*" = 1\n')
    save("goal.txt", "加倍\nDouble it.\n")
    outcome = world.ask("run", "--goal-file", "goal.txt", "--detach")
    assert outcome.json()["goal"] == "加倍" and "No sensors are running" in outcome.err
    settings = world.task().settings
    assert (settings.test_command, settings.loop_limits.by_key) == (
        "true\necho é\n",
        {"coder:*": 1},
    )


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
    assert "| your check | fails | passes" in world.cli("logs", "add", "acceptance").out


def test_a_report_keeps_any_text_as_text(world):
    nasty = '<img src=x> | ``` @somebody "]'
    world.script.on("work", f"coder.{nasty}", work(team.WRONG_DOUBLE), work(team.DOUBLE))
    team.jury(world.script, team.blame(f"coder.{nasty}", detail=f"{nasty}\n# A heading"))
    report = world.cli("report", world.ask(*world.small(node(nasty))).json()["task"]).out
    assert "img src" in report and "\n# A heading" not in report
    assert " <img" not in report and ".<img" not in report and "@somebody" not in report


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


@pytest.mark.parametrize(
    ("files", "set_up", "tests"),
    [
        (
            {"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntests = []"},
            "uv sync --group tests",
            "pytest -q",
        ),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []"},
            "-e '.[test]' pytest",
            "pytest -q",
        ),
        ({"requirements.txt": ""}, "-r requirements.txt pytest", "python -m pytest -q"),
        ({"package.json": '\ufeff{"scripts": {"test": "x"}}'}, "npm install", "npm test"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --offline"),
    ],
)
def test_commands_are_proposed_from_a_projects_files(tmp_path, files, set_up, tests):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert set_up in propose(tmp_path)[0] and propose(tmp_path)[1] == tests


def test_init_writes_and_tries_the_commands_and_keeps_what_is_there(world):
    file = world.repo / "graphlemon.toml"
    assert "Give --test-command" in world.cli("init").refusal()
    file.write_text("# Mine\nbudget_usd = 3\n[models]\ncoder = 'opus'\n")
    world.commit({"Makefile": "test:\n\tsh test.sh\n"})
    assert world.ask("init").json()["settings"] == {"test_command": "make test"}
    assert (
        "test_command exited 3" in world.ask("init", "--test-command", "exit 3").json(2)["problem"]
    )
    assert tomllib.loads(file.read_text()) == {
        "budget_usd": 3,
        "test_command": "exit 3",
        "models": {"coder": "opus"},
    }
    assert file.read_text().startswith("# Mine") and not world.calls()


def test_doctor_names_each_fault_with_its_remedy(world):
    assert all(item["ok"] for item in world.ask("doctor").json())
    del os.environ["ANTHROPIC_API_KEY"]
    (world.repo / "graphlemon.toml").write_text("colour = 1")
    faults = {
        item["check"]: item["detail"] for item in world.ask("doctor").json(2) if not item["ok"]
    }
    assert faults.keys() == {"login", "settings"} and "ANTHROPIC_API_KEY" in faults["login"]
