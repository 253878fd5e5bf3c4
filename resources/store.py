"""The store."""

import dagster as dg

from graphlemon_dagster.store.store import Store, open_store


class StoreResource(dg.ConfigurableResource[Store]):
    """Journals and large texts. The settings say where, so no run config holds a password."""

    def create_resource(self, context: dg.InitResourceContext) -> Store:
        return open_store()
