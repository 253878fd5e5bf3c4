"""The folder that holds all of graphlemon's state."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from graphlemon_dagster.atomic import replace_file
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.names import digest, safe_name

SETTINGS_FILE = "graphlemon.toml"
RESERVED_BYTES = 1 << 20
SENSORS_SILENT_SECONDS = 30


@dataclass(frozen=True)
class Home:
    path: Path

    @staticmethod
    def current() -> "Home":
        chosen = os.environ.get("GRAPHLEMON_HOME") or user_data_path("graphlemon")
        return Home(expanded(chosen).resolve())

    def create(self) -> None:
        """Creates the home, for its owner alone, since it holds code and held-out scripts."""
        try:
            self.locks.mkdir(parents=True, exist_ok=True)
            if self.path.stat().st_mode & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            raise BadInput(
                f"Cannot use {self.path} as graphlemon's home: {error.strerror}. "
                "Set GRAPHLEMON_HOME to a folder of your own."
            ) from None

    def reserve_disk_space(self) -> None:
        """Writes a file to delete when the disk is full, so that the reason can be recorded."""
        if not (ballast := self.path / "ballast").exists():
            ballast.write_bytes(os.urandom(RESERVED_BYTES))

    def release_disk_space(self) -> None:
        (self.path / "ballast").unlink(missing_ok=True)

    def mark_sensors_seen(self, billing_notice: str) -> None:
        """Notes that the sensors are running, and who pays for their calls.

        Other commands cannot see their credentials.
        """
        replace_file(self.path / "sensors-seen", billing_notice)

    @property
    def sensors_billing_notice(self) -> str:
        return (self.path / "sensors-seen").read_text(encoding="utf-8")

    def mark_sensors_gone(self) -> None:
        (self.path / "sensors-seen").unlink(missing_ok=True)

    @property
    def sensors_are_running(self) -> bool:
        mark = self.path / "sensors-seen"
        return mark.exists() and time.time() - mark.stat().st_mtime < SENSORS_SILENT_SECONDS

    @property
    def settings_file(self) -> Path:
        return self.path / SETTINGS_FILE

    @property
    def sqlite_file(self) -> Path:
        return self.path / "journal.db"

    @property
    def locks(self) -> Path:
        return self.path / "locks"

    @property
    def worktrees(self) -> Path:
        return self.path / "worktrees"

    @property
    def live(self) -> Path:
        return self.path / "live"

    @property
    def proofs(self) -> Path:
        return self.path / "proofs"

    @property
    def dagster(self) -> Path:
        return expanded(os.environ.get("DAGSTER_HOME") or self.path / "dagster").resolve()

    def project(self, git_folder: str) -> Path:
        """Where one repository's private clone, caches and Skill library are."""
        return self.path / "projects" / project_name(git_folder)


def project_name(git_folder: str) -> str:
    folder = Path(git_folder)
    name = (folder.parent if folder.name == ".git" else folder).name
    return f"{safe_name(name).partition('__')[0][:24] or 'project'}_{digest(git_folder)[:6]}"


def expanded(path: str | Path) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, this does not raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
