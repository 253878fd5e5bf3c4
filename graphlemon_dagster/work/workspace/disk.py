"""Tells a command that filled the disk, which has failed, from a disk that was full: an outage."""

import shutil
import stat
import time
from pathlib import Path

from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.sandbox.confinement import Confinement

# With less than this free, a disk is full.
LEAST_FREE_BYTES = 1 << 20


class DiskWatch:
    """Watches free space during one command. Create it just before the command starts."""

    def __init__(self, confinement: Confinement) -> None:
        self._folders = (confinement.worktree, *confinement.scratch)
        self._free = {folder: shutil.disk_usage(folder).free for folder in self._folders}
        # The clock that dates files lags this one a little.
        self._began = time.time() - 0.02

    def judged(self, result: Result) -> Result:
        """The command's result, failed if it filled a disk.

        Its files are then deleted, so that this can be recorded.
        """
        for folder, before in self._free.items():
            if not folder.is_dir() or shutil.disk_usage(folder).free >= LEAST_FREE_BYTES:
                continue
            if culprits := self._culprits(folder, max(before // 2, LEAST_FREE_BYTES)):
                for file in culprits:
                    file.unlink()
                said = f"{result.output}\nIt filled the disk, chiefly with {culprits[0].name}."
                return result.model_copy(
                    update={"exit_code": result.exit_code or 1, "output": said}
                )
            if not result.ok:
                raise Blocked(f"The disk that holds {folder} is full. `graphlemon gc` frees some.")
        return result

    def _culprits(self, full: Path, enough_bytes: int) -> list[Path]:
        """The largest files that the command wrote on that disk, if they take up enough of it."""
        device, culprits, taken = full.stat().st_dev, [], 0
        found = ((file, file.lstat()) for folder in self._folders for file in folder.rglob("*"))
        written = [
            (facts.st_blocks * 512, file)
            for file, facts in found
            if stat.S_ISREG(facts.st_mode)
            and facts.st_dev == device
            and facts.st_ctime >= self._began
        ]
        for size, file in sorted(written, reverse=True):
            culprits.append(file)
            if (taken := taken + size) >= enough_bytes:
                return culprits
        return []
