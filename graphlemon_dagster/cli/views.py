"""Tasks and figures, as the reading commands show them."""

import re
import time
from pathlib import Path

from graphlemon_dagster.cli.narration import send_back_news
from graphlemon_dagster.cli.output import table
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.names import Json
from graphlemon_dagster.core.usage import Tokens
from graphlemon_dagster.core.wording import usd
from graphlemon_dagster.store.journal import CorruptTask
from graphlemon_dagster.store.store import Store


def project_of(repo: Path | None) -> str | None:
    if repo is None:
        return None
    from graphlemon_dagster.vcs.checkout import Checkout

    return str(Checkout.containing(repo).git_folder)


def as_it_stands(store: Store, facts: Json) -> Json:
    """Corrects the status of a task whose process was killed.

    The journal still says "running", but no lock is held.
    """
    if facts["status"] not in ("running", "waiting") or store.home.sensors_are_running:
        return facts
    from graphlemon_dagster.store.locks import Locks

    locks, name = Locks(store.home), facts["task"]
    try:
        run = store.journal(name).read().last(ev.RunStarted)
    except CorruptTask as error:
        return facts | {"status": "blocked", "reason": str(error)}
    if locks.is_held("driver", name) or (run and locks.is_held("run", run.run_id)):
        return facts
    reason = f"No process is running it. Run `graphlemon resume {name}`, or `graphlemon up`."
    return facts | {
        "status": "waiting",
        "reason": " ".join(filter(None, [facts["reason"], reason])),
    }


def moment_of(age: str | None) -> float:
    """The time that an age such as `7d` reaches back to, or 0 for no age."""
    if age is None:
        return 0
    if not (found := re.fullmatch(r"(\d{1,6}) ?([hdw])", age.strip().lower())):
        raise BadInput(f"{age!r} is not an age, like 12h, 7d or 4w.")
    return time.time() - int(found[1]) * {"h": 1, "d": 24, "w": 168}[found[2]] * 3600


def task_table(tasks: list[Json]) -> str:
    rows = [
        (
            task["task"],
            task["status"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(task["launched_at"])),
            task["repo"].rpartition("/")[2],
            usd(task["cost_usd"]),
            task["goal"],
        )
        for task in tasks
    ]
    return table(("TASK", "STATUS", "LAUNCHED", "REPOSITORY", "COST", "GOAL"), rows)


def node_table(facts: Json) -> str:
    rows = [
        (
            node["id"],
            node["role"] or "engine",
            node["state"],
            node["attempts"] or "",
            usd(node["cost_usd"]) if node["cost_usd"] else "",
        )
        for node in facts["nodes"]
    ]
    return table(("NODE", "ROLE", "STATE", "ATTEMPTS", "COST"), rows)


def loop_lines(facts: Json) -> str:
    return "\n".join(
        send_back_news(loop["source"], loop["target"], loop["feedback"], loop["diagnosis"])
        for loop in facts["loops"]
    )


def stats_text(figures: Json) -> str:
    if not figures["tasks"]:
        return "No tasks."
    blamed, repairs, one_offs = figures["blamed"], figures["repairs"], figures["one_offs"]
    statuses = ", ".join(f"{count} {status}" for status, count in figures["tasks"].items())
    rows = [
        (
            *(row[name] for name in ("role", "skill", "calls", "loops")),
            *_token_cells(Tokens(**row["tokens"])),
            usd(row["cost_usd"]),
        )
        for row in figures["by_role_and_skill"]
    ]
    heads = ("ROLE", "SKILL", "CALLS", "SENT BACK", "TOKENS IN", "CACHED", "OUT", "COST")
    tokens = Tokens(**figures["tokens"])
    return (
        f"Tasks: {statuses}. Cost: {usd(figures['cost_usd'])}.\n"
        f"Tokens: {tokens.cache_read:,} read from the cache, {tokens.cache_write:,} written to it, "
        f"{tokens.uncached:,} uncached, {tokens.output:,} out.\n\n"
        f"{table(heads, rows)}\n\n"
        f"After a blamed node ran again: {blamed['cleared']} cleared, "
        f"{blamed['failed_again']} failed again, {blamed['unknown']} not known.\n"
        f"Skill repairs: {repairs['adopted']} adopted, {repairs['dropped']} dropped, "
        f"{repairs['on_trial']} on trial, {repairs['refused']} refused.\n"
        f"Faults ruled one-off: {one_offs['ruled']}, of which {one_offs['recurred']} recurred."
    )


def _token_cells(tokens: Tokens) -> tuple[str, str, str]:
    return f"{tokens.sent:,}", f"{tokens.cached_share:.0%}", f"{tokens.output:,}"
