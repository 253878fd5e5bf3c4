"""What the board shows: every task's summary, with those that need a person first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from urllib.parse import urlencode

from graphlemon_dagster.assets.links import BOARD
from graphlemon_dagster.core.names import Json
from graphlemon_dagster.operations.sweep import sweep_summary

PAGE_SIZE = 50
# A sweep's tasks are checked one after another, but all within this time of its last.
ONE_SWEEP_SECONDS = 12 * 3600

GROUPS = {
    "needs-you": "Needs you",
    "running": "Running",
    "queued": "Queued",
    "finished": "Finished",
}
_SEARCHED = ("task", "goal", "status", "repo", "branch", "pull_request", "reason")


@dataclass(frozen=True)
class Filter:
    group: str = ""
    repo: str = ""
    q: str = ""
    page: int = 1

    @staticmethod
    def of(query: Mapping[str, str]) -> "Filter":
        group, page = query.get("group", ""), query.get("page", "")
        number = int(page) if page.isascii() and page.isdigit() and len(page) < 9 else 1
        return Filter(group * (group in GROUPS), query.get("repo", ""), query.get("q", ""), number)

    def address(self, **changes: object) -> str:
        """The board's address with these changes, at page 1 unless they name another."""
        wanted = {"group": self.group, "repo": self.repo, "q": self.q} | changes
        query = urlencode({name: value for name, value in wanted.items() if value})
        return f"{BOARD}?{query}".removesuffix("?")

    def finds(self, brief: Json) -> bool:
        failing = (brief.get("sweep") or {}).get("failing", ())
        said = [state_of(brief), *failing, *(str(brief.get(name) or "") for name in _SEARCHED)]
        text = " ".join(said).casefold()
        is_there = self.repo in ("", brief["repo"])
        return is_there and all(word in text for word in self.q.casefold().split())


def board(briefs: list[Json], wanted: Filter) -> dict[str, object]:
    """The values for the board's template. `briefs` must come newest first."""
    found = [brief for brief in briefs if wanted.finds(brief)]
    rows = sorted((b for b in found if wanted.group in ("", group_of(b))), key=_place)
    pages = max(1, ceil(len(rows) / PAGE_SIZE))
    page = min(max(wanted.page, 1), pages)
    shown = rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return {
        "wanted": wanted,
        "titles": GROUPS,
        "counts": Counter(map(group_of, found)),
        "groups": {name: [b for b in shown if group_of(b) == name] for name in GROUPS},
        "page": page,
        "pages": pages,
        "is_empty": not briefs,
        "repos": repos_of(briefs),
        "sweep": _last_sweep(briefs),
    }


def repos_of(briefs: list[Json]) -> list[str]:
    return list(dict.fromkeys(brief["repo"] for brief in briefs))


def state_of(brief: Json) -> str:
    """The word that the board shows: the task's status, or a bad result of the sweep."""
    swept = brief["sweep"]["result"] if brief.get("needs_person") and brief["sweep"] else ""
    return {"regression": "regressed", "error": "unswept"}.get(swept) or str(brief["status"])


def group_of(brief: Json) -> str:
    """The board's section for a task. A damaged task's summary may lack newer keys."""
    if brief.get("needs_person"):
        return "needs-you"
    return {"running": "running", "waiting": "running", "queued": "queued"}.get(
        brief["status"], "finished"
    )


def _place(brief: Json) -> tuple[int, float]:
    """A row's sort key. Queued tasks come oldest first, and all others newest first."""
    group = group_of(brief)
    return [*GROUPS].index(group), brief["launched_at"] * (1 if group == "queued" else -1)


def _last_sweep(briefs: list[Json]) -> Json | None:
    if not (sweeps := [b["sweep"] for b in briefs if b.get("sweep") and not b["retired"]]):
        return None
    at = max(sweep["at"] for sweep in sweeps)
    results = (sweep["result"] for sweep in sweeps if at - sweep["at"] < ONE_SWEEP_SECONDS)
    return {"at": at, "summary": sweep_summary(results)}
