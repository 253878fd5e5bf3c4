"""Finding and trying a repository's commands."""

import json
import tomllib

import pytest

from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.operations.init.proposing import propose

PYTEST = "pytest -q --junitxml=junit.xml"


def proposed(root, files):
    for name, text in files.items():
        (root / name).write_text(text)
    return propose(ProjectFiles(root))


@pytest.mark.parametrize(
    ("files", "set_up", "tests"),
    [
        (
            {"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntests = []"},
            "uv sync --group tests",
            [PYTEST],
        ),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []"},
            "-e '.[test]' pytest",
            [PYTEST],
        ),
        ({"requirements.txt": ""}, "-r requirements.txt pytest", [f"python -m {PYTEST}"]),
        ({"setup.py": "", "Makefile": "test:\n"}, "-e . pytest", ["make test", PYTEST]),
        ({"package.json": '\ufeff{"scripts": {"test": "x"}}'}, "npm install", ["npm test"]),
        (
            {"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = '*'"},
            "poetry lock -q; } && poetry install --all-extras",
            [f"python -m {PYTEST}"],
        ),
        (
            {"Pipfile": "[packages]"},
            "pipenv install --dev && .venv/bin/python -m pip install -q pytest",
            [f"python -m {PYTEST}"],
        ),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw -B -q test", ["./mvnw -B -o test"]),
        (
            {"build.gradle.kts": ""},
            "gradle --no-daemon test --test-dry-run",
            ["gradle --no-daemon --offline --no-build-cache --continue cleanTest test"],
        ),
        ({"go.mod": ""}, "go mod download", ["go test ./..."]),
        ({"Cargo.toml": ""}, "cargo fetch", ["cargo test --offline"]),
    ],
)
def test_commands_are_proposed_from_a_projects_files(tmp_path, files, set_up, tests):
    proposal = proposed(tmp_path, files)
    assert set_up in proposal.set_ups[0] and proposal.tests == tests


@pytest.mark.parametrize(
    ("files", "installs", "checks"),
    [
        (
            {
                "pyproject.toml": "[project]\n[tool.ruff]\n[tool.mypy]\n"
                "[dependency-groups]\ntypes = ['mypy==1']"
            },
            "--group types pytest ruff",
            {"ruff", "mypy"},
        ),
        ({"uv.lock": "", "pyproject.toml": "[tool.black]"}, "uv pip install -q black", {"black"}),
        (
            {"go.mod": "", ".pre-commit-config.yaml": ""},
            "pre-commit install-hooks",
            {"vet", "pre-commit"},
        ),
        ({"Cargo.toml": ""}, "cargo fetch", {"clippy"}),
        (
            {
                "package.json": '{"scripts": {"test": "x", "lint": "y", '
                '"lint:fix": "z", "typecheck": "tsc"}}'
            },
            "npm install",
            {"lint", "typecheck"},
        ),
    ],
)
def test_linters_are_proposed_and_set_up_installs_them(tmp_path, files, installs, checks):
    proposal = proposed(tmp_path, files)
    assert installs in proposal.set_ups[0] and proposal.checks.keys() == checks


def test_init_keeps_what_works_and_writes_a_red_check_as_a_comment(world):
    scripts = {"test": "node --test", "lint": "true", "typecheck": "false"}
    test = "const {test} = require('node:test'); test('a', () => {}); test('b', () => x);"
    world.commit(
        {
            "package.json": json.dumps({"scripts": scripts}),
            "a.test.js": test,
            "Makefile": "test:\n\tfalse\n",
        }
    )
    outcome = world.cli("init", "--setup-command", "")
    assert outcome.code == 0 and "`npm run typecheck` does not pass today" in outcome.out
    text = (world.repo / "graphlemon.toml").read_text()
    written = tomllib.loads(text)
    assert (
        written["checks"] == {"lint": "npm run lint"}
        and '# typecheck = "npm run typecheck"' in text
    )
    assert written["junit_report"] == "junit.xml" and "they are excused" in outcome.err
    (world.repo / "graphlemon.toml").write_text(mine := text.replace("# typecheck", "typecheck"))
    assert "The check `typecheck` exited 1" in world.ask("init").json(2)["problem"]
    assert (world.repo / "graphlemon.toml").read_text() == mine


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


def test_a_package_of_a_workspace_uses_the_workspaces_manager(tmp_path):
    (tmp_path / "pnpm-lock.yaml").touch()
    (package := tmp_path / "apps/web").mkdir(parents=True)
    (package / "package.json").write_text('{"scripts": {"test": "x"}}')
    assert propose(ProjectFiles(package, depth=2)).set_ups == ["pnpm install"]
