"""A scratch repository and home, and the `graphlemon` command to use on them."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import tomlkit

from graphlemon_dagster.agent.scripted.api import scripted_api
from graphlemon_dagster.agent.scripted.script import Script
from graphlemon_dagster.cli.main import execute
from graphlemon_dagster.store.store import open_store
from tests.support import team

COMMAND = str(Path(sys.executable).with_name("graphlemon"))
PROJECT = Path(__file__).parents[2]


@contextmanager
def scratch_environment(root, script):
    """Nothing is inherited but PATH, so no credential or endpoint of the machine's can be used."""
    before = dict(os.environ)
    (root / "user").mkdir()
    with scripted_api(script) as endpoint:
        os.environ.clear()
        os.environ.update(
            endpoint,
            # A version manager's shims are slow, and look for their settings in HOME.
            PATH=os.pathsep.join(p for p in before["PATH"].split(os.pathsep) if "shims" not in p),
            HOME=str(root / "user"),
            LANG="C.UTF-8",
            GRAPHLEMON_HOME=str(root / "home"),
            GIT_CONFIG_NOSYSTEM="1",
            DAGSTER_DISABLE_TELEMETRY="1",
        )
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def scratch_world(script=None, sandboxed=False):
    """A world for a script that runs outside pytest."""
    script = script or Script()
    with (
        tempfile.TemporaryDirectory() as folder,
        scratch_environment(Path(folder), script),
        closing(World(Path(folder), script, sandboxed)) as world,
        chdir(world.repo),
    ):
        yield world


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self, code=0):
        assert self.code == code, f"exit {self.code}\n{self.out[:700]}\n{self.err[-1500:]}"
        return json.loads(self.out)

    def refusal(self):
        assert (self.code, self.out) == (2, ""), (
            f"exit {self.code}\n{self.out[:700]}\n{self.err[-900:]}"
        )
        assert "Traceback" not in self.err
        return self.err


class World:
    def __init__(self, root, script, sandboxed=False):
        self.root, self.script = root, script
        self.repo, self.home, self.user = root / "repo", root / "home", root / "user"
        self._settings = {"sandbox": {"mode": "required" if sandboxed else "off"}}
        self._started, self._older = [], {*psutil.process_iter()}
        self.home.mkdir()
        self.settings()
        self.repo.mkdir()
        self.git("init", "-q", "--initial-branch=trunk")
        with (self.repo / ".git/config").open("a") as config:
            config.write("[user]\nname = Test User\nemail = user@example.invalid\n")
        self.commit({"half.sh": "echo $(($1 / 2))\n", "test.sh": 'test "$(sh half.sh 8)" = 4\n'})
        team.staff(script)

    def settings(self, **changes):
        tables = {
            key: self._settings.get(key, {}) | changes.get(key, {})
            for key in ("sandbox", "timeouts")
        }
        self._settings |= changes | tables
        draft = self.home / "draft.toml"
        draft.write_text(tomlkit.dumps(self._settings))
        draft.replace(self.home / "graphlemon.toml")

    # The repository

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.repo, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        self.git("add", "--force", *files)
        self.git("commit", "-qm", f"Change {', '.join(files)}")
        return self.git("rev-parse", "HEAD")

    def commit_on(self, branch, files):
        self.git("switch", "-q", branch)
        commit = self.commit(files)
        self.git("switch", "-q", "trunk")
        return commit

    def add_origin(self):
        self.origin = self.root / "origin.git"
        self.git("init", "-q", "--bare", "--initial-branch=trunk", str(self.origin))
        self.git("remote", "add", "origin", str(self.origin))
        self.git("push", "-qu", "origin", "trunk")

    def colleague(self, branch, shell):
        """Somebody else runs this on a branch of the origin, commits and pushes."""
        with tempfile.TemporaryDirectory() as folder:
            self.git("clone", "-q", "-b", branch, str(self.origin), folder)
            self.git("config", "user.name", "Reviewer", cwd=folder)
            self.git("config", "user.email", "reviewer@example.invalid", cwd=folder)
            steps = f"{shell} && git add -A && git commit -q --allow-empty -m Theirs && git push -q"
            subprocess.run(steps, shell=True, cwd=folder, check=True, capture_output=True)
            return self.git("rev-parse", "HEAD", cwd=folder)

    def descends(self, commit, *ancestors):
        return not self.git("rev-list", *ancestors, f"^{commit}")

    def changed(self, task):
        listed = self.git("diff", "--name-only", "-z", task["base_commit"], task["branch"])
        return set(filter(None, listed.split("\0")))

    def branches(self):
        return self.git("branch", "--list", "graphlemon*", "--format=%(refname:short)").split()

    def checkout(self):
        """All that a task must leave as it found it."""
        views = ("rev-parse HEAD", "status -sb --ignored", "diff", "diff --cached", "stash list")
        return [self.git(*view.split()) for view in (*views, "config -l --local", "worktree list")]

    # The command

    def cli(self, *args):
        """In this process, which saves the imports."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                execute([*map(str, args)])
            except SystemExit as exit:
                return Outcome(exit.code or 0, out.getvalue(), err.getvalue())
        raise AssertionError("the command did not exit")

    def ask(self, *args):
        return self.cli(*args, "--json")

    def run(self, *flags):
        """The whole graph: documents, review, two coder nodes and a held-out script."""
        return self.ask("run", team.GOAL, "--test-command", "sh test.sh", *flags)

    def small(self, *nodes, edges=(), check=team.CHECK):
        """The arguments for the least that delivers: by default, one coder node and a verdict."""
        file = self.root / "plan.json"
        file.write_text(json.dumps({"nodes": nodes or [team.node("double")], "edges": edges}))
        return ["run", team.GOAL, "--plan", str(file), "--check", check]

    def run_small(self, *flags):
        return self.ask(*self.small(), *flags)

    def start(self, *args, command=COMMAND, **options):
        """In a process of its own."""
        log = self.root / f"process-{len(self._started)}"
        with log.with_suffix(".out").open("w") as out, log.with_suffix(".err").open("w") as err:
            process = subprocess.Popen(
                [command, *map(str, args)],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
                **{"cwd": self.repo, **options},
            )
        self._started.append(process)
        return process

    def finish(self, process, seconds=180):
        code, log = process.wait(seconds), self.root / f"process-{self._started.index(process)}"
        return Outcome(code, *(log.with_suffix(end).read_text() for end in (".out", ".err")))

    # What happened

    def calls(self, kind=None, node=None):
        return [c for c in self.script.calls if kind in (None, c.kind) and node in (None, c.node)]

    def work_counts(self):
        return Counter(call.node for call in self.calls("work"))

    def task(self, name=None):
        """The named task, or the newest."""
        store = open_store()
        return store.journal(name or store.briefs()[0]["task"]).read()

    def processes(self):
        """Those that were started from this world, and so have a home folder in it."""
        found = []
        for process in {*psutil.process_iter()} - self._older:
            with suppress(psutil.Error):
                is_helper = "multiprocessing" in " ".join(process.cmdline())
                ours = process.environ().get("HOME", "").startswith(f"{self.root}/")
                if (
                    ours
                    and process.pid != os.getpid()
                    and not (is_helper and process.ppid() == os.getpid())
                ):
                    found.append(process)
        return found

    def close(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        try:
            wait_for(lambda: not self.processes(), "every process of the test to end", 20)
        finally:
            for process in self.processes():
                process.kill()


def wait_for(condition, what, seconds=150, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def assert_refused(world, outcome, words, by_the_verdict=False):
    task = outcome.json(3)
    assert words in task["reason"], task["reason"]
    assert not world.branches() and task["branch"] is None
    assert bool(world.calls("verdict")) == by_the_verdict
