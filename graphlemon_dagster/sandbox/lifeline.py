"""Our end of the pipe that keeps a supervised process alive."""

import os
import secrets
import sys
from pathlib import Path
from typing import Self

SUPERVISOR = Path(__file__).with_name("supervisor.py")


class Lifeline:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f"lifeline-{secrets.token_hex(4)}"
        os.mkfifo(self.path, 0o600)
        self._descriptor: int | None = os.open(self.path, os.O_RDWR)

    def supervised(self, *command: str) -> list[str]:
        return [sys.executable, "-I", "-S", str(SUPERVISOR), str(self.path), *command]

    def is_cut(self) -> bool:
        return self._descriptor is None

    def cut(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self.path.unlink(missing_ok=True)
