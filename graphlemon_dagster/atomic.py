"""Replaces a file in one step, so that neither a reader nor a crash meets half of it."""

import os
import tempfile
from pathlib import Path


def replace_file(file: Path, text: str) -> None:
    """Only the owner can read the result. Bytes that `os.fsdecode` has kept are written back."""
    descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as written:
            written.write(text)
        Path(draft).replace(file)
    except OSError:
        Path(draft).unlink(missing_ok=True)
        raise
