"""Reads a hand-written plan, and holds it to the same rules as a model's."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import STAGES, Manifest, Stage
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.plan_rules import PlanErrors, compile_plan
from graphlemon_dagster.core.values import Written
from graphlemon_dagster.core.wording import some
from graphlemon_dagster.store.files import read_text, validated

MOST_PLAN_BYTES = 10_000_000
MOST_NESTING = 20
# YAML's aliases let a small file stand for a vast one, so the limit is on what it expands to.
MOST_VALUES = 2_000_000
# PyYAML may be built without its fast loader.
_YAML = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Stages(Written):
    planner: Manifest | None = None
    coder: Manifest | None = None
    validator: Manifest | None = None


def read_plans(path: Path, words: Vocabulary) -> dict[Stage, Plan]:
    """The plan for each stage that the file gives.

    A stage with no nodes is skipped when the task runs.
    """
    data = _parse(path)
    if not isinstance(data, dict) or not data:
        raise BadInput(f"{path} must hold `nodes`, or any of `planner`, `coder` and `validator`.")
    if "nodes" in {str(key).lower() for key in data}:
        given = _Stages(planner=Manifest(nodes=()), coder=validated(Manifest, data, path))
    else:
        given = validated(_Stages, data, path)
    plans: dict[Stage, Plan] = {}
    errors: list[str] = []
    documents = (
        [NodeId(f"planner.{s.node_id}") for s in given.planner.nodes] if given.planner else []
    )
    for stage in STAGES:
        if (manifest := getattr(given, stage)) is None:
            continue
        if not manifest.nodes and stage != "coder":
            plans[stage] = Plan(behaviour_preserving=manifest.behaviour_preserving)
        else:
            outcome = compile_plan(stage, manifest, documents, words, by_hand=True)
            if isinstance(outcome, PlanErrors):
                errors += [f"{stage}: {error}" for error in outcome.errors]
                continue
            plans[stage] = outcome
        if manifest.interface:
            plans[stage] = plans[stage].model_copy(update={"interface": manifest.interface.strip()})
    if errors:
        raise BadInput(f"{path} is not a valid plan:\n  " + some(errors, between="\n  "))
    return plans


def _parse(path: Path) -> Any:
    text = read_text(path, MOST_PLAN_BYTES)
    try:
        data = _load_json(text) if path.suffix.lower() == ".json" else _load_yaml(path, text)
    except RecursionError:
        raise _too_deep(path) from None
    except (ValueError, yaml.YAMLError) as error:
        raise BadInput(f"{path} cannot be parsed: {' '.join(str(error).split())}") from None
    _check_size(path, data)
    try:
        json.dumps(data, ensure_ascii=False, default=str, skipkeys=True).encode()
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        raise BadInput(
            f"{path} holds half of a surrogate pair, {half}, which is not text."
        ) from None
    return data


def _load_json(text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _refuse_repeats([key for key, _ in pairs])
        return dict(pairs)

    return json.loads(text, object_pairs_hook=table)


class _Loader(_YAML):  # type: ignore[misc, valid-type]
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Refuses repeated keys.

        A mapping is checked once, before `<<` merges other keys into it.
        """
        if not vars(node).setdefault("seen", False):
            vars(node)["seen"] = True
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            _refuse_repeats(keys, f" at line {node.start_mark.line + 1}")
        super().flatten_mapping(node)


def _refuse_repeats(keys: list[str], where: str = "") -> None:
    """Raises on a repeated key, of which both parsers would silently keep only the last."""
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key {Counter(keys).most_common(1)[0][0]!r} is given twice{where}.")


def _load_yaml(path: Path, text: str) -> Any:
    depth = 0
    for event in yaml.parse(text, _YAML):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_NESTING:
            raise _too_deep(path)
    return yaml.load(text, _Loader)


def _check_size(path: Path, data: Any) -> None:
    level, values, characters = [data], 0, 0
    for _ in range(MOST_NESTING):
        groups = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        ]
        values += sum(map(len, groups))
        characters += sum(len(value) for value in level if isinstance(value, str))
        if values > MOST_VALUES or characters > MOST_PLAN_BYTES:
            raise BadInput(f"{path} expands to more than a plan may hold.")
        if not (level := [value for group in groups for value in group]):
            return
    raise _too_deep(path)


def _too_deep(path: Path) -> BadInput:
    return BadInput(f"{path} is nested more than {MOST_NESTING} levels deep.")
