"""Records a fault that is not the work's in the journal, as a change of status."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import GraphlemonError, MustWait, Stopped
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal


@contextmanager
def outages_journaled(home: Home, journal: Journal) -> Iterator[None]:
    """An outage is not a verdict: it changes the task's status, and nothing else."""
    try:
        yield
    except Stopped:
        pass
    except MustWait as wait:
        journal.append(ev.TaskWaiting(reason=str(wait), until=wait.until, cause=wait.cause))
    except (GraphlemonError, OSError) as error:
        home.release_disk_space()
        reason = f"{error}\nThen run `graphlemon resume {journal.task_id}`."
        journal.append(ev.TaskBlocked(reason=reason.encode(errors="replace").decode()))
