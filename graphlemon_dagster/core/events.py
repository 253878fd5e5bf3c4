"""Everything that can happen to a task.

An event is stored under its class name in snake case, and its fields are the stored format. Stored
events are never rewritten, so a new field needs a default that says what the older ones meant. Any
change here needs a new FORMAT_VERSION. A `TextRef` is the digest of a text in the store.
"""

from typing import Annotated, Literal, NewType

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_snake

from graphlemon_dagster.core.graph import Fact, Plan
from graphlemon_dagster.core.manifest import Stage
from graphlemon_dagster.core.names import NodeId, TaskId, digest
from graphlemon_dagster.core.settings import ApprovalSubject, TaskSettings
from graphlemon_dagster.core.shape import FIRST_SHAPE, Shape
from graphlemon_dagster.core.skill_edits import Edit
from graphlemon_dagster.core.usage import Excerpt, Usage
from graphlemon_dagster.core.values import Value

TextRef = NewType("TextRef", str)
DefectKind = Literal["content_error", "skill_defect", "environment"]
PullRequestKind = Literal["ready", "draft"]
SweepResult = Literal["pass", "regression", "unmerged", "error"]

# The source of a send-back that no node asked for.
PERSON = NodeId("person")
# The case of the send-back that begins a fork. It asks for another version, and reports no bug.
FORK_CASE = "fork"


class Terms(Value):
    """The settings and options that a task runs under. `resume` may change them."""

    settings: TaskSettings
    # The settings that were given as flags. They still apply when the settings files are read
    # again.
    flags: tuple[str, ...] = ()
    check: str | None = None
    behaviour_preserving: bool = False
    fix_failing: bool = False

    @property
    def facts(self) -> dict[str, Fact]:
        """What the checks depend on, by the names that a task's shape uses."""
        given = self.settings
        commands = given.model_dump(include={"setup_command", "test_command", "junit_report"})
        wider = {"checks": digest(given.checks, given.copy_files), "conditions": given.conditions}
        return commands | wider | self.model_dump(exclude={"settings", "flags"})


class Event(Value):
    # A field's alias is the name under which it is stored.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    # The journal fills these two in.
    seq: int = Field(default=0, exclude=True)
    at: float = Field(default=0, exclude=True)

    @classmethod
    def stored_name(cls) -> str:
        return to_snake(cls.__name__)


# The task's life


class TaskLaunched(Event):
    task: TaskId
    title: str
    goal: TextRef
    checkout: str
    project: str
    # The folder that the task's commands run in, relative to the checkout. Empty for the root.
    package: str = ""
    base_commit: str
    base_branch: str | None
    terms: Terms
    plans: dict[Stage, Plan] = Field(default_factory=dict)
    shape: Shape = FIRST_SHAPE
    parent: TaskId | None = None
    fork_point: NodeId | None = None
    # The task that this one waits for, and whose commit it then starts from.
    after: TaskId | None = None
    # The branch to deliver on, if a person has named one.
    branch: str | None = None
    pull_request: PullRequestKind | None = None


class TaskStarted(Event):
    """The task has left the queue, or its wait is over."""


class TaskWaiting(Event):
    reason: str
    until: float
    cause: Literal["usage_limit", "daily_budget"]


class TaskPaused(Event):
    reason: str
    awaits: Annotated[ApprovalSubject | None, Field(alias="gate")] = None


class TaskBlocked(Event):
    reason: str


class TaskResumed(Event):
    """A person has let the task go on. It is queued until a driver starts it."""

    terms: Terms
    extra_loops: int = 0
    note: str | None = None


class Approved(Event):
    subject: Annotated[ApprovalSubject, Field(alias="gate")]
    digest: str

    @classmethod
    def stored_name(cls) -> str:
        return "gate_approved"


class TaskFailed(Event):
    reason: str


class TaskCancelled(Event):
    pass


class TaskDone(Event):
    pass


class TaskRetired(Event):
    pass


class GoalCorrected(Event):
    title: str
    goal: TextRef


class CommitsTakenUp(Event):
    """From here on, the task builds on commits that its coder nodes did not make."""

    # What the next delivery builds on, such as the branch as people have left it, and a base.
    heads: tuple[str, ...]
    base: str
    base_branch: str | None
    # The coder nodes' commits whose changes `heads` or `base` already contain.
    included: tuple[str, ...] = ()
    # The coder nodes that a person's commits have finished, so that they make no call.
    by_hand: tuple[NodeId, ...] = ()
    # Those of `heads` that are on no branch of the task's, and so cannot be looked up again.
    handed_in: tuple[str, ...] = ()
    # Old heads of the task's branch that are no longer built on, since they were merged or
    # rewritten.
    left: tuple[str, ...] = ()
    # An ancestor of `heads` that was squashed into `base`.
    squashed: str | None = None
    # Whether a person has named the base, with `update --onto`.
    is_base_chosen: bool = False
    news: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class PullRequestAsked(Event):
    """The next delivery is to be pushed."""

    kind: PullRequestKind


class BranchPushed(Event):
    remote: str
    branch: str
    commit: str
    pull_request: str | None  # None without `gh`
    target: str | None = None  # the branch that the pull request is for


class PersonNotified(Event):
    about: int  # the sequence number of the event that they were told of


class RunStarted(Event):
    run_id: str
    job: Literal["round", "retry"]
    nodes: tuple[NodeId, ...] = ()  # those of a round
    detached: bool

    @model_validator(mode="before")
    @classmethod
    def _name_the_job(cls, fields: dict[str, object]) -> dict[str, object]:
        """Format 1 stored no `job`: a run without nodes was the retry job's."""
        return {"job": "round" if fields.get("nodes") else "retry", **fields}


class RunEnded(Event):
    run_id: str
    error: str | None = None


# Attempts


class AttemptStarted(Event):
    node: NodeId
    attempt: int
    fingerprint: str


class WorkSaved(Event):
    """A coder's edits, recorded before their worktree goes, however the call ended."""

    node: NodeId
    attempt: int
    parent: str
    commit: str
    dropped: tuple[str, ...] = ()


class Output(Value):
    digest: str
    content: TextRef
    summary: str = ""
    # The commit that the node started from, and the one that it ended on. None stands for the base.
    parent: str | None = None
    commit: str | None = None
    left_out: tuple[str, ...] = ()
    # Those of `left_out` that may be work, and so are worth a warning.
    dropped: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    failing: bool = False  # a test report that holds a failure
    branch: str | None = None
    # The script's author declares that the goal is a refactoring. This counts only if there was no
    # plan call.
    behaviour_preserving: bool = False


class OutputStored(Event):
    node: NodeId
    attempt: int
    output: Output


class AttemptJudged(Event):
    node: NodeId
    attempt: int
    ok: bool
    issues: tuple[str, ...] = ()
    # Set when the judgment itself says who is to be sent back.
    targets: tuple[NodeId, ...] | None = None
    warnings: tuple[str, ...] = ()
    # The rejection is only because no check noticed any planted fault. That happens once in a task.
    for_planted_faults: bool = False


class PlanAccepted(Event):
    stage: Stage
    plan: Plan


class HeadsMerged(Event):
    node: NodeId
    heads: tuple[str, ...]
    commit: str
    by_model: bool


# Calls


class CallStarted(Event):
    call: str
    kind: str
    node: NodeId
    role: str
    model: str
    skill: str
    skill_versions: dict[str, TextRef]
    system_prompt: TextRef
    prompt: TextRef
    reserved_usd: float
    # Calls on one topic may go on with each other's session with `claude`.
    topic: str | None = None
    session: str | None = None


class CallEnded(Event):
    call: str
    cost_usd: float | None  # None if nothing is known of it
    transcript: TextRef
    fault: str | None = None
    # The answer, and the cache key that it was for. After a crash it is reused, and not bought
    # again.
    answer: TextRef | None = None
    purpose: str | None = None
    usage: Usage = Field(default_factory=Usage)
    # `claude` died before it could report a cost, so this one comes from the tokens.
    is_estimate: bool = False
    read: tuple[Excerpt, ...] = ()


# Failure and evolution. A `case` names one rejection, or one report from a person.


class BugRecorded(Event):
    origin: Literal["person", "jury", "sweep"]
    description: str
    node: NodeId | None = None


class VoteCast(Event):
    case: str
    juror: str
    target: str
    kind: DefectKind
    detail: str


class VotesTallied(Event):
    case: str
    target: NodeId | None  # None if the environment is at fault
    kind: DefectKind
    diagnosis: str
    majority: bool


class RejectionClosed(Event):
    """A rejection is closed without a send-back, so its node simply runs again."""

    case: str


class LoopBackTriggered(Event):
    case: str
    source: NodeId
    targets: tuple[NodeId, ...]
    feedback: tuple[str, ...]
    diagnosis: str | None = None


class SkillIterated(Event):
    case: str
    skill: str
    node: NodeId
    edits: tuple[Edit, ...]
    summary: str
    before: TextRef
    after: TextRef
    commit: str


class SkillRepairRefused(Event):
    case: str
    skill: str
    reason: str


class SkillTrialEnded(Event):
    skill: str
    adopted: bool
    reason: str


class TaskSwept(Event):
    commit: str  # the delivered commit whose checks ran
    head: str | None
    result: SweepResult
    branch: str | None = None  # the one whose head that is
    first_bad_commit: str | None = None
    # Each check that fails, or test case of one, with the commit that broke it if that is known.
    failing: dict[str, str | None] = Field(default_factory=dict)
    detail: str = ""


EVENT_TYPES = {kind.stored_name(): kind for kind in Event.__subclasses__()}
