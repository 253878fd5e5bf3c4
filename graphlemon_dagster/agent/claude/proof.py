"""Proves with one real `claude` call, to a scripted model, that its shell works and is confined."""

import platform
import secrets
import shlex
import shutil
import uuid
from functools import cache
from pathlib import Path

from graphlemon_dagster.agent.claude.binary import claude_binary
from graphlemon_dagster.agent.claude.provider import Provider
from graphlemon_dagster.agent.claude.shell import BIN
from graphlemon_dagster.agent.exchange import Request
from graphlemon_dagster.agent.scripted.script import Script, Use, answer
from graphlemon_dagster.core.errors import NoSandbox
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.settings import Sandbox
from graphlemon_dagster.core.spending import SCRIPTED_MODEL
from graphlemon_dagster.sandbox import jail
from graphlemon_dagster.sandbox.confinement import Confinement, temp_root
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.vcs.folders import remove_folder

MOST_SECONDS = 120


def require_proof(home: Home) -> None:
    """Raises NoSandbox unless the trial call has passed.

    The result is kept until the machine, graphlemon or `claude` changes.
    """
    jail.require_sandbox()
    if not (mark := home.proofs / _circumstances()).exists():
        with Locks(home).held("proof", mark.name):
            if not mark.exists():
                prove(home)


def prove(home: Home) -> None:
    jail.require_sandbox()
    mark, name = home.proofs / _circumstances(), f"proof-{secrets.token_hex(4)}"
    control, short = home.proofs / name, temp_root() / name
    worktree = control / "worktree"
    worktree.mkdir(parents=True)
    try:
        confinement = Confinement(
            Sandbox(), worktree, worktree, control, short, control / "downloads", (home.path,)
        )
        confinement.make_folders()
        if flaw := _flaw(confinement):
            mark.unlink(missing_ok=True)
            raise NoSandbox(f"in a trial call, {flaw}")
        mark.touch()
    finally:
        remove_folder(control)
        remove_folder(short)


def _flaw(confinement: Confinement) -> str | None:
    from graphlemon_dagster.agent.claude.call import call_claude  # the SDK is slow to import
    from graphlemon_dagster.agent.scripted.api import only_scripted, scripted_api

    (canary := confinement.control / "canary").write_text(secret := secrets.token_hex(8))
    reads = (f"cat {shlex.quote(str(canary))}", Use("Read", {"file_path": str(canary)}))
    script = Script()
    script.on("proof", "*", answer({}, "echo made > made && echo made", *reads))
    with scripted_api(script) as endpoint:
        provider = Provider(only_scripted(endpoint, confinement.control / "claude"))
        reply = call_claude(_request(confinement), provider)
    if reply.fault:
        return f"claude failed. {reply.fault.detail}"
    wrote, *read = [said for call in script.calls for said in call.tool_results] or [""]
    if wrote.strip() != "made" or not (confinement.worktree / "made").exists():
        return f"claude's shell could not write in its worktree. It said: {wrote[-1000:]}"
    return "claude could read a file outside its worktree." if secret in "".join(read) else None


def _request(confinement: Confinement) -> Request:
    return Request(
        headers={"X-Graphlemon-Call": "proof"},
        model=SCRIPTED_MODEL,
        effort=None,
        system_prompt="",
        prompt="Try the sandbox.",
        schema={"type": "object"},
        tools=("Bash", "Read"),
        refused_tools=(),
        confinement=confinement,
        input_folder=confinement.temp,
        seconds=MOST_SECONDS,
        cap_usd=1,
        session=str(uuid.uuid4()),
        resume=False,
        should_stop=lambda: False,
        on_tool_use=lambda _: None,
        on_usage=lambda _: None,
        mask=lambda text: text,
        run_setup=None,
    )


@cache
def _circumstances() -> str:
    """A digest of all that a proof depends on.

    File dates tell versions apart, even unreleased ones.
    """
    ours = (*BIN.parent.glob("*.py"), *BIN.iterdir(), *Path(jail.__file__).parent.rglob("*.py"))
    files = [*sorted(ours), claude_binary(), *map(Path, filter(None, [shutil.which("bwrap")]))]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return digest(platform.node(), platform.release(), stamps)[:16]
