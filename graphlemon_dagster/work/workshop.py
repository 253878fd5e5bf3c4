"""What a step has to hand while it works on a task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from graphlemon_dagster.agent.exchange import Agent
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import GraphlemonError, MustWait, Stopped
from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.bench import Site, task_clone
from graphlemon_dagster.work.team import Team


@dataclass(frozen=True)
class Worktrees:
    home: Home

    def site(self, journal: Journal) -> Site:
        task = journal.read()

        def look_up() -> None:
            if is_interrupted(journal.read()):
                raise Stopped

        clone = task_clone(self.home, task.launch)
        return Site(self.home, clone, task.settings, task.id, look_up, journal.append)


@dataclass(frozen=True)
class Claude:
    """Calls, and the worktrees that they are made in."""

    call: Agent
    worktrees: Worktrees


@dataclass(frozen=True)
class Workshop:
    store: Store
    journal: Journal
    claude: Claude
    team: Team
    limits: Limits
    log: Callable[[str], None]

    @property
    def task(self) -> Task:
        return self.journal.read()

    @cached_property
    def site(self) -> Site:
        return self.claude.worktrees.site(self.journal)

    @property
    def locks(self) -> Locks:
        return Locks(self.store.home)

    def require_running(self) -> None:
        if self.task.status != "running":
            raise Stopped


def is_interrupted(task: Task) -> bool:
    """Whether work in flight must end. A block or a wait only keeps new calls from starting."""
    return task.status in ("paused", "cancelled", "failed")


@contextmanager
def faults_journaled(home: Home, journal: Journal) -> Iterator[None]:
    """An outage is not a verdict: it changes the task's status, and nothing else."""
    try:
        yield
    except Stopped:
        pass
    except MustWait as wait:
        journal.append(ev.TaskWaiting(reason=str(wait), until=wait.until, cause=wait.cause))
    except (GraphlemonError, OSError) as error:
        home.release_ballast()
        reason = f"{error}\nThen run `graphlemon resume {journal.task_id}`."
        journal.append(ev.TaskBlocked(reason=reason.encode(errors="replace").decode()))
