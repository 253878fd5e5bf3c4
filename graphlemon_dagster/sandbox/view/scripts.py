"""Reads from a wrapper script which other programs it runs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import Template

MOST_READ_BYTES = 4096

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"';|&()<>])+""")
_IS_FOR_A_SHELL = re.compile(r"#!.*\b(ba|da|z)?sh\b")
# The suffixes of files that an interpreter runs. Any other file that a script names may be a
# secret.
_CODE = (".py", ".js", ".mjs", ".cjs", ".rb", ".pl", ".jar", ".phar")


def is_program(path: Path) -> bool:
    return "\0" not in str(path) and os.access(path, os.X_OK) and path.is_file()


def programs_run_by(script: Path, home: Path) -> Iterator[Path]:
    """The programs that a script names by full path, in its shebang or its shell commands."""
    if not (text := _start_of(script)).startswith("#!"):
        return
    lines = text[2:].splitlines() if _IS_FOR_A_SHELL.match(text) else text[2:].splitlines()[:1]
    variables = {"HOME": str(home)}
    code = (line for line in lines if not line.lstrip().startswith("#"))
    for word in (word for line in code for word in _WORD.findall(line)):
        plain = Template(re.sub(r"""["']""", "", re.sub(r"(^|=)~/", r"\1$HOME/", word)))
        name, _, value = (expanded := plain.safe_substitute(variables)).partition("=")
        if name.isidentifier() and value:
            variables[name] = value[:MOST_READ_BYTES]
        elif expanded.startswith("/") and _can_be_run(path := Path(expanded)):
            yield path


def is_native(file: Path) -> bool:
    """Whether the file is an ELF or a Mach-O program."""
    with suppress(OSError), file.open("rb") as content:
        return content.read(4) in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
    return False


def _can_be_run(path: Path) -> bool:
    return is_program(path) or (
        path.suffix in _CODE and os.access(path, os.R_OK) and path.is_file()
    )


def _start_of(file: Path) -> str:
    with suppress(OSError), file.open("rb") as content:
        return os.fsdecode(content.read(MOST_READ_BYTES)).replace("\0", " ")
    return ""
