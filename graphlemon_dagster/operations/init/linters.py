"""Proposes a project's linters and type checkers, from the settings that it has for them."""

import re
from collections.abc import Iterable

from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.work.checks.wrappers import scripts_of

PRE_COMMIT, PRE_COMMIT_FILE = "pre-commit", ".pre-commit-config.yaml"

_CHECKING_SCRIPT = re.compile(
    r"lint|tsc|types|type[-:]?check|check[-:]?(types|format)|(format|fmt|prettier)[-:]?check"
)


def python_linters(files: ProjectFiles) -> dict[str, str]:
    """The linters' commands, by name. The first word of each is also the package to install."""
    tools, hooks = files.pyproject.get("tool", {}), files.text(PRE_COMMIT_FILE)
    found = {}
    if "ruff" in tools or files.has("ruff.toml", ".ruff.toml") or "id: ruff" in hooks:
        found["ruff"] = "ruff check --no-fix ."
    if "format" in tools.get("ruff", {}) or "id: ruff-format" in hooks:
        found["ruff-format"] = "ruff format --check ."
    if "black" in tools or "id: black" in hooks:
        found["black"] = "black --check ."
    older = files.text("mypy.ini") + files.text(".mypy.ini") + files.text("setup.cfg")
    if "mypy" in tools or "[mypy]" in older:
        keys = {*tools.get("mypy", {}), *re.findall(r"^(files)\s*=", older, re.MULTILINE)}
        knows_its_files = keys & {"files", "packages", "modules"}
        found["mypy"] = "mypy" if knows_its_files else "mypy src" if files.has("src") else "mypy ."
    return found


def node_linters(files: ProjectFiles, manager: str) -> dict[str, str]:
    scripts = scripts_of(files.text("package.json"))
    names = [name for name in scripts if _CHECKING_SCRIPT.fullmatch(name)]
    found = {name: f"{manager} run {name}" for name in names}
    runs_tsc = any("tsc" in str(scripts[name]) for name in names)
    dependencies = files.package.get("devDependencies") or {}
    has_tsc = "typescript" in dependencies and files.has("tsconfig.json")
    return found | ({"tsc": "tsc --noEmit"} if has_tsc and not runs_tsc else {})


def repeated_by_pre_commit(files: ProjectFiles, names: Iterable[str]) -> set[str]:
    """The checks that pre-commit runs already.

    Its hooks pin their own versions, which might disagree with ours.
    """
    hooks = files.text(PRE_COMMIT_FILE)
    return {name for name in names if name != PRE_COMMIT and f"id: {name}" in hooks}
