"""The checks' results on the base commit, against which their results on the change are judged."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.branch_state import first_base
from graphlemon_dagster.core.check_rules import steady
from graphlemon_dagster.core.errors import Blocked
from graphlemon_dagster.core.names import digest
from graphlemon_dagster.core.reports import Baseline
from graphlemon_dagster.core.results import Result
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.locks import Locks
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.vcs.git import printable
from graphlemon_dagster.work.checks.execution import execute
from graphlemon_dagster.work.checks.runner import Runner, Subject
from graphlemon_dagster.work.checks.sequence import Check, project_checks
from graphlemon_dagster.work.workspace.downloads import Purpose
from graphlemon_dagster.work.workspace.set_up import require_set_up
from graphlemon_dagster.work.workspace.workspace import Workspace
from graphlemon_dagster.work.workspace.workspaces import Workspaces


def measure_baseline(runner: Runner, workspaces: Workspaces) -> Baseline:
    if not (project := project_checks(workspaces.settings)):
        return Baseline()
    subject = Subject(workspaces, workspaces.base)
    found = runner.decide(subject, project, lambda _, result: result.is_green)
    for check, runs in found.items():
        if check.kind == "set_up" and not runs.passed:
            require_set_up(runs.telling)
    workspace = runner.workspace(subject, project)
    return Baseline(
        results={check.name: steady(runs.results) for check, runs in found.items()},
        flaky=tuple(check.name for check, runs in found.items() if runs.flaky),
        litter=tuple(sorted({*workspace.worktree.untracked()} - {*workspace.copied})),
        ignored=tuple(map(printable, workspace.worktree.ignored())),
    )


def require_named_checks_pass(on_base: Mapping[Check, Result]) -> None:
    for check, result in on_base.items():
        if check.kind == "named" and not result.ok:
            raise Blocked(
                f"The check `{check.name}` fails before any change: it {result.ending} on the base "
                f"commit.\n{result.tail}\n"
                'Fix it, or set it to "" under [checks] in graphlemon.toml.'
            )


class Base:
    """One task's results on its base. Each is measured when it is first needed, and then stored."""

    def __init__(self, store: Store, workspaces: Workspaces, task: Task) -> None:
        self._store, self._workspaces = store, workspaces
        self._subject = Subject(workspaces, workspaces.base)
        self._project = project_checks(workspaces.settings)
        # A failing result may be the machine's fault. So it is not shared with other tasks, and is
        # measured again after a block, when a person may have fixed the cause.
        self._scope = (task.id, task.last_seq(ev.TaskBlocked))

    @staticmethod
    def first(store: Store, workspaces: Workspaces, task: Task) -> "Base":
        """The results on the task's first base, where checks must fail to show the change."""
        return Base(store, replace(workspaces, base=first_base(task)), task)

    def baseline(self) -> Baseline:
        if found := self._recalled():
            return found
        with self._runner("baseline") as runner:
            return self._baseline(runner)

    def results(self, checks: Sequence[Check]) -> dict[Check, Result]:
        own = [check for check in checks if not check.is_the_projects]
        # A model writes the scripts, so they must not reach the cache that the baseline fills.
        has_scripts = any(check.kind == "script" for check in own)
        with self._runner("checks" if has_scripts else "baseline") as runner:
            baseline = self._baseline(runner)
            found = {check: self._result(runner, baseline, check) for check in own}
        return {check: found.get(check) or baseline.results[check.name] for check in checks}

    @contextmanager
    def _runner(self, purpose: Purpose) -> Iterator[Runner]:
        """A runner, under a lock, so that steps which need the same result measure it once."""
        lock = Locks(self._store.home).held("base", self._workspaces.owner)
        with lock, Runner("base", purpose=purpose) as runner:
            yield runner

    def _baseline(self, runner: Runner) -> Baseline:
        if not (found := self._recalled()):
            found = measure_baseline(runner, self._workspaces)
            self._store.remember(self._key(for_all_tasks=found.is_green), found)
        return found

    def _recalled(self) -> Baseline | None:
        if not self._project:
            return Baseline()
        own = self._store.recall(self._key(for_all_tasks=False), Baseline)
        return own or self._store.recall(self._key(for_all_tasks=True), Baseline)

    def _key(self, for_all_tasks: bool) -> str:
        names = [check.name for check in self._project]
        return digest(for_all_tasks or self._scope, self._subject.key(self._project), names)

    def _result(self, runner: Runner, baseline: Baseline, check: Check) -> Result:
        key = digest(self._scope, self._subject.key([*self._project, check]))
        if found := self._store.recall(key, Result):
            return found
        workspace = self._workspace(runner, baseline)
        runs = [execute(workspace, check)]
        if runs[0].exit_code:
            runs.append(execute(workspace, check))
        self._store.remember(key, found := steady(runs))
        return found

    def _workspace(self, runner: Runner, baseline: Baseline) -> Workspace:
        """A workspace in which the project's checks have done as well as in the baseline."""

        def is_as_good(check: Check, result: Result) -> bool:
            return result.is_green or not baseline.results[check.name].is_green

        for check, runs in runner.decide(self._subject, self._project, is_as_good).items():
            if not runs.passed:
                raise Blocked(
                    f"Check `{check.name}` passed on the base commit before, and now fails "
                    f"there: it {runs.telling.ending}.\n{runs.telling.tail}"
                )
        return runner.workspace(self._subject, self._project)
