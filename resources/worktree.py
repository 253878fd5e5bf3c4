"""Worktrees."""

import dagster as dg

from graphlemon_dagster.store.home import Home
from graphlemon_dagster.work.workshop import Worktrees


class WorktreeResource(dg.ConfigurableResource[Worktrees]):
    """A confined worktree of the private clone, for each call and each check."""

    def create_resource(self, context: dg.InitResourceContext) -> Worktrees:
        return Worktrees(Home.current())
