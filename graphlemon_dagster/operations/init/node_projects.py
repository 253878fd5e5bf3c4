"""Proposes a Node project's commands, for npm, pnpm or Yarn."""

from graphlemon_dagster.operations.init.linters import (
    node_linters,
)
from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.operations.init.proposal import JUNIT, Proposal
from graphlemon_dagster.work.checks.shell_syntax import simple_commands
from graphlemon_dagster.work.checks.wrappers import scripts_of

_NODE_REPORTERS = (
    "--test-reporter=spec --test-reporter-destination=stdout "
    f"--test-reporter=junit --test-reporter-destination={JUNIT}"
)


def node_proposal(files: ProjectFiles) -> Proposal | None:
    if not (script := files.package and scripts_of(files.text("package.json")).get("test")):
        return None
    locks = (
        tool
        for lock, tool in (("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"))
        if files.nearest(lock)
    )
    manager = next(locks, "npm")
    # Not `npm ci`, which fails as soon as the Coder adds a dependency.
    set_up = "npm install --no-audit --no-fund" if manager == "npm" else f"{manager} install"
    tests = [*_reporting(files, str(script), manager), f"{manager} test"]
    return Proposal([set_up], tests, node_linters(files, manager))


def _reporting(files: ProjectFiles, script: str, manager: str) -> list[str]:
    """The test script with a JUnit report, if it is one command of a runner that can write one."""
    with_flags = f"{manager} test" + " --" * (manager == "npm")
    match simple_commands(script):
        case [["node", *flags]] if "--test" in flags:
            return [f"NODE_OPTIONS='{_NODE_REPORTERS}' {manager} test"]
        case [["vitest", *_]]:
            return [f"{with_flags} --reporter=default --reporter=junit --outputFile.junit={JUNIT}"]
        case [["jest", *_]] if "jest-junit" in (files.package.get("devDependencies") or {}):
            return [f"{with_flags} --reporters=default --reporters=jest-junit"]
        case _:
            return []
