"""Finds the commits that a task must build on: its branch as people have left it, and its base."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlemon_dagster.core import branch_state as state
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import DELIVER
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import counted, some
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.clone import Clone
from graphlemon_dagster.vcs.delivery import tip_of
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.vcs.remotes import RemoteError
from graphlemon_dagster.work.branch.merged import Merged, merged_into
from graphlemon_dagster.work.branch.so_far import work_so_far
from graphlemon_dagster.work.branch.targets import target_of
from graphlemon_dagster.work.branch.tips import branch_tips

_REWRITTEN = "The branch has been amended or rebased, so its earlier version is left behind."


@dataclass(frozen=True)
class NewBase:
    commit: str
    name: str
    # The branch that is to be followed from now on.
    branch: str | None
    is_chosen: bool = False


def taken_up(
    store: Store, clone: Clone, task: Task, onto: NewBase | None = None, by_hand: Sequence[str] = ()
) -> list[ev.CommitsTakenUp]:
    """The event that records those commits, or none if the task builds on them already.

    `by_hand` holds a person's commits, which replace all that the coder nodes have done so far.
    """
    if not (state.deliveries(task) or onto or by_hand):
        return []
    clone.checkout.require_exists()
    for commit in (*by_hand, *([onto.commit] if onto else [])):
        if not clone.git.maybe("merge-base", commit, task.base):
            raise BadInput(f"{commit[:12]} shares no history with the base of {task.id}.")
    event = _Search(store, clone, task, onto, by_hand).event()
    last, same = task.last(ev.CommitsTakenUp), {"heads", "base", "base_branch", "included"}
    is_known = last and last.model_dump(include=same) == event.model_dump(include=same)
    return [] if is_known and not (by_hand or event.left or event.is_base_chosen) else [event]


@dataclass
class _Search:
    store: Store
    clone: Clone
    task: Task
    onto: NewBase | None
    by_hand: Sequence[str]
    news: list[str] = field(default_factory=list)

    def event(self) -> ev.CommitsTakenUp:
        task, onto, tips = self.task, self.onto, branch_tips(self.clone, self.task)
        self.news += filter(None, [tips.trouble, _REWRITTEN if tips.outdated else None])
        handed_in = self._handed_in()
        # If the branch was deleted, the last delivery is used, so nothing is lost.
        on_the_branch = tips.commits or self._last_delivery()
        heads = self.clone.independent([*on_the_branch, *handed_in])
        target = onto.commit if onto else self._target_head()
        merged = merged_into(self.clone, task, heads, target) if target else Merged()
        heads = [head for head in heads if head not in merged.heads] + merged.restored
        base = self._base(heads, target, merged)
        self._tell_of_commits(heads, base)
        started = [node.id for node in task.graph.planned("coder") if node.id in task.attempts]
        return ev.CommitsTakenUp(
            heads=tuple(heads),
            base=base,
            base_branch=onto.branch if onto else task.base_branch,
            included=self._included(),
            by_hand=tuple(started) if self.by_hand else (),
            handed_in=tuple(head for head in heads if head not in on_the_branch),
            left=(*merged.heads, *tips.outdated),
            squashed=merged.squashed if base == target else None,
            is_base_chosen=bool(onto and onto.is_chosen),
            news=tuple(self.news),
            warnings=self._set_aside() if self.by_hand else (),
        )

    def _last_delivery(self) -> list[str]:
        delivered = self.task.commits_of(DELIVER)[-1:]
        return [
            c for c in delivered if not state.is_left_behind(self.task, c, self.clone.is_ancestor)
        ]

    def _handed_in(self) -> list[str]:
        """The heads that are on no branch of the task's.

        A person's new commits replace their earlier ones.
        """
        task, last = self.task, self.task.last(ev.CommitsTakenUp)
        if self.by_hand or not last or any(d.seq > last.seq for d in state.deliveries(task)):
            return [*self.by_hand]
        # A conflict with the last base has been paid for, and is not resolved a second time.
        resolved = [m for m in task.all(ev.HeadsMerged) if m.by_model and last.base in m.heads]
        return [*last.handed_in, *(m.commit for m in resolved[-1:] if self.onto)]

    def _target_head(self) -> str | None:
        try:
            target = target_of(self.store, self.clone, self.task)
            return target.head if target else None
        except RemoteError as error:
            self.news.append(f"It is not known whether the remote has merged the work. {error}")
            branch = self.task.base_branch or ""
            return self.clone.pin(branch) if tip_of(self.clone.checkout.git, branch) else None
        except BadInput:  # the base branch is gone, and the task's own base stands
            return None

    def _base(self, heads: Sequence[str], target: str | None, merged: Merged) -> str:
        base, clone = self.task.base, self.clone
        if not target:
            return base
        if merged.restored:
            self.news.append("The branch was merged and then reverted, so its work is put back.")
        if self.onto:
            how = "still" if target == base else "now"
            self.news.append(f"The base is {how} {self.onto.name}, at {target[:12]}.")
            return target
        if merged.heads or merged.squashed in self.task.commits_of(DELIVER):
            self.news.append(f"The branch has been merged, so the work goes on from {target[:12]}.")
            return target
        # People may have merged a newer base into the branch. That commit then becomes the task's
        # base.
        for head in heads:
            shared = clone.git.maybe("merge-base", head, target)
            base = shared if shared and clone.is_ancestor(base, shared) else base
        return base

    def _tell_of_commits(self, heads: Sequence[str], base: str) -> None:
        task = self.task
        ours = (f"--glob=refs/graphlemon/{task.id}/{kind}/*" for kind in ("exports", "merges"))
        known = (base, *state.heads(task), *task.commits_of(DELIVER), *ours)
        if added := int(self.clone.git("rev-list", "--count", *heads, "--not", *known)):
            self.news.append(f"Included {counted(added, 'commit')} that people added.")
        if self.by_hand:
            self.news.append("Your commits replace the Coder's work, and are checked as they are.")

    def _set_aside(self) -> tuple[str, ...]:
        """A warning if the person's commits lack changes that the Coder has made."""
        clone, base = self.clone, self.task.base
        coders, theirs = (
            {path for tip in tips for path in clone.changes(base, tip)}
            for tips in (work_so_far(clone, self.task), self.by_hand)
        )
        missing = some(sorted(map(printable, coders - theirs)))
        return (
            (f"The commits that were handed in lack the Coder's changes to {missing}.",)
            if missing
            else ()
        )

    def _included(self) -> tuple[str, ...]:
        task = self.task
        delivered_at = max((stored.seq for stored in state.deliveries(task)), default=0)
        now = state.coder_commits(task, before=task.seq + 1 if self.by_hand else delivered_at)
        return tuple(sorted(now | state.included(task)))
