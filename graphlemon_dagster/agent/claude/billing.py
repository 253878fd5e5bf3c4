"""Asks `claude` who will be billed for its calls."""

import json
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.claude.provider import users_provider
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.sandbox.environment import ORDINARY, inherited

MOST_SECONDS = 30
NO_LOGIN = "No Claude login was found. Set ANTHROPIC_API_KEY, or log in with `claude`."

_CLOUDS = {
    "bedrock": "Amazon Bedrock",
    "mantle": "Amazon Bedrock",
    "anthropicAws": "AWS",
    "vertex": "Google Vertex AI",
    "anthropicGoogleCloud": "Google Cloud",
    "foundry": "Microsoft Foundry",
}


def billing_notice() -> str:
    try:
        return f"Calls are billed to {who_pays()}."
    except BadInput as error:
        return str(error)


def who_pays() -> str:
    """Names the account that calls are billed to. Raises BadInput if there is no login."""
    provider = users_provider()
    variables = {**inherited(*ORDINARY, "PATH"), **provider.variables}
    status = _status(tuple(variables.items()), json.dumps(provider.settings))
    if not status.get("loggedIn"):
        _status.cache_clear()  # the user may be about to log in
        raise BadInput(NO_LOGIN)
    if (cloud := status.get("apiProvider", "firstParty")) != "firstParty":
        return f"your {_CLOUDS.get(cloud, cloud)} account"
    gateway = urlsplit(variables.get("ANTHROPIC_BASE_URL", "")).hostname
    return _payer(status, variables) + (f" (through {gateway})" if gateway else "")


def _payer(status: dict[str, Any], variables: dict[str, str]) -> str:
    if variables.get("ANTHROPIC_AUTH_TOKEN"):
        return "the token in ANTHROPIC_AUTH_TOKEN, not to any subscription"
    if source := status.get("apiKeySource"):
        return f"the API key from {source}, not to any subscription"
    if variables.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return "the subscription behind CLAUDE_CODE_OAUTH_TOKEN"
    plan = status.get("subscriptionType")
    return f"your Claude {plan} subscription" if plan else "your Claude Code login"


@lru_cache(maxsize=1)
def _status(variables: tuple[tuple[str, str], ...], settings: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "settings.json")).write_text(settings)
        try:
            asked = subprocess.run(
                [claude_binary(), "--settings", file, "--setting-sources=", "auth", "status"],
                cwd=folder,
                env={**dict(variables), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=MOST_SECONDS,
            )
            return dict(json.loads(asked.stdout))
        except (subprocess.TimeoutExpired, ValueError):
            raise BadInput("`claude auth status` does not say who will be billed.") from None
