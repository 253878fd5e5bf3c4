"""What a change does to the tests that were there before it, and to their runner."""

import re
from dataclasses import dataclass
from functools import cached_property

from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.committed import file_reader
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.old_tests.inline_tests import (
    may_hold_tests,
    with_old_inline_tests,
)
from graphlemon_dagster.work.checks.old_tests.manifests import is_manifest, with_old_test_settings
from graphlemon_dagster.work.checks.old_tests.runner_files import (
    is_test,
    is_usual_runner_file,
    mentioned,
    runner_files,
)
from graphlemon_dagster.work.checks.runner import OlderFiles

_SKIPS = re.compile(
    r"[@.]skip|\.Skip|\bskip(Test|If|Unless)?\(|\bskip['\"]?: *true|xfail|expectedFailure"
    r"|collect_ignore|--deselect|\bx(it|test|describe)\(|\.(only|todo)\(|#\[ignore|@Disabled|@Ignore"
)
_DEFINES_A_TEST = re.compile(
    r"(def|func|fn|void|class) +[Tt]est|@Test|\bx?(it|test|describe)(\.\w+)?\("
)
_DOES_NOTHING = re.compile(
    r"\s*(#.*|//.*|true|:|exit 0|pass|return;?|.*\|\| *(true|:|exit 0)\W*)?\s*"
)


@dataclass(frozen=True)
class Alteration:
    path: str
    how: str
    # The edit deletes, skips or shortens, and so may remove a test.
    takes_away: bool = False
    # The edit adds a skip marker, but no new test that the marker could belong to.
    skips: bool = False


class Alterations:
    def __init__(self, clone: Clone, base: str, commit: str, command: str | None) -> None:
        self._clone, self._base, self._commit, self._command = clone, base, commit, command or ""
        self.statuses = clone.changes(base, commit)

    def is_test(self, path: str) -> bool:
        return is_test(path.removeprefix(f"{self._clone.checkout.package}/"))

    def is_code(self, path: str) -> bool:
        return not (self.is_test(path) or self._is_runners(path))

    @cached_property
    def found(self) -> list[Alteration]:
        """The changes to old tests, and to the runner's files.

        A new runner's file counts, but not a new test.
        """
        files = [
            self._alteration(path, status)
            for path, status in self.statuses.items()
            if self._is_runners(path) or (self.is_test(path) and status != "A")
        ]
        parts = {p: "test settings" if is_manifest(p) else "tests" for p in self._mixed_files}
        return files + [Alteration(path, f"its {part} changed") for path, part in parts.items()]

    @property
    def new_tests(self) -> list[str]:
        return [path for path, how in self.statuses.items() if how == "A" and self.is_test(path)]

    def described(self) -> tuple[str, ...]:
        return tuple(f"{printable(one.path)}: {one.how}" for one in self.found)

    def older(self, keep_new_runner_files: bool) -> OlderFiles:
        """The files to restore, so that the tests and their runner are as they were.

        New tests are removed too, since they may need what was added to the runner's files.
        """
        named = {*map(self._clone.checkout.from_root, mentioned(self._command))}
        paths = [
            path
            for path, status in self.statuses.items()
            if not self.is_code(path)
            and not (keep_new_runner_files and status == "A" and path in named)
        ]
        tree = self._clone.tree_with(self._base, self._mixed_files)
        tests = tuple(path for path in paths if self.is_test(path) and self.statuses[path] != "A")
        return OlderFiles(tree, tuple(dict.fromkeys((*paths, *self._mixed_files))), tests)

    def _is_runners(self, path: str) -> bool:
        return not is_manifest(path) and (is_usual_runner_file(path) or path in self._named)

    @cached_property
    def _named(self) -> set[str]:
        named = runner_files(self._command, file_reader(self._clone, self._base))
        return {*map(self._clone.checkout.from_root, named)}

    @cached_property
    def _mixed_files(self) -> dict[str, str]:
        """The files that hold tests or their settings beside other things, if those changed.

        Each is given with only that part put back as the base had it.
        """
        paths = (path for path in self.statuses if self.is_code(path))
        texts = {path: self._with_old_part(path) for path in paths}
        return {path: text for path, text in texts.items() if text is not None}

    def _with_old_part(self, path: str) -> str | None:
        if not (is_manifest(path) or (may_hold_tests(path) and self.statuses[path] != "A")):
            return None
        old, new = (self._clone.git.file(commit, path) for commit in (self._base, self._commit))
        if is_manifest(path):
            return with_old_test_settings(path, old, new, self._command)
        return with_old_inline_tests(path, old, new)

    def _alteration(self, path: str, status: str) -> Alteration:
        if status == "D":
            return Alteration(path, "deleted", takes_away=True)
        patch = self._clone.diff(self._base, self._commit, f":(literal){path}").partition("\n@@")[2]
        added, removed = _sides(patch)
        skips = any(map(_skips_an_old_test, re.findall(r"(?:^[+-].*\n?)+", patch, re.MULTILINE)))
        how = "skips tests" if skips else "added" if status == "A" else "altered"
        more, fewer = (
            sum(not _DOES_NOTHING.fullmatch(line) for line in side) for side in (added, removed)
        )
        size = f"+{len(added)} -{len(removed)} lines"
        return Alteration(path, f"{how} ({size})", skips or fewer > more, skips)


def _sides(patch: str) -> tuple[list[str], list[str]]:
    """The lines that a patch adds, and those that it removes."""
    added = re.findall(r"^\+(.{0,1000})", patch, re.MULTILINE)
    removed = re.findall(r"^-(.{0,1000})", patch, re.MULTILINE)
    return added, removed


def _skips_an_old_test(block: str) -> bool:
    added, removed = ("\n".join(side) for side in _sides(block))
    new_tests = len(_DEFINES_A_TEST.findall(added)) - len(_DEFINES_A_TEST.findall(removed))
    return new_tests <= 0 and len(_SKIPS.findall(added)) > len(_SKIPS.findall(removed))
