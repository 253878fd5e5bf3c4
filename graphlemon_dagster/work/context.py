"""The services that one step of a task works with."""

from dataclasses import dataclass

from graphlemon_dagster.agent.exchange import Agent
from graphlemon_dagster.agent.library import Library
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.core.errors import Stopped
from graphlemon_dagster.core.settings import Limits
from graphlemon_dagster.core.wording import Say
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.workspace.workspaces import Workspaces


@dataclass(frozen=True)
class StepContext:
    store: Store
    journal: Journal
    agent: Agent
    workspaces: Workspaces
    registry: RoleRegistry
    limits: Limits
    log: Say

    @property
    def locks(self) -> Locks:
        return Locks(self.store.home)

    @property
    def library(self) -> Library:
        return self.registry.library(self.workspaces.clone, self.workspaces.base)

    def require_running(self) -> None:
        if self.journal.read().status != "running":
            raise Stopped
