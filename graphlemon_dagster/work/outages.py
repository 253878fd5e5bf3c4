"""Records an outage, a failure that is not the work's fault, as a change of the task's status."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import GraphlemonError, MustWait, Stopped
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.journal import Journal


@contextmanager
def outages_journaled(home: Home, journal: Journal) -> Iterator[None]:
    """Turns an error in the block into a wait or a block.

    No attempt is used, and nothing is judged.
    """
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
