"""Makes one call to the real `claude` binary."""

import asyncio
import time
from contextlib import suppress

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

from graphlemon_dagster.agent.claude.listener import Listener
from graphlemon_dagster.agent.claude.options import build_options
from graphlemon_dagster.agent.claude.provider import Provider, users_provider
from graphlemon_dagster.agent.claude.transcripts import session_cost
from graphlemon_dagster.agent.exchange import Fault, Reply, Request
from graphlemon_dagster.sandbox.jail import opened
from graphlemon_dagster.sandbox.lifeline import Lifeline
from graphlemon_dagster.sandbox.network.permit import Permit

POLL_SECONDS = 0.25
# An interrupted `claude` reports what it has spent; a killed one does not.
GRACE_SECONDS = 5


def call_claude(request: Request, provider: Provider | None = None) -> Reply:
    """Makes the call. Without a `provider`, the user's own Claude Code set-up is used."""
    paid_before = session_cost(request.session) if request.resume else 0
    confinement, listener = request.confinement, Listener(request, paid_before)
    permit = Permit(confinement.settings.allowed_domains or None, confinement.settings.local_ports)
    with opened(confinement, permit) as jail, Lifeline(confinement.control) as lifeline:
        options = build_options(request, provider or users_provider(), jail, lifeline, listener)
        return asyncio.run(_converse(request, options, listener, lifeline))


async def _converse(
    request: Request, options: ClaudeAgentOptions, listener: Listener, lifeline: Lifeline
) -> Reply:
    client = ClaudeSDKClient(options)
    watchdog = asyncio.create_task(_watch(request, client, listener, lifeline))
    crash = None
    try:
        async with client:
            listener.asked = True
            await client.query(request.prompt)
            async for message in client.receive_response():
                listener.hear(message)
    except Exception as error:  # the SDK raises plain exceptions too, as on a timeout at start-up
        crash = error
    finally:
        watchdog.cancel()
    return listener.reply(crash)


async def _watch(
    request: Request, client: ClaudeSDKClient, listener: Listener, lifeline: Lifeline
) -> None:
    deadline = time.monotonic() + request.seconds
    try:
        while not listener.interruption:
            await asyncio.sleep(POLL_SECONDS)
            if time.monotonic() > deadline:
                detail = f"The call passed its deadline of {request.seconds:g} s (timeouts.call)."
                listener.interruption = Fault("cut_short", detail)
            elif await asyncio.to_thread(request.should_stop):
                listener.interruption = Fault("stopped", "The task was stopped.")
        with suppress(Exception):
            await asyncio.wait_for(client.interrupt(), GRACE_SECONDS)
        await asyncio.sleep(GRACE_SECONDS)
    finally:
        # This also runs if the store has failed, so that no call goes on unwatched.
        lifeline.cut()
