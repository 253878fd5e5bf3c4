"""A stand-in for GitHub. The real `gh` reaches it by a Unix socket, and git by a script."""

import json
import os
import re
import socketserver
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.support.jails import write
from tests.support.programs import program

HOST, PAGE_SIZE = "github.localhost", 2
WEB, API = f"http://{HOST}/team/repo", f"http://api.{HOST}/repos/team/repo"


class GitHub:
    def __init__(self, world, origin):
        self._world, self._origin = world, origin
        self.pulls, self.threads, self.reviews, self.check_runs, self.statuses = [], [], [], [], []
        self.permissions = {"maintainer": "admin", "colleague": "write", "stranger": "read"}
        # A status and a message, with which every request is answered while it is set.
        self.outage = None

    def comment(self, path, line, *said, resolved=False):
        """Each of `said` is a login and a text."""
        start = len(self.threads) * 100
        comments = [
            {"body": body, "url": f"{WEB}/pull/1#discussion_r{start + n}", "author": {"login": by}}
            for n, (by, body) in enumerate(said)
        ]
        place = {"path": path, "line": line, "originalLine": 1}
        self.threads.append({"isResolved": resolved, **place, "comments": {"nodes": comments}})

    def check(self, name, conclusion, summary=None):
        output = {"title": None, "summary": summary, "text": None}
        url = f"{WEB}/runs/{len(self.check_runs)}"
        self.check_runs.append(
            {"name": name, "conclusion": conclusion, "output": output, "html_url": url}
        )

    def answer(self, method, address, body):
        """A status, a reply and its headers."""
        url = urlsplit(address)
        if self.outage:
            return self.outage[0], {"message": self.outage[1]}, {}
        if url.path == "/graphql":
            return 200, self._graphql(body["query"], body.get("variables") or {}), {}
        path = url.path.removeprefix("/repos/team/repo/")
        if method == "PATCH" and path.startswith("pulls/"):
            self.pulls[int(path.removeprefix("pulls/")) - 1].update(body)
            return 200, {}, {}
        if (found := re.fullmatch("collaborators/(.*)/permission", path)) and found[
            1
        ] in self.permissions:
            return 200, {"permission": self.permissions[found[1]]}, {}
        if found := re.fullmatch(r"commits/\w{40}/(check-runs|status)", path):
            key = "statuses" if found[1] == "status" else "check_runs"
            return self._page(path, key, int(parse_qs(url.query).get("page", [1])[0]))
        if re.fullmatch(r"actions/jobs/\d+/logs", path):
            lines = ("8 is not 10", "##[error]Exit code 1.", "Cleaning up")
            log = "".join(f"2027-01-01T00:00:00.0Z {line}\n" for line in lines)
            return 200, log, {"Content-Type": "text/plain"}
        return 404, {"message": "Not Found"}, {}

    def _page(self, path, key, page):
        items = getattr(self, key)
        more = {"Link": f'<{API}/{path}?page={page + 1}>; rel="next"'}
        reply = {"total_count": len(items), key: items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]}
        return 200, reply, more if len(items) > page * PAGE_SIZE else {}

    def _graphql(self, query, variables):
        if "createPullRequest" in query:
            return self._create(variables["input"])
        if "reviewThreads" in query:
            repository = {"pullRequest": self._review(variables)}
        elif "pullRequests(" in query:
            head = variables.get("headBranch") or variables["headRefName"]
            nodes = [p for p in self.pulls if (p["headRefName"], p["state"]) == (head, "OPEN")]
            listed = {"totalCount": len(nodes), "nodes": nodes, "pageInfo": {"hasNextPage": False}}
            repository = {"pullRequests": listed, "defaultBranchRef": {"name": "trunk"}}
        else:
            repository = {"id": "R", "name": "repo", "owner": {"login": "team"}}
            repository |= {"viewerPermission": "WRITE", "defaultBranchRef": {"name": "trunk"}}
        return {"data": {"repository": repository}}

    def _create(self, given):
        if not all(map(self._head, (given["headRefName"], given["baseRefName"]))):
            error = {"type": "UNPROCESSABLE", "message": "Head sha can't be blank"}
            return {"data": {"createPullRequest": None}, "errors": [error]}
        number = len(self.pulls) + 1
        facts = {"id": f"PR{number}", "number": number, "url": f"{WEB}/pull/{number}"}
        self.pulls.append(given | facts | {"state": "OPEN", "isCrossRepository": False})
        return {"data": {"createPullRequest": {"pullRequest": facts}}}

    def _review(self, variables):
        start = int(variables.get("endCursor") or 0)
        page = {
            "hasNextPage": start + PAGE_SIZE < len(self.threads),
            "endCursor": str(start + PAGE_SIZE),
        }
        return {
            "headRefOid": self._head(self.pulls[variables["number"] - 1]["headRefName"]),
            "latestOpinionatedReviews": {"nodes": self.reviews},
            "reviewThreads": {"pageInfo": page, "nodes": self.threads[start : start + PAGE_SIZE]},
        }

    def _head(self, branch):
        listing = ("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")
        return self._world.git(*listing, cwd=self._origin)


@contextmanager
def github_for(world):
    """`world` has an origin already, which this puts behind GitHub's address."""
    program("gh")
    github = GitHub(world, world.origin)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, reply, headers = github.answer(
                self.command, self.path, json.loads(body or "{}")
            )
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    write(
        world.root,
        ["ssh"],
        f'#!/bin/sh\nexec git "$(echo "$2" | cut -d" " -f1 | cut -c5-)" {world.origin}\n',
        0o755,
    )
    world.git("config", "core.sshCommand", str(world.root / "ssh"))
    world.git("config", "ssh.variant", "simple")
    world.git("remote", "set-url", "origin", f"git@{HOST}:team/repo.git")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,
        socketserver.ThreadingUnixStreamServer(f"{short}/api", Handler) as server,
    ):
        write(world.user, [".config/gh/config.yml"], f"http_unix_socket: {short}/api\n")
        os.environ.update(GH_HOST=HOST, GH_TOKEN="made-up-token")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        server.handle_error = lambda *_: None  # a `gh` that is killed breaks its connection
        try:
            yield github
        finally:
            server.shutdown()
