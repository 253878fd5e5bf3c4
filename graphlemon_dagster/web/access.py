"""Where the UI listens, and the token that lets its owner in."""

import re
import secrets

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.store.home import Home

HOST = "127.0.0.1"

_USABLE = re.compile(r"[\w-]{32,200}", re.ASCII)


def ui_token(home: Home) -> str:
    """The token, which is made once and outlasts a restart.

    Deleting its file signs everybody out.
    """
    if not (file := home.path / "ui-token").exists():
        replace_file(file, f"{secrets.token_urlsafe(32)}\n")
    file.chmod(0o600)
    if not _USABLE.fullmatch(token := read_text(file, 1000).strip()):
        raise BadInput(f"{file} must hold 32 to 200 letters and digits. Delete it for a new one.")
    return token
