"""Runs git, unaffected by hooks, signing, prompts and inherited variables."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from graphlemon_dagster.core.errors import BadInput, GraphlemonError
from graphlemon_dagster.vcs.process import gitpython, run_git

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")

_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "core.filesRefLockTimeout": "10000",
    "core.packedRefsTimeout": "10000",
    "checkout.workers": "0",  # one for each core, on trees that are large enough
    "color.ui": "never",
    "commit.gpgSign": "false",
    "log.showSignature": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.prune": "false",
    "submodule.recurse": "false",
}
_OVERRIDES = [part for key, value in _CONFIG.items() for part in ("-c", f"{key}={value}")]
# Git sets these for its hooks, and they would point our commands at the user's repository.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE", "CONFIG"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "SHALLOW_FILE"),
    )
)
# These commands run no filter and reach no remote, so they end by themselves if graphlemon dies.
_SELF_CONTAINED = frozenset(
    {"rev-parse", "merge-base", "for-each-ref", "update-ref", "config", "var", "remote", "init"}
    | {"log", "ls-tree", "diff-tree", "cat-file", "hash-object", "write-tree", "commit-tree"}
)
ENGINE_IDENTITY = ("graphlemon", "graphlemon@localhost")


def never_cancelled() -> None:
    pass


class GitError(GraphlemonError):
    def __init__(self, what: str, cause: str) -> None:
        super().__init__(f"{what}: {cause}")
        self.cause = cause


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    # Called a few times a second once a command is slow. It ends the command by raising.
    check_cancelled: Callable[[], None] = never_cancelled

    @staticmethod
    def bare(path: Path, check_cancelled: Callable[[], None] = never_cancelled) -> "Git":
        return Git(path, {"GIT_DIR": str(path)}, check_cancelled)

    def with_env(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def __call__(self, *args: str | Path, stdin: str = "") -> str:
        """The command's output, without its last line break."""
        return self.run(*args, stdin=stdin)[1].removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """The output, or None on exit code 1, by which git says no. Any other failure raises."""
        code, output = self.run(*args, may_say_no=True)
        return None if code else output.removesuffix("\n")

    def resolve(self, name: str) -> str | None:
        """The id of the object that a name such as `refs/heads/main` stands for, if any."""
        return self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def file(self, tree: str, path: str) -> str | None:
        """A file's content in a tree or a commit. None if it has no such file."""
        listed = self.paths("--literal-pathspecs", "ls-tree", "-z", tree, "--", path)
        _mode, kind, blob = listed[0].split()[:3] if listed else ("", "", "")
        return self.run("cat-file", "blob", blob)[1] if kind == "blob" else None

    def paths(self, *args: str | Path) -> list[str]:
        """The entries of a command that was given `-z`."""
        return self(*args).split("\0")[:-1]

    def run(self, *args: str | Path, stdin: str = "", may_say_no: bool = False) -> tuple[int, str]:
        if not self.cwd.is_dir():
            raise GitError("git cannot run", f"the folder {self.cwd} is gone.")
        # GitPython can add variables, but not remove them.
        inherited = (_INHERITED & os.environ.keys()) - self.env.keys()
        unset = ["env", *(part for name in inherited for part in ("-u", name))] if inherited else []
        command = [*unset, "git", *_OVERRIDES, *map(str, args)]
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        may_hang = args[0] not in _SELF_CONTAINED
        try:
            code, output, errors = run_git(
                command, self.cwd, env, os.fsencode(stdin), self.check_cancelled, may_hang=may_hang
            )
        except TimeoutError:
            raise GitError(f"`git {args[0]}` failed in {self.cwd}", "it took too long.") from None
        if code not in (0, int(may_say_no)):
            cause = errors.decode(errors="replace").strip()[-2000:]
            raise GitError(f"`git {args[0]}` failed in {self.cwd}", cause)
        return code, os.fsdecode(output)

    def commit(
        self,
        tree: str,
        parents: list[str],
        message: str,
        identity: tuple[str, str] = ENGINE_IDENTITY,
        date: str = "",
    ) -> str:
        who = {"NAME": identity[0], "EMAIL": identity[1], "DATE": date}
        env = {f"GIT_{r}_{key}": v for r in ("AUTHOR", "COMMITTER") for key, v in who.items()}
        flags = [part for parent in parents for part in ("-p", parent)]
        return self.with_env(**env)("commit-tree", "--no-gpg-sign", tree, *flags, stdin=message)

    def tree_with(self, texts: Mapping[str, str], over: str = "--empty") -> str:
        """A tree that holds these files, beside those of the commit `over`."""
        with tempfile.TemporaryDirectory() as folder:
            git = self.with_env(GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", over)
            blobs = {p: git("hash-object", "-w", "--stdin", stdin=t) for p, t in texts.items()}
            entries = "".join(f"100644 {blob}\t{path}\0" for path, blob in blobs.items())
            git("update-index", "-z", "--index-info", stdin=entries)
            return git("write-tree")


def require_git() -> str:
    """The version of git, if it is new enough."""
    version = gitpython().Git().version_info
    if version < OLDEST_GIT:
        raise BadInput(f"git {version[0]}.{version[1]} is too old. Install git 2.38 or later.")
    return ".".join(map(str, version))


def printable(text: str) -> str:
    """Git's output with bytes that are not UTF-8 replaced, fit to be stored and shown."""
    return os.fsencode(text).decode(errors="replace")
