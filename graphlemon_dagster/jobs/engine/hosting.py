"""Starts what `dagster dev` would, but leaves the web app for us to serve.

None of this is public API.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import yaml
from dagster._cli.proxy_server_manager import ProxyServerManager
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget, WorkspaceFileTarget
from dagster_shared.yaml_utils import DagsterYamlDumper
from dagster_webserver.app import create_app_from_workspace_process_context
from dagster_webserver.version import __version__
from starlette.applications import Starlette

from graphlemon_dagster.jobs.tags import LOCATION

DAEMON = "graphlemon_dagster.jobs.engine.daemon"
LOG_LEVEL = "warning"
# The webserver's own defaults, for its connections to Postgres.
STATEMENT_MILLISECONDS, RECYCLE_SECONDS, SPARE_CONNECTIONS = 15_000, 3600, 20


@dataclass(frozen=True)
class Hosted:
    app: Starlette
    reload: Callable[[], None]
    daemon: subprocess.Popen[bytes]


@contextmanager
def hosted(instance: dg.DagsterInstance, workspace_file: Path) -> Iterator[Hosted]:
    """Starts Dagster's code server, daemon and app.

    The last two share the server, so a reload reaches both.
    """
    code = ModuleTarget("graphlemon_dagster.definitions", None, None, LOCATION)
    instance.optimize_for_webserver(STATEMENT_MILLISECONDS, RECYCLE_SECONDS, SPARE_CONNECTIONS)
    _show_long_texts_as_blocks()
    with ProxyServerManager(instance, code, LOG_LEVEL) as server:
        workspace_file.write_text(yaml.safe_dump({"load_from": server.get_code_server_specs()}))
        options = ["--workspace", str(workspace_file), "--log-level", LOG_LEVEL]
        daemon = subprocess.Popen([sys.executable, "-m", DAEMON, "run", *options])
        target = WorkspaceFileTarget([str(workspace_file)])
        with WorkspaceProcessContext(instance, target, __version__) as context:
            app = create_app_from_workspace_process_context(context, live_data_poll_rate=2000)
            yield Hosted(app, lambda: context.reload_code_location(LOCATION), daemon)


def _show_long_texts_as_blocks() -> None:
    """Makes the Launchpad show `goal: |`, below which YAML accepts any text unchanged."""
    usual = DagsterYamlDumper.yaml_representers[str]

    def represent(dumper: DagsterYamlDumper, text: str) -> yaml.Node:
        if "\n" in text:
            return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|")
        return usual(dumper, text)

    DagsterYamlDumper.add_representer(str, represent)
