"""Stand-ins for `claude` and for Dagster's runs, for tests whose subject is neither.

The script, the store, git, the driver, the nodes and the checks are all real.
"""

import subprocess
from contextlib import closing, nullcontext
from types import SimpleNamespace

from graphlemon_dagster.agent.claude import call as claude
from graphlemon_dagster.agent.exchange import SETUP_TOOL, Fault, Reply
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.agent.scripted.script import ReceivedCall
from graphlemon_dagster.cli import foreground
from graphlemon_dagster.core.jury import JURORS
from graphlemon_dagster.core.next_step import open_run
from graphlemon_dagster.core.usage import Usage
from graphlemon_dagster.jobs import pruning, sweep_job  # noqa: F401 (it must bind the real functions)
from graphlemon_dagster.jobs.engine import instance, internals
from graphlemon_dagster.jobs.engine.executor import end_run
from graphlemon_dagster.jobs.tags import TASK_TAG
from graphlemon_dagster.operations.sweep import Sweeper, tasks_to_sweep
from graphlemon_dagster.store.store import open_store
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.running import run_node
from graphlemon_dagster.work.retry import steps
from graphlemon_dagster.work.workspace.workspaces import task_workspaces

NO_RUNS = SimpleNamespace(get_run_records=lambda *_, **__: [])
COST_USD = 0.01


def fake_agent(script):
    """Runs the script's shell commands in the call's worktree, and gives its answer."""

    sessions = {}

    def call(request):
        if request.resume and request.session not in sessions:
            return Reply(None, Fault("session_lost", "There is no such session."), 0, "", Usage())
        said = sessions[request.session] = sessions.get(request.session, "") + request.prompt
        names = [request.headers[f"X-Graphlemon-{part}"] for part in ("Task", "Call", "Node")]
        sent = (request.model, request.system_prompt, said, [*request.tools], request.session)
        *uses, last = script.reply_to(received := ReceivedCall(*names, *sent)).uses
        received.tool_results += [_use(request, use) for use in uses]
        return Reply(last.arguments, None, COST_USD, "", Usage(replies=1))

    return call


def _use(request, use):
    request.on_tool_use(f"{use.tool} {next(iter(use.arguments.values()), '')}".partition("\n")[0])
    if use.tool == SETUP_TOOL:
        return request.run_setup(lambda: False)
    done = subprocess.run(
        ["bash", "-c", use.arguments["command"]],
        cwd=request.confinement.start,
        env=request.confinement.variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.stdout.decode(errors="replace").strip()


def run_in_order(store, journal, agent):
    """Does the steps of the run that is open, one after another."""
    task, home = journal.read(), store.home
    run, limits = open_run(task), task.settings.loop_limits

    def step():
        workspaces = task_workspaces(home, journal)
        return StepContext(store, journal, agent, workspaces, registry, limits, lambda _: None)

    registry = RoleRegistry(home)
    for node_id in run.nodes:
        while run_node(step(), node_id):
            pass
    if run.job == "retry":
        steps.check_limits(step())
        for juror in JURORS:
            steps.vote(step(), juror)
        for later in (steps.tally, steps.fix_skills, steps.send_back):
            later(step())
    end_run(store, journal, run.run_id, None)


def replace_claude(monkeypatch, script):
    monkeypatch.setattr(claude, "call_claude", fake_agent(script))
    monkeypatch.setattr(foreground, "billing_notice", lambda: "The fake agent is free.")


def replace_dagster(monkeypatch):
    def run_here(_instance, _job, options, _stop):
        store = open_store()
        run_in_order(store, store.journal(options.tags[TASK_TAG]), claude.call_claude)

    def sweep_here(*_):
        with closing(Sweeper(store := open_store())) as sweeper:
            for task in tasks_to_sweep(store):
                sweeper.sweep(task)

    for module in (instance, sweep_job):
        monkeypatch.setattr(module, "open_instance", lambda _: nullcontext(NO_RUNS))
    monkeypatch.setattr(internals, "run_here", run_here)
    monkeypatch.setattr(sweep_job, "run_here", sweep_here)
