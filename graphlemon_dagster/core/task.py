"""A task's state, folded from its journal: a frozen snapshot that the projections query."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TypeVar, cast, get_args

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.attempts import Attempt, AttemptEvent, Attempts, with_event
from graphlemon_dagster.core.freshness import Freshness, assess
from graphlemon_dagster.core.graph import FINAL_VERDICT, INTEGRATE, PLAN_NODE, REVIEW, Graph, Node
from graphlemon_dagster.core.lifecycle import Lifecycle
from graphlemon_dagster.core.names import NodeId, Status, TaskId
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.stages import build_graph

E = TypeVar("E", bound=ev.Event)
_Index = Mapping[type[ev.Event], tuple[ev.Event, ...]]
_SEQ = attrgetter("seq")
_OF_ONE_NODE = {*get_args(AttemptEvent), ev.CallStarted, ev.CallEnded}


@dataclass(frozen=True, eq=False)
class Task:
    seq: int = 0
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    attempts: Attempts = field(default_factory=dict)
    graph: Graph = field(default_factory=lambda: Graph(()))
    _index: _Index = field(default_factory=dict)

    def after(self, events: Sequence[ev.Event]) -> "Task":
        """The snapshot after more events. Earlier events are not folded again."""
        if not events:
            return self
        lifecycle, attempts, attempted = self.lifecycle, dict(self.attempts), set()
        added: dict[type[ev.Event], list[ev.Event]] = defaultdict(list)
        for event in events:
            added[type(event)].append(event)
            lifecycle = lifecycle.after(event)
            if isinstance(event, AttemptEvent):
                attempts[event.node] = with_event(attempts.get(event.node, ()), event)
                attempted.add(event.node)
        index = {**self._index, **{kind: (*self.all(kind), *new) for kind, new in added.items()}}
        task = Task(events[-1].seq, lifecycle, attempts, self.graph, index)
        if added.keys() <= _OF_ONE_NODE:
            # These events cannot change the nodes before theirs, so those are not assessed again.
            later = self.graph.from_first_of(attempted) if attempted else []
            vars(task)["freshness"] = task._assessed(later, self.freshness)
        if added.keys() & {ev.TaskLaunched, ev.TaskResumed, ev.PlanAccepted, ev.CommitsTakenUp}:
            return Task(task.seq, lifecycle, attempts, task._build_graph(), index)
        return task

    def _build_graph(self) -> Graph:
        accepted = {event.stage: event.plan for event in self.all(ev.PlanAccepted)}
        facts = {**self.terms.facts, "task": self.id, "base": self.base}
        given = self.launch.plans
        return build_graph(self.launch.shape, facts, given | accepted, by_hand=given)

    def all(self, kind: type[E]) -> tuple[E, ...]:
        return cast(tuple[E, ...], self._index.get(kind, ()))

    def last(self, kind: type[E]) -> E | None:
        return found[-1] if (found := self.all(kind)) else None

    def last_seq(self, *kinds: type[ev.Event]) -> int:
        """When the latest event of any of these kinds happened, or 0."""
        return max((event.seq for event in map(self.last, kinds) if event), default=0)

    def for_this_goal(self, kind: type[E]) -> list[E]:
        """The events of this kind since the goal was last corrected."""
        corrected_at = self.last_seq(ev.GoalCorrected)
        return [event for event in self.all(kind) if event.seq > corrected_at]

    def since(self, seq: int) -> list[ev.Event]:
        """The events after that one, in order."""
        tails = (group[bisect_right(group, seq, key=_SEQ) :] for group in self._index.values())
        return sorted((event for tail in tails for event in tail), key=_SEQ)

    @property
    def launch(self) -> ev.TaskLaunched:
        return self.all(ev.TaskLaunched)[0]

    @property
    def id(self) -> TaskId:
        return self.launch.task

    @property
    def base(self) -> str:
        """The commit that the task's change is made on."""
        return taken.base if (taken := self.last(ev.CommitsTakenUp)) else self.launch.base_commit

    @property
    def base_branch(self) -> str | None:
        return (self.last(ev.CommitsTakenUp) or self.launch).base_branch

    @property
    def goal(self) -> ev.TextRef:
        return (self.last(ev.GoalCorrected) or self.launch).goal

    @property
    def title(self) -> str:
        return (self.last(ev.GoalCorrected) or self.launch).title

    @property
    def status(self) -> Status:
        return self.lifecycle.status

    @property
    def terms(self) -> ev.Terms:
        return (self.last(ev.TaskResumed) or self.launch).terms

    @property
    def settings(self) -> TaskSettings:
        return self.terms.settings

    @property
    def preserves_behaviour(self) -> bool:
        """Whether the goal is a declared refactoring.

        Only the Validator's first plan or script can declare it, or that would be a way out of a
        failure.
        """
        accepted = (e.plan for e in self.for_this_goal(ev.PlanAccepted) if e.stage == "validator")
        first = self.launch.plans.get("validator") or next(accepted, None)
        scripts = (self.last_output(node.id) for node in self.graph.held_out_scripts)
        said = any(word and word.behaviour_preserving for word in (first, *scripts))
        return self.terms.behaviour_preserving or said

    @property
    def interface(self) -> str:
        """What the code and its checks must share, if a plan states it in place of documents."""
        return self.graph[FINAL_VERDICT].interface

    @property
    def is_small(self) -> bool:
        return PLAN_NODE["planner"] in self.graph and REVIEW not in self.graph

    @cached_property
    def answered(self) -> frozenset[str]:
        """The rejections that have been answered, by their case ids."""
        loops, closed = self.all(ev.LoopBackTriggered), self.all(ev.RejectionClosed)
        return frozenset([event.case for event in loops] + [event.case for event in closed])

    @cached_property
    def reports_sent(self) -> list[ev.LoopBackTriggered]:
        """The send-backs that answered a person's report."""
        loops = self.all(ev.LoopBackTriggered)
        return [loop for loop in loops if loop.source == ev.PERSON and loop.case != ev.FORK_CASE]

    @cached_property
    def sent_back_at(self) -> Mapping[NodeId, int]:
        loops = self.all(ev.LoopBackTriggered)
        sent = {target: loop.seq for loop in loops for target in loop.targets}
        # The verdict must see a person's feedback before the task is done again, even if no other
        # node changes.
        reported = max((loop.seq for loop in self.reports_sent), default=0)
        if reported > self.last_seq(ev.TaskDone):
            sent[FINAL_VERDICT] = max(reported, sent.get(FINAL_VERDICT, 0))
        return sent

    @cached_property
    def outdated_at(self) -> Mapping[NodeId, int]:
        """For each node, the event, such as a send-back, that outdated its earlier attempts."""
        found = dict(self.sent_back_at)
        if corrected := self.last_seq(ev.GoalCorrected):
            readers = (node.id for node in self.graph if node.traits.calls_model)
            found |= {node: max(corrected, found.get(node, 0)) for node in readers}
        if taken := self.last_seq(ev.CommitsTakenUp):
            found[INTEGRATE] = max(taken, found.get(INTEGRATE, 0))
        return found

    @cached_property
    def freshness(self) -> Freshness:
        return self._assessed([*self.graph], Freshness())

    def _assessed(self, nodes: Sequence[Node], known: Freshness) -> Freshness:
        steered_at = self.last_seq(ev.LoopBackTriggered, ev.TaskResumed)
        return assess(nodes, known, self.attempts, self.outdated_at, steered_at)

    def latest(self, node: NodeId) -> Attempt | None:
        return history[-1] if (history := self.attempts.get(node)) else None

    def last_output(self, node: NodeId) -> ev.Output | None:
        """The node's most recent output, whatever became of it."""
        return next((a.output for a in reversed(self.attempts.get(node, ())) if a.output), None)

    def outputs_stored(self, node: NodeId) -> list[ev.OutputStored]:
        """The event for each output that the node has had, oldest first."""
        return [stored for stored in self.all(ev.OutputStored) if stored.node == node]

    def commit(self, node: NodeId) -> str:
        """The commit of the most recent output, for a node that is known to have made one."""
        found = self.output(node).commit
        assert found, f"{node} has no commit"
        return found

    def commits_of(self, node: NodeId) -> list[str]:
        """The commit of each output that the node has had, oldest first."""
        outputs = (attempt.output for attempt in self.attempts.get(node, ()))
        return [output.commit for output in outputs if output and output.commit]

    def output(self, node: NodeId) -> ev.Output:
        """The most recent output of a node that is known to have one, such as a dependency."""
        found = self.last_output(node)
        assert found, f"{node} has no output"
        return found
