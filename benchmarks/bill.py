"""A simulation of a task's bill, against one plain `claude` session that checks nothing.

The requests are the real ones, counted by the API's rules of caching. What a model would do with
them is assumed: see `Habit` and `Repository`.
"""

import json
import os
import random
import subprocess
import uuid
from dataclasses import dataclass

from benchmarks.tools import command, print_header, print_row
from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.roles import TOOLS
from graphlemon_dagster.agent.scripted.script import Turns, Use
from graphlemon_dagster.core import spending
from graphlemon_dagster.core.usage import Tokens
from tests.support import team
from tests.support.prompt_cache import PromptCache
from tests.support.world import scratch_world

FILES_A_TURN = 3


@dataclass(frozen=True)
class Habit:
    """What a call does after it has read the files that it needs and has not been shown."""

    commands: int
    tokens_a_command: int
    tokens_to_answer: int


PLAN, DESIGN, OPINION = Habit(0, 0, 700), Habit(1, 250, 2200), Habit(2, 250, 550)
CODE, MENDING, SCRIPT = Habit(12, 550, 350), Habit(3, 550, 300), Habit(3, 800, 1200)


@dataclass(frozen=True)
class Repository:
    # Every call needs `needed` files, and the Coder reads those that it edits in any case.
    needed: int = 8
    edited: int = 3
    file_bytes: int = 12_000
    # The first call also reads these on its way, and no call needs them.
    others: int = 0

    @property
    def paths(self):
        return [f"src/module{number}.py" for number in range(self.needed + self.others)]

    def text(self, path):
        chance = random.Random(path)
        lines = (f"LIMIT_{chance.getrandbits(40):X} = {chance.random()}\n" for _ in range(9999))
        return f"# {path} begins\n" + "".join(lines)[: self.file_bytes]


class Model:
    def __init__(self, world, repository):
        self._repository, self._opened = repository, {}
        self._script = world.script
        world.script.count_input = PromptCache()
        world.commit({path: repository.text(path) for path in repository.paths})

    def on(self, kind, node, *replies):
        """Each reply is a habit, the answer, and the command that does the work, if any."""
        self._script.on(kind, node, *(self._reply(*reply) for reply in replies))

    def _reply(self, habit, output, work="true"):
        def reply(call):
            uses = [
                Use("Read", {"file_path": path}, number % FILES_A_TURN > 0, 120)
                for number, path in enumerate(self._to_read(call, habit))
            ]
            # What it writes in a command stays in the conversation, and so does the output.
            typed = f"{work}; seq 250 # " + "word " * (habit.tokens_a_command * 3 // 5)
            uses += [
                Use("Bash", {"command": typed}, False, habit.tokens_a_command)
            ] * habit.commands
            return Turns((*uses, Use("StructuredOutput", output)), habit.tokens_to_answer)

        return reply

    def _to_read(self, call, habit):
        repository, is_first = self._repository, not self._opened
        opened = self._opened.setdefault(call.session, set())
        edited = repository.paths[: repository.edited] if habit in (CODE, MENDING) else []
        wanted = repository.paths[: None if is_first else repository.needed]
        unseen = [p for p in wanted if p in edited or f"# {p} begins" not in call.system]
        random.Random(1).shuffle(unread := [path for path in unseen if path not in opened])
        opened.update(unread)
        return unread


def measure():
    _by_kind_of_task()
    _by_files_needed()
    _by_files_read_in_vain()


def _by_kind_of_task():
    usual = Repository()
    print_header("Task", "Calls", "Input from the cache", "Against one plain session")
    for title, options in {
        "Default": {},
        "A small goal": {"small": True},
        "`--quick`": {"flags": ["--quick"]},
        "Default, with one failed gate": {"errs": True},
    }.items():
        calls, tokens = task(usual, **options)
        ratio = tokens.weight / plain_session(usual, options.get("errs", False)).weight
        print_row(title, calls, f"{tokens.cached_share:.0%}", f"{ratio:.2f} ×")


def _by_files_needed():
    print_header("Files that every call needs", "Default", "A small goal")
    for needed in (3, 16, 24):
        repository = Repository(needed=needed)
        plain = plain_session(repository, errs=False).weight
        ratios = (task(repository, small=small)[1].weight / plain for small in (False, True))
        print_row(needed, *(f"{ratio:.2f} ×" for ratio in ratios))


def _by_files_read_in_vain():
    print_header("Files that the first call reads", "It names the key files", "It names none")
    for others in (0, 8, 52):
        large = Repository(others=others)
        alone = task(large, key_files=[])[1].weight
        named = (large.paths[: large.needed], None)
        ratios = (task(large, key_files=files)[1].weight / alone for files in named)
        print_row(len(large.paths), *(f"{ratio:.2f} ×" for ratio in ratios))


def task(repository, flags=(), small=False, errs=False, key_files=None):
    """The number of its calls, and their tokens, as graphlemon has recorded them."""
    design = {"nodes": [{"node_id": "sdd", "artifact_type": "sdd"}], "key_files": key_files}
    interface = {"interface": "double.sh N prints 2N, and square.sh N prints N times N."}
    vote = {"target_node_id": "coder.impl", "defect_kind": "content_error", "detail": "It adds."}
    with scratch_world(sandboxed=True) as world:
        on = Model(world, repository).on
        on("plan", "plan_documents", (PLAN, {"small": True} | interface if small else design))
        on("plan", "plan_code", (PLAN, {"nodes": [team.node("impl")]} | interface))
        on("plan", "plan_validation", (PLAN, {"nodes": [team.node("script", **team.IS_SCRIPT)]}))
        on("work", "planner.sdd", (DESIGN, _deliverable("A line of the design. " * 400)))
        on("work", "coder.impl", *_coding(errs))
        on("work", "validator.script", (SCRIPT, _deliverable(team.HELD_OUT)))
        on("review", "*", (OPINION, {"ok": True}))
        on("verdict", "*", (OPINION, {"verdict": "PASS", "summary": "It works."}))
        for juror in team.JURORS:
            on(f"juror-{juror}", "*", (OPINION, vote))
        command("run", team.GOAL, "--test-command", "sh test.sh", *flags)
        return len(world.calls()), spending.tokens(world.task())


def plain_session(repository, errs):
    """If it errs, its user tells it so, in the same session."""
    with scratch_world() as world:
        Model(world, repository).on("work", "*", *_coding(errs))
        os.environ["ANTHROPIC_CUSTOM_HEADERS"] = "X-Graphlemon-Call: work"
        os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        session, tools = str(uuid.uuid4()), ",".join(TOOLS)
        options = ["--model=sonnet", '--json-schema={"type": "object"}', "--output-format=json"]
        options += [f"--tools={tools}", f"--allowedTools={tools}"]
        for prompt, flag in [(team.GOAL, "--session-id"), ("It adds.", "--resume")][: 1 + errs]:
            printed = subprocess.check_output(
                [claude_binary(), "-p", prompt, flag, session, *options], stdin=subprocess.DEVNULL
            )
        (used,) = json.loads(printed)["modelUsage"].values()  # of the whole session
        return Tokens(
            uncached=used["inputTokens"],
            cache_write=used["cacheCreationInputTokens"],
            cache_read=used["cacheReadInputTokens"],
            output=used["outputTokens"],
        )


def _coding(errs):
    first = f"{team.WRONG_DOUBLE if errs else team.DOUBLE}; {team.SQUARE}"
    return (CODE, _deliverable("Done."), first), (MENDING, _deliverable("Mended."), team.DOUBLE)


def _deliverable(content):
    return {"content": content, "summary": "Do the work"}
