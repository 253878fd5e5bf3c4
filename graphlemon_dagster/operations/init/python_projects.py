"""Proposes a Python project's commands, for pip, uv, Poetry or Pipenv."""

import re
import shlex
from collections.abc import Callable, Sequence

from graphlemon_dagster.operations.init.linters import (
    PRE_COMMIT,
    python_linters,
)
from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.operations.init.proposal import JUNIT, Proposal

_TEST_SETS = ("test", "tests", "testing", "dev")


_TEST_REQUIREMENTS = (
    *(f"requirements{joint}{name}.txt" for name in _TEST_SETS for joint in "-_/"),
    *(f"{name}{joint}requirements.txt" for name in _TEST_SETS for joint in "-_/"),
)


_VENV = "python3 -m venv .venv"


def python_proposal(files: ProjectFiles) -> Proposal | None:
    has_tests = any(files.root.glob("test_*.py")) or any(files.root.glob("tests/*.py"))
    checks, install = python_linters(files), _installer(files)
    if not (_is_package(files) or _requirements(files) or install is not _pip or has_tests):
        return None
    tools = list(dict.fromkeys(command.split()[0] for command in checks.values()))
    pytest = "pytest -q" if _is_package(files) or install is _uv else "python -m pytest -q"
    set_ups = dict.fromkeys([install(files, tools), install(files, [])])
    return Proposal([*set_ups], [f"{pytest} --junitxml={JUNIT}"], checks)


def with_pre_commit(files: ProjectFiles, found: Proposal) -> Proposal:
    if files.nearest("uv.lock"):
        install = "uv pip install -q pre-commit"
    else:
        has_venv = found.set_ups and re.search(r"venv|virtualenv", found.set_ups[0], re.IGNORECASE)
        install = f"{_VENV} && " * (not has_venv) + ".venv/bin/pip install -q pre-commit"
    fullest = " && ".join([*found.set_ups[:1], install, ".venv/bin/pre-commit install-hooks"])
    checks = {PRE_COMMIT: "pre-commit run --all-files --show-diff-on-failure", **found.checks}
    return Proposal([fullest, *(found.set_ups or [""])], found.tests, checks)


def _installer(files: ProjectFiles) -> Callable[[ProjectFiles, Sequence[str]], str]:
    if files.nearest("uv.lock"):
        return _uv
    if files.has("poetry.lock") or "poetry" in files.pyproject.get("tool", {}):
        return _poetry
    return _pipenv if files.has("Pipfile") else _pip


def _is_package(files: ProjectFiles) -> bool:
    return files.has("setup.py") or bool(files.pyproject.keys() & {"project", "build-system"})


def _requirements(files: ProjectFiles) -> list[str]:
    for_tests = [name for name in _TEST_REQUIREMENTS if files.has(name)][:1]
    return ["requirements.txt"] * files.has("requirements.txt") + for_tests


def _sets(files: ProjectFiles, tools: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The groups and extras to install, and the tools that none of them has."""
    known = files.dependency_sets
    sets = [(k, n) for n in _TEST_SETS for k in ("group", "extra") if (k, n) in known][:1]
    loose = []
    for tool in tools:
        # The project's own list pins the tool's version, and brings its plugins and stubs.
        listing = [
            s for s in (*sets, *known) if any(re.match(rf"{tool}\b(?!-)", str(r)) for r in known[s])
        ]
        sets += listing[:1]
        loose += [] if listing else [tool]
    return list(dict.fromkeys(sets)), loose


def _uv(files: ProjectFiles, tools: Sequence[str]) -> str:
    sets, loose = _sets(files, tools)
    sync = shlex.join(
        ["uv", "sync", *(word for kind, name in sets for word in (f"--{kind}", name))]
    )
    return f"{sync} && uv pip install -q {' '.join(loose)}" if loose else sync


def _poetry(files: ProjectFiles, tools: Sequence[str]) -> str:
    # `poetry install` alone refuses a lock file that is older than the Coder's new dependency.
    steps = [
        "export POETRY_VIRTUALENVS_IN_PROJECT=true",
        "{ poetry check --lock -q || poetry lock -q; }",
        "poetry install --all-extras",
    ]
    return " && ".join([*steps, *_pip_for_the_rest(files, "pyproject.toml", tools)])


def _pipenv(files: ProjectFiles, tools: Sequence[str]) -> str:
    install = "PIPENV_VENV_IN_PROJECT=1 pipenv install --dev"
    return " && ".join([install, *_pip_for_the_rest(files, "Pipfile", tools)])


def _pip_for_the_rest(files: ProjectFiles, name: str, tools: Sequence[str]) -> list[str]:
    """Installs the tools that the project's own list of dependencies lacks."""
    listed = files.text(name)
    loose = [
        t for t in ("pytest", *tools) if not re.search(rf'(^|"){t}"? *[=<>~(\[",]', listed, re.M)
    ]
    return [f".venv/bin/python -m pip install -q {' '.join(loose)}"] if loose else []


def _pip(files: ProjectFiles, tools: Sequence[str]) -> str:
    sets, loose = _sets(files, tools)
    extras = ",".join(name for kind, name in sets if kind == "extra")
    wanted = ["-e", f".[{extras}]" if extras else "."] * _is_package(files)
    wanted += [word for kind, name in sets if kind == "group" for word in ("--group", name)]
    wanted += [word for name in _requirements(files) for word in ("-r", name)]
    # Only a recent pip knows dependency groups.
    upgrade = [".venv/bin/pip install -q --upgrade pip"] * ("--group" in wanted)
    install = shlex.join([".venv/bin/pip", "install", "-q", *wanted, "pytest", *loose])
    return " && ".join([_VENV, *upgrade, install])
