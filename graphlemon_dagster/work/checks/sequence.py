"""A task's checks, in the order in which they run on any commit.

The project's checks come first, and each finds what those before it have built. The task's own
checks follow, and what one of them writes is undone before the next.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from graphlemon_dagster.core.names import NodeId, digest
from graphlemon_dagster.core.reports import OWN_CHECK, SET_UP, TEST_COMMAND
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.checks.scripts.running import is_waived

ARTIFACTS_VARIABLE = "GRAPHLEMON_ARTIFACTS"


@dataclass(frozen=True)
class Check:
    kind: Literal["set_up", "tests", "named", "own", "script"]
    name: str
    text: str  # the command, or the script
    artifacts: tuple[tuple[str, str], ...] = ()  # a script's, by file name

    @property
    def is_the_projects(self) -> bool:
        return self.kind in ("set_up", "tests", "named")

    @property
    def tests_behaviour(self) -> bool:
        """Whether the check can show a change, notice a planted fault, or find a regression."""
        return self.kind in ("tests", "own", "script")

    @cached_property
    def key(self) -> str:
        """Checks with one key give one result, under the same conditions."""
        return digest(
            self.kind, self.text, self.artifacts if ARTIFACTS_VARIABLE in self.text else ()
        )


def project_checks(settings: TaskSettings) -> list[Check]:
    commands = [
        Check("set_up", SET_UP, settings.setup_command or ""),
        Check("tests", TEST_COMMAND, settings.test_command or ""),
        *(Check("named", name, command) for name, command in settings.checks.items()),
    ]
    return [check for check in commands if check.text]


def own_checks(task: Task) -> list[Check]:
    return [Check("own", OWN_CHECK, task.terms.check)] if task.terms.check else []


def all_checks(store: Store, task: Task, settings: TaskSettings) -> list[Check]:
    """Every check, in order.

    Scripts come last, so that no command can read one or use its output.
    """
    written = (node for node in task.graph.scripts if task.last_output(node.id))
    scripts = ((node, script_of(store, task, node.id)) for node in written)
    wanted = [script for node, script in scripts if not is_waived(node, script.text)]
    return [*project_checks(settings), *own_checks(task), *wanted]


def script_of(store: Store, task: Task, node_id: NodeId) -> Check:
    """A script as a check. It is given each other artifact as a file, named by type and by node."""
    artifacts: dict[str, str] = {}
    for node in task.graph:
        is_other = node.id != node_id and node.id in task.freshness.settled
        if node.traits.is_planned and node.artifact and is_other:
            text = store.text(task.output(node.id).content)
            is_file_name = "/" not in node.id and node.id.isprintable() and len(node.id) <= 60
            artifacts |= {node.artifact: text} | ({node.id: text} if is_file_name else {})
    return Check(
        "script", node_id, store.text(task.output(node_id).content), tuple(artifacts.items())
    )
