"""Finds the files that hold logins, in folders that are otherwise shown."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_IN_AN_INSTALLATION = (
    *(".env*", "*.env", ".netrc", "*credentials*", "auth.json", "auth.toml", "*.key"),
    *(".npmrc", "etc/npmrc", "versions/*/*/etc/npmrc", "installs/*/*/etc/npmrc"),
    *(".pypirc", "pip.conf", "versions/*/pip.conf", ".condarc", "condarc"),
    *(".git/config", "conda-meta/state", "etc/conda/activate.d"),
    *("envs/*/conda-meta/state", "envs/*/etc/conda/activate.d", "*/.env"),
)
# Tools need these settings files, as for a mirror, so they are hidden only if they hold a login.
_MAVENS_SETTINGS = "conf/settings.xml"
_SETTINGS_OF_THE_SYSTEM = [
    Path(folder, name)
    for folder in ("/etc", "/usr/etc", "/usr/local/etc", "/opt/homebrew/etc")
    for name in ("npmrc", "pip.conf", "xdg/pip/pip.conf", "uv/uv.toml", "maven/settings.xml")
]
_LOGIN = re.compile(r"_auth|_password|://[^/\s]+@|<password>|<passphrase>")
_XML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def credential_files(installations: Iterable[Path]) -> list[Path]:
    """The files to hide. An executable is never hidden, whatever its name."""
    folders = [*installations]
    named = [p for folder in folders for name in _IN_AN_INSTALLATION for p in folder.glob(name)]
    settings = [*_SETTINGS_OF_THE_SYSTEM, *(folder / _MAVENS_SETTINGS for folder in folders)]
    plain = (p for p in named if not p.is_symlink() and (p.is_dir() or not os.access(p, os.X_OK)))
    return [*plain, *filter(_holds_a_login, settings)]


def _holds_a_login(file: Path) -> bool:
    with suppress(OSError):
        return bool(_LOGIN.search(_XML_COMMENT.sub("", file.read_text(errors="replace"))))
    return False
