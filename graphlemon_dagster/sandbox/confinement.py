"""What a call or a check may see and change. Both are confined by this one description."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.settings import Sandbox

# Below the user's home folder.
SECRETS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".terraform.d", ".vault-token"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".config/pip", ".pip", ".config/uv/uv.toml"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml"),
    *(".gradle/gradle.properties", ".config/containers", ".cache/huggingface/token"),
    *(".pgpass", ".my.cnf", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".bash_history", ".zsh_history", ".mozilla", ".config/google-chrome", ".config/chromium"),
    *(".claude", ".claude.json", ".config/anthropic"),
)


@dataclass(frozen=True)
class Confinement:
    settings: Sandbox
    worktree: Path
    # Beside the worktree, and out of the confined process's reach.
    control: Path
    temp: Path
    cache: Path
    # Folders to hide, besides the usual secrets, and folders inside them to show read-only.
    private: tuple[Path, ...]
    shown: tuple[Path, ...]

    @property
    def enabled(self) -> bool:
        return self.settings.mode == "required"

    @property
    def writable(self) -> list[Path]:
        return [self.worktree, self.temp, self.cache, *_existing(self.settings.allow_write)]

    @property
    def readable(self) -> list[Path]:
        return [*self.shown, *_existing(self.settings.allow_read)]

    @property
    def hidden(self) -> list[Path]:
        login = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
        named = (*self.private, temp_root(), login, *(Path.home() / name for name in SECRETS))
        allowed = {*self.readable, *self.writable}
        found = [path for path in dict.fromkeys(_existing(named)) if path not in allowed]
        return [path for path in found if not any(parent in found for parent in path.parents)]


def temp_root() -> Path:
    """The parent of every private temporary folder. It is short, since sockets go below it."""
    root = Path("/tmp").resolve() / f"graphlemon-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    found = root.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise BadInput(f"{root} must be a folder that only you can enter. Remove it.")
    return root


def _existing(paths: tuple[str | Path, ...]) -> list[Path]:
    expanded = (Path(path).expanduser() for path in paths)
    return [path.resolve() for path in expanded if os.access(path, os.F_OK)]
