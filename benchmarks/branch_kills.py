"""Kills each command of `branch_cases.py` at random moments, and runs it again until it ends."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import psutil

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import spending
from tests.support.world import scratch_world, wait_for


class Killer:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        # The moment of each kill, as a share of the seconds that a whole run takes.
        self.moments, self._whole = [], None

    def run_until_it_ends(self, world, args):
        """The very first run is left alone. It shows that the case is sound, and is timed."""
        earlier = len(self.moments)
        while True:
            # The kills come later and later, so that the command ends.
            share = self._chance.uniform(0, 1 + (len(self.moments) - earlier) / 10)
            outcome, taken = _run(world, args, self._whole and self._whole * share)
            if outcome.code != -signal.SIGKILL:
                break
            self.moments.append(share)
            wait_for(lambda: not world.processes(), "every process to end", 20)
        if len(self.moments) == earlier:
            self._whole = taken  # a machine's speed drifts, so the newest whole run counts
        said = " ".join(f"{outcome.err[-300:]} {outcome.out[-600:]}".split())
        assert outcome.code == 0, f"It exited {outcome.code}: {said}"


def kill_often(case, wanted, seed):
    """Gives the number of kills and of tasks, and a sentence for each task that ended wrong."""
    killer, tasks, faults = Killer(f"{case.__name__} {seed}"), 0, []
    while (earlier := len(killer.moments)) < wanted:
        tasks += 1
        try:
            _try(case, killer)
        except AssertionError as error:
            if not (moments := ", ".join(f"{share:.0%}" for share in killer.moments[earlier:])):
                raise  # no kill caused this, so it would only repeat
            faults.append(f"{case.__name__}, killed at {moments} of a whole run: {error}")
    return len(killer.moments), tasks, faults


def _try(case, killer):
    with scratch_world(sandboxed=True) as world, case(world) as ready:
        (world.repo / "half.sh").write_text("An edit that is not committed.\n")
        (world.repo / "untracked").touch()
        checkout, paid = world.checkout(), _answers(world)
        killer.run_until_it_ends(world, ready.command)
        assert world.checkout() == checkout, "The checkout has changed."
        assert not (locks := [*world.repo.rglob("*.lock")]), f"Git's locks are left: {locks}"
        bought = _answers(world)[len(paid) :]
        assert bought == ready.calls, f"It has bought {bought}, and needed {ready.calls}."
        assert spending.unreported(world.task()) == 0, "A dead call still holds its share."


def _answers(world):
    """The kind of each call whose answer was recorded. A call that a kill cut off has none."""
    task = world.task()
    kinds = {started.call: started.kind for started in task.all(ev.CallStarted)}
    return tuple(kinds[ended.call] for ended in task.all(ev.CallEnded) if ended.answer)


def _run(world, args, seconds):
    """The seconds count from its first child process: a kill during the imports proves little."""
    process = world.start(*args)
    wait_for(lambda: process.poll() is not None or _has_children(process), "git", pause=0.01)
    began = time.monotonic()
    try:
        process.wait(seconds or 180)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        assert seconds, "It hangs."
    return world.finish(process), time.monotonic() - began


def _has_children(process):
    with suppress(psutil.Error):
        return psutil.Process(process.pid).children()
    return False
