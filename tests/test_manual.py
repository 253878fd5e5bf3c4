"""The manual's examples run, and it names everything that the product has."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import dagster as dg
import pytest
import typer
import yaml

from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.agent.scripted.script import answer
from graphlemon_dagster.cli.main import app
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import Manifest
from graphlemon_dagster.core.plan_rules import compile_plan
from graphlemon_dagster.core.settings import Sandbox, Settings, TaskSettings
from graphlemon_dagster.jobs.catalog import STATIC_JOBS
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.work.nodes.mechanical import CHECKS
from graphlemon_dagster.work.nodes.plan import vocabulary
from tests.support import team
from tests.support.github import github_for
from tests.support.team import DOUBLE, node, work
from tests.support.world import COMMAND, PROJECT

PAGES = {path.name: path for path in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"))}


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


WITH_COMMANDS = {name for name, path in PAGES.items() if blocks(path, "sh")}


@pytest.mark.parametrize("page", sorted(WITH_COMMANDS - {"tutorial.md"}))
def test_a_pages_commands_run(world, page):
    world.commit({"Makefile": "test:\n\tsh test.sh\n"})
    for text in blocks(PAGES[page], "yaml"):
        if named := re.match(r"# (\S+)\n", text):
            (world.repo / named[1]).write_text(text)
    world.script.on("work", "coder.double", work(DOUBLE), work("echo '# Doubles.' >> double.sh"))
    os.environ["PATH"] += f":{Path(COMMAND).parent}"
    lines = "".join(blocks(PAGES[page], "sh")).splitlines()
    # The README's commands are a newcomer's first, so nothing is faked for them.
    outcomes = [(in_a_shell if page == "README.md" else run_line)(world, line) for line in lines]
    assert {o.code for o in outcomes} == {0} and any(o.out for o in outcomes), outcomes


def script_the_tutorial(script):
    """The Coder gets it wrong once, and later answers a review."""
    interface = "`sh double.sh N` prints twice N. `sh square.sh N` prints N times N."
    script.on("plan", "plan_documents", team.plan(small=True, interface=interface))
    attempts = {
        "Add both scripts": f"{team.WRONG_DOUBLE}; {team.SQUARE}",
        "Multiply in double.sh": DOUBLE,
        "Add a usage comment": "echo '# Usage: sh double.sh N' >> double.sh",
    }
    replies = (answer({"content": "Done.", "summary": s}, step) for s, step in attempts.items())
    script.on("work", "coder.impl", *replies)
    held_out = {"content": team.HELD_OUT, "summary": "Check both scripts"}
    script.on("work", "validator.script", answer(held_out))
    diagnoses = ("double.sh adds where it should multiply.", "double.sh has no usage comment.")
    team.jury(script, *(team.blame("coder.impl", detail=detail) for detail in diagnoses))
    description = "Adds two scripts, which print twice their argument and its square."
    messages = ("Add double.sh and square.sh", "Add a usage comment to double.sh")
    verdicts = (team.passing_verdict(commit_message=m, description=description) for m in messages)
    script.on("verdict", "*", *verdicts)


def colleagues_part(world, github):
    """What the tutorial says that other people do, each before one of the reader's commands."""

    def squash():
        world.colleague("trunk", f"git merge -q --squash origin/{world.branches()[0]}")

    comment = ("colleague", "Please add a usage comment.")
    return [
        ("graphlemon send-back", lambda: github.comment("double.sh", 1, comment)),
        ("graphlemon update", lambda: world.colleague("trunk", "echo Scripts. > README.md")),
        ("graphlemon sweep", squash),
        ("graphlemon sweep", lambda: world.colleague("trunk", team.WRONG_DOUBLE)),
    ]


def run_line(world, line):
    """graphlemon runs in this process, which saves importing Dagster for each command."""
    program, *args = shlex.split(line, comments=True)
    is_plain = program == "graphlemon" and ">" not in args
    return world.cli(*args) if is_plain else in_a_shell(world, line)


def in_a_shell(world, line):
    return world.finish(world.start("-ec", line, command="sh"))


def comparable(text):
    """Without what differs between runs: ids, hashes, costs, seconds, folders and column widths."""
    text = re.sub(r"(add-double[\w-]*)|\b[0-9a-f]{7,40}\b|\d+\.\d+|(?<=\s)/\S+", "_", text)
    return re.sub(r"http\S+", "_", " ".join(text.split()))


def test_the_tutorial_runs_and_prints_what_it_shows(world):
    world.commit({"Makefile": "test:\n\tsh test.sh\n"})
    world.add_origin()
    world.settings(timeouts={"planted_faults": 120})
    script_the_tutorial(world.script)
    steps = re.findall(
        r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?",
        PAGES["tutorial.md"].read_text(),
        re.MULTILINE | re.DOTALL,
    )
    with github_for(world) as github:
        others = colleagues_part(world, github)
        for commands, shown in steps:
            if others and commands.startswith(others[0][0]):
                others.pop(0)[1]()
            outcomes = [run_line(world, line) for line in commands.splitlines()]
            assert {o.code for o in outcomes} == {1 if "regression" in shown else 0}, outcomes
            printed = comparable(" ".join(f"{o.err} {o.out}" for o in outcomes))
            lines = [line for line in map(comparable, shown.splitlines()) if line != "..."]
            assert [line for line in lines if line not in printed] == [], printed
    assert not others and len(github.pulls) == 1


def test_the_glossary_is_in_alphabetical_order():
    words = re.findall(r"^\| \[(.*?)\]", PAGES["glossary.md"].read_text(), re.MULTILINE)
    assert words and words == sorted(words, key=str.lower)


def test_its_settings_and_run_configs_are_valid_and_its_defaults_are_true():
    for path in PAGES.values():
        for text in blocks(path, "toml"):
            Settings.model_validate(tomllib.loads(text))
    shown = Settings.model_validate(tomllib.loads(blocks(PAGES["settings.md"], "toml")[0]))
    shown_home = Settings.model_validate(tomllib.loads(blocks(PAGES["settings.md"], "toml")[1]))
    examples = {
        "test_command",
        "setup_command",
        "checks",
        "junit_report",
        "copy_files",
        "sweep_ref",
        "models",
        "effort",
    }
    assert shown.model_dump(exclude_defaults=True).keys() <= examples | {"timeouts", "loop_limits"}
    assert (shown.timeouts, shown.loop_limits) == (Settings().timeouts, Settings().loop_limits)
    assert shown_home.model_copy(update={"notify": ()}).model_dump() == Settings().model_dump()
    for job, text in zip(
        ("launch_task", "steer_task"), blocks(PAGES["dagster.md"], "yaml"), strict=True
    ):
        dg.validate_run_config(STATIC_JOBS[job], yaml.safe_load(text))


def test_its_role_and_skill_work(world):
    files = {
        "skills/plain-prose/SKILL.md": blocks(PAGES["skills.md"], "markdown")[0],
        "roles/writer/role.json": blocks(PAGES["skills.md"], "json")[0],
        "roles/writer/prompt.md": "You write.",
    }
    for name, text in files.items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    world.ask(*world.small(node("manual", subagent_type="writer")), "--detach").json()
    assert world.task().graph["coder.manual"].skill == "plain-prose"


def test_it_names_every_command_option_setting_check_and_skill():
    manual = "".join(path.read_text() for path in PAGES.values())
    commands = typer.main.get_command(app).commands
    options = [
        name for command in commands.values() for param in command.params for name in param.opts
    ]
    names = [
        *(f"`{name}" for name in commands),
        *(name for name in options if name.startswith("--")),
    ]
    names += [
        *Settings.model_fields,
        *Sandbox.model_fields,
        *CHECKS,
        *RoleRegistry(Home.current()).installed.texts,
    ]
    assert [name for name in names if name not in manual] == []


def test_its_links_lead_somewhere():
    for path in PAGES.values():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / file if file else path
            assert target.exists(), f"{path.name}: {file}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], anchor


def test_troubleshooting_quotes_reasons_that_exist():
    files = (PROJECT / "graphlemon_dagster").rglob("*.py")
    source = re.sub(r'"\s*\n\s*f?"', "", "".join(file.read_text() for file in files))
    rows = re.findall(r"^\| (`.*?) \|", PAGES["troubleshooting.md"].read_text(), re.MULTILINE)
    quoted = {words for row in rows for words in re.findall("`(.*?)`", row)}
    assert {words for words in quoted if words not in source} == {"No space left on device"}


def test_the_examples_that_models_plan_from_are_valid_plans():
    roles = RoleRegistry(Home.current())
    words = vocabulary(roles, roles.installed, TaskSettings(test_command="true"))
    (example,) = blocks(PROJECT / "skills/design-dynamic-work-graph/SKILL.md", "json")
    plans = {"coder": json.loads(example)}
    for stage in ("planner", "validator"):
        plans[stage] = {"nodes": [node(e.name) | e.node for e in roles.role(stage).catalogue]}
    for stage, written in plans.items():
        assert isinstance(compile_plan(stage, Manifest(**written), [], words, by_hand=False), Plan)
