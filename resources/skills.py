"""Roles and the Skill library."""

import dagster as dg

from graphlemon_dagster.store.home import Home
from graphlemon_dagster.work.team import Team


class SkillLibraryResource(dg.ConfigurableResource[Team]):
    """The packaged roles and Skills, the user's own, and each project's repairs."""

    def create_resource(self, context: dg.InitResourceContext) -> Team:
        return Team(Home.current())
