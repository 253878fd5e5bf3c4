"""Proposes a repository's commands from its files. Where it cannot be sure, it offers several."""

import re
from dataclasses import replace

from graphlemon_dagster.operations.init.linters import (
    PRE_COMMIT_FILE,
)
from graphlemon_dagster.operations.init.node_projects import node_proposal
from graphlemon_dagster.operations.init.project_files import ProjectFiles
from graphlemon_dagster.operations.init.proposal import JUNIT, Proposal
from graphlemon_dagster.operations.init.python_projects import python_proposal, with_pre_commit

MANIFESTS = (
    *("pyproject.toml", "setup.py", "Pipfile", "package.json", "go.mod", "Cargo.toml"),
    *("pom.xml", "build.gradle", "build.gradle.kts"),
)

# For each runner that writes JUnit reports by default, where it writes them.
_REPORTS = {
    r"jest-junit": JUNIT,
    r"\bmvnw? ": "**/target/surefire-reports/TEST-*.xml",
    r"\bgradlew? ": "**/build/test-results/**/TEST-*.xml",
}


def propose(files: ProjectFiles) -> Proposal:
    proposers = (python_proposal, node_proposal, _go, _cargo, _maven, _gradle)
    proposals = (proposer(files) for proposer in proposers)
    found = next(filter(None, proposals), Proposal())
    if re.search(r"^test\s*:", files.text("Makefile"), re.MULTILINE):
        found = replace(found, tests=["make test", *found.tests])
    return with_pre_commit(files, found) if files.has(PRE_COMMIT_FILE) else found


def report_of(test_command: str) -> str | None:
    """The JUnit report that the command asks its runner for."""
    for runner, report in _REPORTS.items():
        if re.search(runner, test_command):
            return report
    asked = (
        r"(?:--junit-?xml[= ]|junit --test-reporter-destination=|outputFile\.junit=)(\w[\w./-]*)"
    )
    return found[1] if (found := re.search(asked, test_command)) else None


def _go(files: ProjectFiles) -> Proposal | None:
    proposal = Proposal(["go mod download"], ["go test ./..."], {"vet": "go vet ./..."})
    return proposal if files.has("go.mod") else None


def _cargo(files: ProjectFiles) -> Proposal | None:
    clippy = {"clippy": "cargo clippy --offline -- -D warnings"}
    return (
        Proposal(["cargo fetch"], ["cargo test --offline"], clippy)
        if files.has("Cargo.toml")
        else None
    )


def _maven(files: ProjectFiles) -> Proposal | None:
    mvn = files.nearest("mvnw") or "mvn"
    # Maven fetches its test runner only as it runs the tests, and checks have no network.
    set_up = f"{mvn} -B -q test -Dmaven.test.failure.ignore=true"
    return Proposal([set_up], [f"{mvn} -B -o test"]) if files.has("pom.xml") else None


def _gradle(files: ProjectFiles) -> Proposal | None:
    if not files.has(*(f"{n}.gradle{end}" for n in ("build", "settings") for end in ("", ".kts"))):
        return None
    gradle = f"{files.nearest('gradlew') or 'gradle'} --no-daemon"
    # Gradle's dry run also fetches what the tests need at run time. It requires Gradle 8.3 or
    # later.
    set_ups = [
        f"{gradle} test --test-dry-run",
        f"{gradle} testClasses && {{ {gradle} test || true; }}",
    ]
    return Proposal(set_ups, [f"{gradle} --offline --no-build-cache --continue cleanTest test"])
