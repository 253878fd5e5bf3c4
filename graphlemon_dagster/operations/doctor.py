"""`doctor`: looks at each thing that a task needs, and says how to mend it."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.agent.claude.billing import who_pays
from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.claude.proof import prove
from graphlemon_dagster.agent.claude.provider import Provider, users_provider
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.core.errors import BadInput, GraphlemonError
from graphlemon_dagster.core.settings import Sweep
from graphlemon_dagster.operations.packages import checkout_at
from graphlemon_dagster.store.files import home_settings, task_settings
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.store import open_store
from graphlemon_dagster.vcs.git import require_git

LEAST_FREE_GB = 1
HELPER_SECONDS = 60


@dataclass(frozen=True)
class Examination:
    check: str
    ok: bool
    detail: str


def examine(home: Home, repo: Path, check_schedule: Callable[[Home], None]) -> list[Examination]:
    """Runs every check.

    `check_schedule` is passed in, since only Dagster knows which cron texts are valid.
    """
    checks: dict[str, Callable[[], str]] = {
        "git": require_git,
        "claude": _claude,
        "login": _login,
        "sandbox": lambda: _sandbox(home),
        "store": lambda: _store(home),
        "settings": lambda: _settings(home, repo, check_schedule),
        "roles": lambda: _roles(home),
    }
    found = []
    for name, check in checks.items():
        try:
            found.append(Examination(name, True, check()))
        except (GraphlemonError, OSError) as error:
            found.append(Examination(name, False, str(error)))
    return found


def _claude() -> str:
    asked = subprocess.run([claude_binary(), "--version"], capture_output=True, text=True, env={})
    if asked.returncode:
        raise BadInput(f"claude does not start: {asked.stderr.strip()} Install graphlemon again.")
    return asked.stdout.strip()


def _login() -> str:
    _try_key_helper(users_provider())
    return f"Calls are billed to {who_pays()}. No call was made to try it."


def _try_key_helper(provider: Provider) -> None:
    if not (helper := provider.settings.get("apiKeyHelper")):
        return
    try:
        tried = subprocess.run(
            ["/bin/sh", "-c", helper],
            env=provider.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=HELPER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise BadInput(f"Your apiKeyHelper gave no key in {HELPER_SECONDS} seconds.") from None
    if tried.returncode or not tried.stdout.strip():
        raise BadInput(
            f"Your apiKeyHelper gave no key. {tried.stderr.decode(errors='replace')}".strip()
        )


def _sandbox(home: Home) -> str:
    if home_settings(home).sandbox.mode == "off":
        return "It is off, by your settings: agents and checks can do whatever you can."
    home.create()
    prove(home)
    return "In a trial call, claude's shell wrote in its worktree, and could not read outside it."


def _roles(home: Home) -> str:
    registry = RoleRegistry(home)
    skills = registry.installed
    counts = f"{len(registry.roles)} roles, {len(skills.texts)} Skills"
    if skills.broken:
        raise BadInput(f"A task that uses one of these stops: {' '.join(skills.broken.values())}")
    return counts


def _store(home: Home) -> str:
    store = open_store(home)
    free = shutil.disk_usage(home.path).free / 1e9
    if free < LEAST_FREE_GB:
        raise BadInput(f"{home.path} has only {free:.1f} GB free. `graphlemon gc` frees some.")
    return f"{store.database.name} opens, and {free:.0f} GB are free."


def _settings(home: Home, repo: Path, check_schedule: Callable[[Home], None]) -> str:
    if home_settings(home).sweep != Sweep():  # the default is valid, and Dagster is slow to import
        check_schedule(home)
    try:
        checkout = checkout_at(repo)
    except BadInput:
        return f"{home.settings_file} is in order. This folder is not in a repository."
    settings, notices = task_settings(home, checkout.folder, {})
    tests = settings.test_command and f"The test command is: {settings.test_command}"
    return " ".join([*notices, tests or "There is no test command; `graphlemon init` finds one."])
