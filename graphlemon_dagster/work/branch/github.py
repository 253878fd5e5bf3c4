"""Asks GitHub, through the user's own `gh` and its login."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.sandbox.lifeline import Lifeline

MOST_SECONDS = 120

_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_FORCES_COLOUR = ("CLICOLOR_FORCE", "GH_FORCE_TTY")


class GitHubError(BadInput):
    pass


@dataclass(frozen=True)
class GitHub:
    # `gh` runs in the user's checkout, and finds the repository from its remotes.
    checkout: Path
    scratch: Path

    @staticmethod
    def is_installed() -> bool:
        return bool(shutil.which("gh"))

    def run(self, *words: str) -> str:
        env = {name: value for name, value in os.environ.items() if name not in _FORCES_COLOUR}
        with Lifeline(self.scratch) as lifeline:
            try:
                done = subprocess.run(
                    lifeline.supervised("/usr/bin/env", "gh", *words),
                    cwd=self.checkout,
                    env=env | _UNATTENDED,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=MOST_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise GitHubError(f"`gh {words[0]}` gave no answer in {MOST_SECONDS} s.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-1000:]
            raise GitHubError(f"`gh {' '.join(words[:2])}` failed: {said}")
        return done.stdout.decode(errors="replace").strip()

    def pages(self, *words: str) -> list[Any]:
        """The pages of a reply, each of which `gh` prints as a separate JSON document."""
        text, found = self.run(*words), []
        try:
            while text:
                page, end = json.JSONDecoder().raw_decode(text)
                found.append(page)
                text = text[end:].lstrip()
        except ValueError:
            raise GitHubError(f"`gh {' '.join(words[:2])}` did not answer with JSON.") from None
        return found


@dataclass(frozen=True)
class PullRequest:
    host: str
    owner: str
    name: str
    number: str

    @staticmethod
    def at(url: str) -> "PullRequest":
        if not (found := re.fullmatch(r"https?://([^/]+)/([\w.-]+)/([\w.-]+)/pull/(\d+)", url)):
            raise GitHubError(f"{url!r} is not the address of a pull request.")
        return PullRequest(*found.groups())

    def api(self, path: str) -> tuple[str, ...]:
        """The arguments of `gh` that request a path below the pull request's repository."""
        return ("api", f"repos/{self.owner}/{self.name}/{path}", "--hostname", self.host)
