"""Plays a task through the core and the real attempt. Where a node would work, it makes that up."""

from collections import Counter

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import jury, loops
from graphlemon_dagster.core import next_step as steps
from graphlemon_dagster.core.freshness import output_digest
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import Manifest
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.plan_rules import compile_plan
from graphlemon_dagster.core.rejections import open_rejections
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.shape import CURRENT_SHAPE
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.nodes.attempt import attempt
from graphlemon_dagster.work.nodes.results import Finding
from tests.support.team import IS_SCRIPT, node

WORDS = Vocabulary(
    default_skills={"planner": "documents", "coder": "coding", "validator": "checking"},
    skills=("documents", "coding", "checking"),
    tools=("Read", "Bash", "Edit"),
    checks=("has_changes",),
    document_prompts={"prd": "Write the PRD.", "sdd": "Write the SDD.", "benchmark": "Scenarios."},
)
DOCUMENTS = [{"node_id": "sdd", "artifact_type": "sdd"}]


def compiled(stage, nodes, edges=(), by_hand=True, planner_ids=("planner.sdd",)):
    manifest = Manifest.model_validate({"nodes": nodes, "edges": edges})
    return compile_plan(stage, manifest, planner_ids, WORDS, by_hand=by_hand)


class Crash(Exception):
    pass


class _Journal:
    """The simulation's task as a journal, whose process may die after any append."""

    def __init__(self, simulation):
        self._simulation, self.append = simulation, simulation.step

    def read(self):
        return self._simulation.task

    def update(self, decide):
        self.append(*decide(self.read()))
        return self.read()


class Simulation:
    """`rejects`, `votes` and `crashes` decide what chance would; `varies`, if a re-run differs."""

    def __init__(
        self, nodes, edges=(), *, by_hand=(), shape=CURRENT_SHAPE, documents=DOCUMENTS, **settings
    ):
        self.plans = {
            "planner": compiled("planner", documents),
            "coder": compiled("coder", nodes, edges),
            "validator": compiled("validator", [node("script", **IS_SCRIPT)]),
        }
        assert all(isinstance(plan, Plan) for plan in self.plans.values()), self.plans
        self.rejects = lambda node_id, attempt: False
        self.votes = lambda juror, choices: (choices[-1], "content_error")
        self.varies = lambda node_id: True
        self.crashes = lambda: False
        self.task, self.paid, self.votes_paid = Task(), [], Counter()
        launched = ev.TaskLaunched(
            task="task-0",
            title="A goal",
            goal="goal",
            checkout="/repo",
            project="/repo/.git",
            base_commit="base",
            base_branch="main",
            terms=ev.Terms(settings=TaskSettings(**settings)),
            shape=shape,
            plans={stage: self.plans[stage] for stage in by_hand},
        )
        self.append(launched)

    @property
    def limits(self):
        return self.task.settings.loop_limits

    def append(self, *events):
        first = self.task.seq + 1
        stamped = [event.model_copy(update={"seq": seq}) for seq, event in enumerate(events, first)]
        self.task = self.task.after(stamped)

    def step(self, *events):
        """An append by a process that may die right after it."""
        self.append(*events)
        if events and self.crashes():
            raise Crash

    def send_back(self, target):
        sent = {"source": ev.PERSON, "targets": (target,), "feedback": ("Again.",)}
        self.append(ev.LoopBackTriggered(case=f"person#{self.task.seq}", **sent))
        self.resume()

    def resume(self, extra_loops=0):
        self.append(ev.TaskResumed(terms=self.task.terms, extra_loops=extra_loops))

    def runs(self):
        return Counter(node_id for node_id, _ in self.paid)

    def loops(self):
        return [(loop.source, *loop.targets) for loop in self.task.all(ev.LoopBackTriggered)]

    def drive(self):
        for _ in range(5000):
            match step := steps.next_step(self.task, now=0):
                case steps.Rest():
                    return self.task.status
                case steps.Start():
                    self.append(ev.TaskStarted())
                case steps.Halt():
                    self.append(step.event)
                case steps.Finish():
                    self.append(ev.TaskDone())
                case _:
                    self._run(steps.run_for(step, str(self.task.seq), detached=False))
        raise AssertionError("The task does not end.")

    def _run(self, run):
        self.append(run)
        try:
            for node_id in run.nodes:
                while steps.may_run(self.task, node_id):
                    self._attempt(self.task.graph[node_id])
            if run.job == "retry":
                self._retry()
        except Crash:
            pass
        self.append(ev.RunEnded(run_id=""))

    def _attempt(self, node):
        def produce(task):
            self.paid.append((node.id, number := task.latest(node.id).number))
            return self._make(node, number)

        def judge(task):
            can_fail = node.judgment or node.kind in ("plan", "review", "verdict")
            ok = not (can_fail and self.rejects(node.id, task.latest(node.id).number))
            targets = ("planner.sdd",) if node.kind == "review" else None
            plan = self.plans[node.stage] if ok and node.kind == "plan" else None
            return Finding(ok, ("No.",), targets, plan)

        attempt(_Journal(self), node, self.limits, produce, judge)

    def _make(self, node, number):
        commits = [self.task.output(other).commit for other in node.inputs]
        content = str(number) if node.traits.calls_model and self.varies(node.id) else "same"
        commit = digest(node.id, content, commits) if node.stage == "coder" else None
        if node.kind == "integrate":
            commit = digest(commits)
        if node.kind in ("acceptance", "deliver"):
            commit = self.task.output("integrate").commit
        return ev.Output(
            digest=output_digest(node, content, commit), content=content, commit=commit
        )

    def _retry(self):
        self.step(*loops.obstacle(self.task, self.limits))
        for rejection in open_rejections(self.task) if self.task.status == "running" else ():
            if rejection.targets is None:
                self._hear_jury(rejection)
        self.step(*loops.answer(self.task, self.limits))

    def _hear_jury(self, rejection):
        choices = jury.candidates(self.task, jury.failed_node(rejection))
        while due := jury.jurors_due(self.task, rejection):
            juror = due[0]
            target, kind = self.votes(juror, choices)
            self.votes_paid[rejection.case, juror] += 1
            vote = {"juror": juror, "target": target, "kind": kind, "detail": f"Says {juror}."}
            self.step(ev.VoteCast(case=rejection.case, **vote))
        self.step(jury.tally(self.task, rejection))
