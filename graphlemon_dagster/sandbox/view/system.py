"""The system's own folders, and what is kept out of sight in them."""

import os
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"),
    # On Linux this may be a link into /run.
    "/etc/resolv.conf",
    # What Debian's packages keep below /var.
    *("/var/lib/dpkg", "/var/lib/gems", "/var/lib/ghc", "/var/lib/texmf", "/var/cache/fontconfig"),
    # Package managers whose programs need each other's folders.
    *("/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew"),
    *("/opt/homebrew", "/opt/local"),
    # macOS.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library/Apple"),
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Preferences"),
    *("/Applications/Xcode.app", "/var/db/timezone", "/var/select", "/var/db/xcode_select_link"),
)
# People keep their own code, data and tokens in these.
_NOT_THE_SYSTEMS = (
    *("/usr/src/app", "/usr/local/src", "/usr/local/var", "/opt/homebrew/var", "/usr/home"),
    *("/etc/environment", "/etc/gitconfig", "/etc/claude-code"),
)


def system_folders() -> list[Path]:
    return [Path(name) for name in _FOLDERS if os.access(name, os.F_OK)]


def kept_from_sight() -> list[Path]:
    """The system paths to hide, including files in /etc that other users cannot read."""
    return [*map(Path, _NOT_THE_SYSTEMS), *_restricted_in_etc()]


@cache
def _restricted_in_etc() -> list[Path]:
    return list(_restricted(str(Path("/etc").resolve())))


def _restricted(folder: str) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or not os.access(entry, os.R_OK):
                continue
            if not entry.stat().st_mode & (stat.S_IROTH | stat.S_IXOTH):
                yield Path(entry)
            elif entry.is_dir():
                yield from _restricted(entry.path)
