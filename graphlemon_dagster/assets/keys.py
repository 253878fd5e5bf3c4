"""Which assets a task has, and what each is made from. Nothing here has a side effect."""

from collections import Counter
from dataclasses import dataclass

import dagster as dg

from graphlemon_dagster.core.artifacts import ARTIFACT_TYPES, ArtifactType
from graphlemon_dagster.core.graph import INTEGRATE, Graph, Node
from graphlemon_dagster.core.names import NodeId, safe_name
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.store.home import project_name

JUDGMENT_CHECK = "judgment"
SWEEP_CHECK = "nightly_sweep"


@dataclass(frozen=True)
class Artifact:
    node: Node
    key: dg.AssetKey
    # `sources` are the nearest ancestors that have artifacts. `makers` are the nodes whose work is
    # in this artifact.
    sources: tuple[NodeId, ...]
    makers: tuple[Node, ...]

    @property
    def type(self) -> ArtifactType:
        return ARTIFACT_TYPES[self.node.artifact or ""]

    @property
    def skills(self) -> list[str]:
        return sorted({node.skill for node in self.makers if node.skill})

    @property
    def checks(self) -> list[str]:
        judged = self.node.judgment or self.type.is_the_engines
        return [JUDGMENT_CHECK] * bool(judged) + [SWEEP_CHECK] * (self.node.id == INTEGRATE)


def artifacts_of(task: Task) -> dict[NodeId, Artifact]:
    promoting = [node for node in task.graph if node.artifact]
    uses = Counter(node.artifact for node in promoting)
    found = {}
    for node in promoting:
        name = (
            node.artifact if uses[node.artifact] == 1 else f"{safe_name(node.id)}_{node.artifact}"
        )
        found[node.id] = Artifact(
            node, dg.AssetKey([task.id, str(name)]), *_origins(task.graph, node)
        )
    return found


def skill_key(task: Task, skill: str) -> dg.AssetKey:
    """A Skill's asset key. It includes the project, since each project has its own repairs."""
    return dg.AssetKey(["skills", project_name(task.launch.project), skill])


def _origins(graph: Graph, node: Node) -> tuple[tuple[NodeId, ...], tuple[Node, ...]]:
    sources, makers, waiting = set(), {node.id: node}, [node]
    while waiting:
        for other in map(graph.__getitem__, waiting.pop().inputs):
            if other.artifact:
                sources.add(other.id)
            elif other.traits.is_planned and other.id not in makers:
                makers[other.id] = other
                waiting.append(other)
    return tuple(sorted(sources)), tuple(n for n in makers.values() if n.traits.calls_model)
