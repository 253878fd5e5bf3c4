"""What each running call has done so far. Once a call has ended, its transcript has all of it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.spending import calls
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.usage import Usage
from graphlemon_dagster.store.home import Home


@dataclass(frozen=True)
class LiveCall:
    home: Home
    task: str
    call: str

    def note(self, action: str) -> None:
        """Records one action. A failure to write is ignored, since this is only for display."""
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{action}\n")

    def actions(self) -> list[str]:
        with suppress(FileNotFoundError):
            return self._file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
        return []

    def note_usage(self, usage: Usage) -> None:
        """Records the tokens so far.

        On a failure the old count is removed, or it would be taken as final.
        """
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._usage_file, usage.model_dump_json())
        except OSError:
            self._usage_file.unlink(missing_ok=True)

    def usage(self) -> Usage | None:
        with suppress(FileNotFoundError, ValueError):  # a power cut may leave an empty file
            return Usage.model_validate_json(self._usage_file.read_bytes())
        return None

    def end(self) -> None:
        self._file.unlink(missing_ok=True)
        self._usage_file.unlink(missing_ok=True)

    @property
    def _usage_file(self) -> Path:
        return self._file.with_name(f"{self._file.name}.usage")

    @property
    def _file(self) -> Path:
        return self.home.live / f"{self.task}.{self.call}"


def running_calls(home: Home, task: Task) -> list[tuple[ev.CallStarted, list[str]]]:
    """Each call that has not ended, with its actions, oldest first."""
    running = (call for call, end in calls(task) if not end)
    return [(call, LiveCall(home, task.id, call.call).actions()) for call in running]
