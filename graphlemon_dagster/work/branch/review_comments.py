"""Reads what a pull request's reviewers and its CI still want, as feedback for the Coder."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from graphlemon_dagster.core.names import Json
from graphlemon_dagster.core.owner_reports import REVIEW_PREAMBLE
from graphlemon_dagster.core.wording import excerpt, without_escapes
from graphlemon_dagster.work.branch.github import GitHub, GitHubError, PullRequest

MOST_CHARACTERS_AN_ITEM, MOST_ITEMS = 4000, 200

_WRITERS = ("admin", "maintain", "write")
_FAILED = ("failure", "timed_out", "startup_failure", "error")
_TIMESTAMP = re.compile(r"^\S+T\S+Z ", re.MULTILINE)
_QUERY = """
query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    headRefOid
    latestOpinionatedReviews(last: 100) { nodes { state body url author { login } } }
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes {
        isResolved path line originalLine
        comments(last: 100) { nodes { body url author { login } } }
      }
    }
  } }
}"""


@dataclass
class Review:
    github: GitHub
    pull: PullRequest
    # Whether each login can write to the repository. Comments by anyone else are ignored.
    can_write: dict[str, bool] = field(default_factory=dict)

    def feedback(self, heard: str) -> str | None:
        """The open items that are not yet in `heard`, the earlier feedback.

        None if there are none.
        """
        pages = self._pages()
        threads = (thread for page in pages for thread in page["reviewThreads"]["nodes"])
        items = [
            *self._requests(pages[0]["latestOpinionatedReviews"]["nodes"]),
            *(item for thread in threads for item in self._thread(thread)),
            *self._failed_checks(pages[0]["headRefOid"]),
        ]
        new = [item for item in items if json.dumps(item["url"]) not in heard][:MOST_ITEMS]
        lines = [json.dumps(item, ensure_ascii=False) for item in new]
        return "\n".join([REVIEW_PREAMBLE, *lines]) if lines else None

    def _pages(self) -> list[Json]:
        pull = self.pull
        texts = {"query": _QUERY, "owner": pull.owner, "name": pull.name}
        fields = [word for name, text in texts.items() for word in ("-f", f"{name}={text}")]
        words = ("api", "graphql", "--hostname", pull.host, "--paginate", *fields)
        pages = self.github.pages(*words, "-F", f"number={pull.number}")
        return [page["data"]["repository"]["pullRequest"] for page in pages]

    def _requests(self, reviews: list[Json]) -> Iterator[Json]:
        for review in reviews:
            if review["state"] == "CHANGES_REQUESTED" and review["body"] and self._counts(review):
                yield {"review": [_quoted(review)], "url": review["url"]}

    def _thread(self, thread: Json) -> Iterator[Json]:
        """An unresolved thread.

        It is identified by its last comment, so a reply makes it new again.
        """
        if thread["isResolved"]:
            return
        if comments := [*filter(self._counts, thread["comments"]["nodes"])]:
            place = {"file": thread["path"], "line": thread["line"] or thread["originalLine"]}
            yield {**place, "comments": [*map(_quoted, comments)], "url": comments[-1]["url"]}

    def _failed_checks(self, commit: str) -> Iterator[Json]:
        for run in self._listed(f"commits/{commit}/check-runs", "check_runs"):
            if run["conclusion"] in _FAILED:
                said = (run["output"].get(part) for part in ("title", "summary", "text"))
                text = _text("\n".join(filter(None, said)) or self._end_of_the_log(run))
                yield {"failed_check": run["name"], "says": text, "url": run["html_url"]}
        for status in self._listed(f"commits/{commit}/status", "statuses"):
            if status["state"] in _FAILED:
                text, url = _text(status["description"] or ""), f"{status['url']}#{status['id']}"
                yield {"failed_check": status["context"], "says": text, "url": url}

    def _end_of_the_log(self, run: Json) -> str:
        """An Actions job's log up to its last error, since only the log says what failed."""
        if (run.get("app") or {}).get("slug") != "github-actions":
            return ""
        try:
            log = self.github.run(*self.pull.api(f"actions/jobs/{int(run['id'])}/logs"))
        except GitHubError as error:  # as when it has expired
            return f"Its log cannot be read. {error}"
        before, mark, rest = log.rpartition("##[error]")
        until = before + mark + rest.partition("\n")[0] if mark else log
        return _TIMESTAMP.sub("", until[-4 * MOST_CHARACTERS_AN_ITEM :])[-MOST_CHARACTERS_AN_ITEM:]

    def _listed(self, path: str, key: str) -> list[Json]:
        pages = self.github.pages(*self.pull.api(path), "--paginate")
        return [item for page in pages for item in page[key]]

    def _counts(self, comment: Json) -> bool:
        if not (login := (comment["author"] or {}).get("login")):
            return False
        if login not in self.can_write:
            self.can_write[login] = self._permission(login) in _WRITERS
        return self.can_write[login]

    def _permission(self, login: str) -> str:
        try:
            (reply,) = self.github.pages(*self.pull.api(f"collaborators/{quote(login)}/permission"))
        except GitHubError as error:
            if "HTTP 404" in str(error):  # as for a bot, which is no user
                return "none"
            raise
        return str(reply["permission"])


def _quoted(comment: Json) -> Json:
    return {"by": comment["author"]["login"], "says": _text(comment["body"])}


def _text(text: str) -> str:
    return excerpt(without_escapes(text), MOST_CHARACTERS_AN_ITEM).encode(errors="replace").decode()
