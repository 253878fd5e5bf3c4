"""Who serves the model, and how `claude` logs in there, as the user has set Claude Code up."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from pydantic import BaseModel

from graphlemon_dagster.agent.claude.shell import users_path
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.sandbox.environment import (
    CERTIFICATES,
    PROXIES_IN_ANY_CASE,
    claude_folder,
    exports,
)
from graphlemon_dagster.store.files import MOST_SETTINGS_BYTES, read_text, validated

_ALWAYS = (
    *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SKIP_*_AUTH"),
    *("CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_PROXY_RESOLVES_HOSTS"),
    *("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "CLAUDE_CODE_USE_GATEWAY*"),
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
    *("CLAUDE_CODE_MAX_RETRIES", "API_TIMEOUT_MS", "API_FORCE_IDLE_TIMEOUT"),
    # What a gateway may need changed in requests.
    *("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_MAX_CONTEXT_TOKENS", "MAX_THINKING_TOKENS"),
    *("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "CLAUDE_CODE_DISABLE_*THINKING"),
    *("CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK"),
    *("CLAUDE_CODE_ATTRIBUTION_HEADER", "CLAUDE_CODE_EXTRA_BODY", "DISABLE_INTERLEAVED_THINKING"),
    *("DISABLE_PROMPT_CACHING*", "ENABLE_PROMPT_CACHING_*"),
    *PROXIES_IN_ANY_CASE,
    *CERTIFICATES,
)
_FOR_HELPERS = "GRAPHLEMON_FOR_HELPERS"
_OF_GOOGLE = ("GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "CLOUD_ML_*", "VERTEX_*")
# A cloud's variables reach `claude` only if that cloud serves the model.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_MANTLE": ("AWS_*",),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": _OF_GOOGLE,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _OF_GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}


class _UsersSettings(BaseModel):
    """The keys of Claude Code's settings.json that are honoured. Hooks and permissions are not."""

    env: dict[str, str | int | float | bool] = {}
    modelOverrides: dict[str, str] = {}
    apiKeyHelper: str = ""
    awsAuthRefresh: str = ""
    awsCredentialExport: str = ""
    gcpAuthRefresh: str = ""


@dataclass(frozen=True)
class Provider:
    variables: Mapping[str, str]
    # For `claude --settings`.
    settings: Mapping[str, Any] = field(default_factory=dict)


def users_provider() -> Provider:
    """The user's provider. As in Claude Code, variables in settings.json override the shell's."""
    written = _users_settings()
    from_file = {n: v if isinstance(v, str) else json.dumps(v) for n, v in written.env.items()}
    variables = provider_variables(every := {**os.environ, **from_file})
    if "CLAUDE_CONFIG_DIR" in variables:
        variables["CLAUDE_CONFIG_DIR"] = str(claude_folder())
    settings = written.model_dump(exclude={"env"}, exclude_defaults=True)
    for key in [key for key, value in settings.items() if isinstance(value, str)]:
        variables[_FOR_HELPERS] = _for_helpers(every)
        settings[key] = f'eval "${_FOR_HELPERS}"\n{settings[key]}'
    return Provider(variables, settings)


def provider_variables(among: Mapping[str, str]) -> dict[str, str]:
    chosen = [name for name in _CLOUDS if among.get(name, "").lower() in ("1", "true", "yes", "on")]
    wanted = (*_ALWAYS, *chosen, *(pattern for name in chosen for pattern in _CLOUDS[name]))
    return {name: among[name] for name in among if any(fnmatchcase(name, p) for p in wanted)}


def _users_settings() -> _UsersSettings:
    """Reads Claude Code's settings.json.

    An unreadable file is an error, since it may name the only gateway that the user is allowed.
    """
    file = claude_folder() / "settings.json"
    text = read_text(file, MOST_SETTINGS_BYTES) if file.exists() else ""
    try:
        return validated(_UsersSettings, json.loads(text.strip() or "{}"), file)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON: {error}.") from None


def _for_helpers(variables: Mapping[str, str]) -> str:
    """Shell lines that prepare a key helper: they restore the user's variables, and go home.

    A helper may need any variable, such as a vault's address. `claude` starts it unconfined in the
    worktree, where it could otherwise run an agent's code.
    """
    return f"unset XDG_CACHE_HOME\n{exports({**variables, 'PATH': users_path()})}cd || cd /"
