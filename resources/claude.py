"""Claude Code."""

import dagster as dg

from graphlemon_dagster.agent.exchange import Reply, Request
from graphlemon_dagster.work.workshop import Claude, Worktrees


class ClaudeResource(dg.ConfigurableResource[Claude]):
    """One `claude` call at a time, each in a worktree of its own."""

    worktrees: dg.ResourceDependency[Worktrees]

    def create_resource(self, context: dg.InitResourceContext) -> Claude:
        return Claude(_call, self.worktrees)


def _call(request: Request) -> Reply:
    # The SDK takes most of a second to import, and many runs make no call.
    from graphlemon_dagster.agent.claude import call_claude

    return call_claude(request)
