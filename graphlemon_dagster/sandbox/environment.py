"""The environment variables that confined code gets. Whatever is not named here stays out."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.sandbox.view.toolchains import MANAGERS

ORDINARY = ("HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
PROXIES_IN_ANY_CASE = (*PROXIES, *(name.lower() for name in PROXIES))
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"),
    "UV_NATIVE_TLS",
)
# These variables choose among a toolchain's versions.
_VERSIONS = (
    *("PYENV_VERSION", "RBENV_VERSION", "ASDF_*_VERSION", "MISE_*_VERSION", "RUSTUP_TOOLCHAIN"),
    *("SDKROOT", "DEVELOPER_DIR"),
)


def inherited(*patterns: str) -> dict[str, str]:
    matching = (name for name in os.environ if any(fnmatchcase(name, p) for p in patterns))
    return {name: os.environ[name] for name in matching}


def exports(variables: Mapping[str, str]) -> str:
    """Shell lines that export the variables. Names that a shell cannot set are skipped."""
    names = (name for name in variables if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))
    return "".join(f"command export {name}={shlex.quote(variables[name])} 2>&-\n" for name in names)


def claude_folder() -> Path:
    """Where Claude Code keeps the user's settings, login and transcripts."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def confined_variables(
    settings: Sandbox, search_path: Sequence[Path], home: Path, temp: Path
) -> dict[str, str]:
    return {
        **inherited(*ORDINARY, *MANAGERS, *_VERSIONS, *CERTIFICATES),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "TMPDIR": str(temp),
        "TERM": "dumb",
        "NO_COLOR": "1",
        # A hard link would let one worktree's edits to a package change the cache.
        "UV_LINK_MODE": "copy",
        **inherited(*settings.pass_env),
        **(_in_the_sandbox(home) if settings.mode == "required" else {}),
        "PATH": os.pathsep.join(map(str, search_path)),
    }


def users_search_path(private: Sequence[Path]) -> tuple[Path, ...]:
    """The user's PATH, less graphlemon's own environment and what is in the private folders."""
    own = [Path(sys.prefix).resolve()] if sys.prefix != sys.base_prefix else []
    users = (Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute())
    barred = (*own, *private)
    return tuple(e for e in users if not any(map(e.resolve().is_relative_to, barred)))


def _in_the_sandbox(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        # mise would ask whether to trust each new worktree.
        "MISE_TRUSTED_CONFIG_PATHS": "/",
    }
