"""The process behind `graphlemon up`. Its supervisor ends it, and all that it has started."""

import os
import sys
import tempfile
import threading

import uvicorn
from starlette.types import ASGIApp

from graphlemon_dagster.jobs.engine.hosting import Hosted, hosted
from graphlemon_dagster.jobs.engine.instance import open_instance
from graphlemon_dagster.sandbox.confinement import temp_root
from graphlemon_dagster.store.store import open_store
from graphlemon_dagster.web.access import listen, ui_token
from graphlemon_dagster.web.guard import Guard
from graphlemon_dagster.web.reloading import Reloader
from graphlemon_dagster.web.routes import Pages


def main(port: int) -> None:
    store = open_store()
    # Dagster's code server takes orders on a socket there, which no other account may reach.
    os.environ["TMPDIR"], tempfile.tempdir = str(temp_root()), None
    reloader = Reloader(store)
    with (
        open_instance(store) as instance,
        hosted(instance, store.home.path / "workspace.yaml") as dagster,
    ):
        dagster.app.router.routes[:0] = Pages(store, reloader).routes()
        threading.Thread(target=reloader.watch, args=(dagster.reload,), daemon=True).start()
        threading.Thread(target=_end_with_the_daemon, args=(dagster,), daemon=True).start()
        _serve(Guard(dagster.app, ui_token(store.home)), port)


def _serve(app: ASGIApp, port: int) -> None:
    # Requests are not logged, since the sign-in link holds the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off")
    uvicorn.Server(config).run(listen(port))


def _end_with_the_daemon(dagster: Hosted) -> None:
    """Exits when the daemon does. A UI without it would accept tasks, and run none."""
    print(f"Dagster's daemon exited {dagster.daemon.wait()}.", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
