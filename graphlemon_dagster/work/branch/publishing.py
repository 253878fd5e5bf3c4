"""Opens a pushed branch's pull request, or brings the open one up to date."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.remotes import push, remote_head, upstream_of
from graphlemon_dagster.work.branch.github import GitHub, GitHubError, PullRequest
from graphlemon_dagster.work.branch.pull_request_text import pull_request_text
from graphlemon_dagster.work.branch.pushing import push_delivery, require_remote
from graphlemon_dagster.work.branch.targets import stacked_on

# Only the text between these marks is replaced. People may write around it.
BEGIN, END = "<!-- graphlemon: begin -->", "<!-- graphlemon: end -->"


def publish(store: Store, clone: Clone, task: Task, kind: ev.PullRequestKind) -> ev.BranchPushed:
    """Pushes, and opens or updates the pull request. It is safe to repeat after a crash."""
    with Locks(store.home).held("publish", task.id):
        delivered = task.output(DELIVER)
        assert delivered.commit and delivered.branch
        remote = require_remote(clone, delivered.branch)
        branch = push_delivery(clone, task, remote)
        pushed = ev.BranchPushed(
            remote=remote, branch=branch, commit=delivered.commit, pull_request=None
        )
        if not GitHub.is_installed():
            return pushed
        opening = _Opening(store, clone, task, remote, branch)
        target = opening.target()
        try:
            url = opening.pull_request(kind, target)
        except GitHubError as error:
            raise GitHubError(f"{branch} is pushed to {remote}, but {error}") from None
        return pushed.model_copy(update={"pull_request": url, "target": target})


def open_pull_request(
    github: GitHub, clone: Clone, remote: str, branch: str
) -> dict[str, Any] | None:
    """The branch's open pull request, if any.

    One from a stranger's fork with the same branch name is ignored.
    """
    fields = "url,body,isCrossRepository,headRepositoryOwner"
    pages = github.pages("pr", "list", "--head", branch, "--state", "open", "--json", fields)
    owner = _owner_of(clone, remote)
    for one in chain.from_iterable(pages):
        heads_owner = (one.get("headRepositoryOwner") or {}).get("login", "")
        if not one.get("isCrossRepository") or heads_owner.lower() == owner.lower():
            return dict(one)
    return None


def _owner_of(clone: Clone, remote: str) -> str:
    address = clone.checkout.git.maybe("config", f"remote.{remote}.url") or ""
    found = re.search(r"[:/]([\w.-]+)/[\w.-]+/?$", address)
    return found[1] if found else ""


@dataclass(frozen=True)
class _Opening:
    store: Store
    clone: Clone
    task: Task
    remote: str
    branch: str

    def pull_request(self, kind: ev.PullRequestKind, target: str | None) -> str:
        github = GitHub(self.clone.checkout.root, self.store.home.locks)
        title, body = pull_request_text(self.store, self.clone, self.task)
        ours, last = f"{BEGIN}\n{body}{END}", self.task.last(ev.BranchPushed)
        if found := open_pull_request(github, self.clone, self.remote, self.branch):
            # The target is changed only if the task's own has changed, so that a person's choice
            # stays.
            has_moved = target and last and last.target and target != last.target
            with _in_a_file(_replaced(found.get("body") or "", ours)) as file:
                fields = ("-F", f"body=@{file}", *(["-f", f"base={target}"] if has_moved else []))
                # The API is used, since older versions of `gh pr edit` make a query that GitHub now
                # refuses.
                pull = PullRequest.at(found["url"])
                github.run(*pull.api(f"pulls/{pull.number}"), "-X", "PATCH", *fields)
            return str(found["url"])
        if last and last.pull_request and last.commit == self.task.output(DELIVER).commit:
            return last.pull_request  # a person has merged or closed it
        flags = ["--head", self._head(), "--title", title]
        flags += ["--base", target] if target else []
        flags += ["--draft"] if kind == "draft" else []
        with _in_a_file(ours) as file:
            return github.run("pr", "create", *flags, "--body-file", file).rpartition("\n")[2]

    def _head(self) -> str:
        """The value for `--head`.

        With several remotes the branch may be in a fork, so its owner is named.
        """
        is_alone = len(self.clone.checkout.git("remote").split()) == 1
        owner = "" if is_alone else _owner_of(self.clone, self.remote)
        return f"{owner}:{self.branch}" if owner else self.branch

    def target(self) -> str | None:
        """The branch to merge into. With None, `gh` uses the repository's default branch."""
        clone, name = self.clone, self.task.base_branch
        if earlier := stacked_on(self.store, clone, self.task):
            # The earlier task's commits were just pushed, below ours. This push only gives them a
            # branch.
            name = state.remote_branches(earlier)[0]
            if not remote_head(clone.users_git, self.remote, name):
                push(clone.users_git, self.remote, self.task.base, name)
        elif name:
            remote_branch = clone.checkout.remote_branch(upstream_of(clone.checkout, name) or name)
            name = remote_branch[1] if remote_branch else name
        return None if name == "HEAD" else name


@contextmanager
def _in_a_file(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".md") as file:
        print(text, end="", file=file, flush=True)
        yield file.name


def _replaced(body: str, ours: str) -> str:
    before, began, rest = body.partition(BEGIN)
    if began and END in rest:
        return before + ours + rest.rpartition(END)[2]
    return f"{body}\n\n{ours}".lstrip()
