"""Reports what the journal holds to Dagster, as materializations and checks."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import dagster as dg

from graphlemon_dagster.assets.keys import JUDGMENT_CHECK, Artifact, artifacts_of, skill_key
from graphlemon_dagster.assets.links import skill_page, task_link, task_page
from graphlemon_dagster.assets.skills import skill_in_use
from graphlemon_dagster.assets.versions import (
    SHORT,
    VERSION_TAG,
    input_tags,
    latest_tags,
    version_tags,
)
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core import summary
from graphlemon_dagster.core.artifacts import Form
from graphlemon_dagster.core.graph import DELIVER, FINAL_VERDICT, INTEGRATE
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.standing import Standing, standing_of
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.operations.skill_history import skills_behind
from graphlemon_dagster.store.store import Store
from graphlemon_dagster.work.markdown import fenced, inert, plain
from graphlemon_dagster.work.outputs import content

MOST_SHOWN_CHARACTERS = 100_000

_AS_MARKDOWN: Mapping[Form, Callable[[str], str]] = {
    "markdown": inert,
    "report": str,
    "text": fenced,
    "diff": partial(fenced, language="diff"),
}

AssetEvent = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation


class Publisher:
    """Yields a task's asset events.

    The caller must log each before asking for the next, since later events point to earlier ones.
    """

    def __init__(self, instance: dg.DagsterInstance, store: Store, task: Task) -> None:
        self._instance, self._store, self._task = instance, store, task

    @cached_property
    def artifacts(self) -> dict[NodeId, Artifact]:
        return artifacts_of(self._task)

    def after(self, node: NodeId) -> Iterator[AssetEvent]:
        """The events to log once that node has been judged."""
        is_refusal = node == FINAL_VERDICT and node not in self._task.freshness.settled
        if node in self.artifacts:
            yield from self.events(node)
        elif (node == DELIVER or is_refusal) and self._task.last_output(INTEGRATE):
            yield from self.events(INTEGRATE)

    def missing(self) -> Iterator[AssetEvent]:
        """The events for settled artifacts that were never published, such as a fork's copies."""
        for node in self.artifacts:
            if node in self._task.freshness.settled and not self._is_published(node):
                yield from self.events(node)

    def events(self, node: NodeId) -> Iterator[AssetEvent]:
        """The events for one artifact.

        Accepted work is materialized; other work is only observed, so it never shows as green.
        """
        artifact, standing = self.artifacts[node], standing_of(self._task, node)
        key, words, metadata = artifact.key, standing.words, self.metadata(node)
        if standing.passed:
            yield from self._inputs(artifact)
            tags = version_tags(self.version(node)) | self.provenance(artifact)
            yield dg.AssetMaterialization(key, words, metadata, tags=tags)
        else:
            yield dg.AssetObservation(key, words, metadata)
        if JUDGMENT_CHECK in artifact.checks and standing.passed is not None:
            yield dg.AssetCheckEvaluation(artifact.key, JUDGMENT_CHECK, *judgment(standing))

    def version(self, node: NodeId) -> str:
        return self._task.output(node).digest[:SHORT]

    def metadata(self, node: NodeId) -> dict[str, Any]:
        task, artifact, output = self._task, self.artifacts[node], self._task.output(node)
        costs, makers = summary.node_costs(task), {node, *(maker.id for maker in artifact.makers)}
        known = {
            "state": standing_of(task, node).words,
            **task_link(task.id),
            "summary": output.summary,
            "text": dg.MetadataValue.md(self._page(artifact)),
            "attempts": len(task.attempts[node]),
            "cost_usd": round(float(sum(costs[maker] for maker in makers)), 4),
            "commit": output.commit if artifact.type.is_the_engines else None,
            "skill_versions": self._skill_list(artifact),
        }
        return {name: value for name, value in known.items() if value not in (None, "")}

    def _page(self, artifact: Artifact) -> str:
        whole = content(self._store, self._task, artifact.node.id)
        text = _AS_MARKDOWN[artifact.type.form](whole[:MOST_SHOWN_CHARACTERS])
        rest = f"\n\nThere is more on [the task's page]({task_page(self._task.id)})."
        return text + rest * (len(whole) > MOST_SHOWN_CHARACTERS)

    def _skills(self, artifact: Artifact) -> dict[tuple[str, ev.TextRef], list[NodeId]]:
        """Each Skill and version, oldest first, with the nodes that worked by it."""
        found: dict[tuple[str, ev.TextRef], list[NodeId]] = {}
        for maker in artifact.makers:
            for used in skills_behind(self._store, self._task, maker.id):
                found.setdefault(used, []).append(maker.id)
        return found

    def _skill_list(self, artifact: Artifact) -> dg.MetadataValue[Any] | None:
        lines = [
            f"- [{plain(skill)} {version[:SHORT]}]({skill_page(self._task.id, version)}), "
            f"for {plain(', '.join(nodes))}"
            for (skill, version), nodes in self._skills(artifact).items()
        ]
        return dg.MetadataValue.md("\n".join(lines)) if lines else None

    def _inputs(self, artifact: Artifact) -> Iterator[AssetEvent]:
        """The events for inputs that Dagster has no record of, as when its storage was lost."""
        for source in artifact.sources:
            if not self._is_published(source) and standing_of(self._task, source).passed:
                yield from self.events(source)
        for skill in artifact.skills:
            if not latest_tags(self._instance, skill_key(self._task, skill)):
                yield from filter(None, [skill_in_use(self._store, self._task, skill)])

    def _is_published(self, node: NodeId) -> bool:
        tags = latest_tags(self._instance, self.artifacts[node].key)
        return tags.get(VERSION_TAG) == self.version(node)

    def provenance(self, artifact: Artifact) -> dict[str, str]:
        """Tags that name the version of each input that was used.

        Without them, Dagster assumes the latest.
        """
        inputs = {self.artifacts[source].key: self.version(source) for source in artifact.sources}
        inputs |= {skill_key(self._task, s): ref[:SHORT] for s, ref in self._skills(artifact)}
        tags = {"dagster/code_version": artifact.node.definition[:SHORT]}
        for key, version in inputs.items():
            tags |= input_tags(self._instance, key, version)
        return tags


def judgment(standing: Standing) -> tuple[bool, dict[str, Any]]:
    return bool(standing.passed), {"finding": "\n".join(standing.issues) or standing.words}
