"""What follows a delivery: `update`, `pr`, and reading the pull request's review."""

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.lifecycle import ACTIVE
from graphlemon_dagster.core.owner_reports import own_words
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.operations.decisions import going_on, steer
from graphlemon_dagster.operations.texts import usable_text
from graphlemon_dagster.store.journal import Journal
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.work.branch.github import GitHub, PullRequest
from graphlemon_dagster.work.branch.publishing import open_pull_request, publish
from graphlemon_dagster.work.branch.pushing import require_remote
from graphlemon_dagster.work.branch.review_comments import Review
from graphlemon_dagster.work.branch.taking_up import NewBase, taken_up
from graphlemon_dagster.work.branch.targets import target_of
from graphlemon_dagster.work.branch.tips import has_new_commits
from graphlemon_dagster.work.workspace.clones import clone_with_checkout, task_clone


def update(store: Store, journal: Journal, onto: str | None, *, must_change: bool = False) -> Task:
    task = journal.read()
    clone = clone_with_checkout(store.home, task)
    if task.status in ("failed", "cancelled") or not task.attempts:
        raise BadInput(f"{task.id} is {task.status}, so it has no work to bring up to date.")
    base = _new_base(store, clone, task, onto)
    is_at_rest = task.status in ("blocked", "paused")
    if is_at_rest and (base.commit, base.branch) == (task.base, task.base_branch):
        raise BadInput(
            f"{task.id} has the head of {base.name} already. "
            f"`graphlemon resume {task.id}` goes on with it."
        )

    def decide(now: Task) -> list[ev.Event]:
        events = _going_on_unless_merged(store, now, base)
        if must_change and not any(_is_news(now, event) for event in events):
            raise BadInput(f"{now.id} has the head of {base.name} already, so nothing changes.")
        return events

    return steer(store.home, journal, decide)


def must_pass_again(store: Store, task: Task) -> bool:
    """Whether the task must deliver again before a push.

    It must if people have added to the branch, or if it is under way again, as when an earlier
    `pr` was interrupted.
    """
    if task.status != "done":
        is_under_way = task.status in ACTIVE or state.pull_request_asked(task)
        return bool(is_under_way and state.deliveries(task))
    clone = task_clone(store.home, task)
    return clone.checkout.exists and has_new_commits(clone, task, task.commit(DELIVER))


def push_now(store: Store, journal: Journal, draft: bool) -> Task:
    """Pushes the last delivery. The task's status does not change, even if the push fails."""
    if (task := journal.read()).status != "done":
        raise BadInput(f"{task.id} is {task.status}. Only work that passed the gate is pushed.")
    clone = clone_with_checkout(store.home, task)
    return journal.append(publish(store, clone, task, "draft" if draft else "ready"))


def push_later(store: Store, journal: Journal, draft: bool) -> Task:
    """Asks for a push at the next delivery. A task that is done delivers again, with no call."""

    def decide(task: Task) -> list[ev.Event]:
        if task.status in ("failed", "cancelled"):
            raise BadInput(f"{task.id} is {task.status}. Only work that passed the gate is pushed.")
        require_remote(task_clone(store.home, task), task.launch.branch or task.id)
        asked = ev.PullRequestAsked(kind="draft" if draft else "ready")
        if task.status == "done":
            return [asked, *_going_on_unless_merged(store, task)]
        return [asked, *(going_on(store.home, task) if task.status in ACTIVE else [])]

    return steer(store.home, journal, decide)


def review_of(store: Store, task: Task) -> str:
    """The feedback on the task's pull request that it has not been given yet."""
    if not GitHub.is_installed():
        raise BadInput(
            "`--from-pr` needs GitHub's command, gh. Install it, and run `gh auth login`."
        )
    clone = clone_with_checkout(store.home, task)
    github = GitHub(clone.checkout.root, store.home.locks)
    found = (
        open_pull_request(github, clone, require_remote(clone, b), b)
        for b in state.remote_branches(task)
    )
    if not (opened := next(filter(None, found), None)):
        raise BadInput(f"{task.id} has no open pull request. `graphlemon pr {task.id}` opens one.")
    review = Review(github, PullRequest.at(opened["url"]))
    if not (feedback := review.feedback(heard="\n".join(own_words(task)))):
        others = sorted(login for login, can_write in review.can_write.items() if not can_write)
        ignored = f" Comments by {some(others)} are ignored: they have no write access."
        raise BadInput(
            f"{opened['url']} has no new unresolved comment, and no new failed check."
            + (ignored if others else "")
        )
    return feedback


def _is_news(task: Task, event: ev.Event) -> bool:
    """Whether the event brings a new base, or new commits from people."""
    if not isinstance(event, ev.CommitsTakenUp):
        return False
    known = {*task.commits_of(DELIVER), *state.heads(task)}
    is_same_base = (event.base, event.base_branch) == (task.base, task.base_branch)
    return not (is_same_base and known.issuperset(event.heads))


def _new_base(store: Store, clone: Clone, task: Task, onto: str | None) -> NewBase:
    if onto is not None:
        ref = usable_text(onto, "The ref")
        return NewBase(clone.pin(ref), ref, clone.checkout.branch_of(ref) or task.base_branch, True)
    if not (target := target_of(store, clone, task)):
        raise BadInput(f"{task.id} was not started from a branch. Name one with `--onto`.")
    return NewBase(target.head, target.branch, task.base_branch)


def _going_on_unless_merged(
    store: Store, task: Task, base: NewBase | None = None
) -> list[ev.Event]:
    taken = taken_up(store, task_clone(store.home, task), task, base)
    if task.status == "done" and any(not event.heads for event in taken):
        raise BadInput(f"The branch of {task.id} is merged already.")
    return [*taken, *going_on(store.home, task)]
