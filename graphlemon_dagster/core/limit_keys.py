"""The keys of `[loop_limits]` that apply to a node."""

from collections.abc import Iterable

from graphlemon_dagster.core.graph import Node


def target_keys(target: Node) -> list[str]:
    """The keys that limit send-backs to this node, most specific first."""
    kinds = [target.artifact or target.node_type or target.id, target.name, "*"]
    return [f"{target.acting_role}:{kind}".lower() for kind in kinds]


def total_keys(source: Node) -> list[str]:
    """The keys that limit all of this node's send-backs together, if its target varies."""
    names = (source.id, source.name) if source.has_varying_target else ()
    return [f"{source.role}:{name}:total".lower() for name in names]


def idle_keys(keys: Iterable[str], nodes: Iterable[Node]) -> list[str]:
    """The keys that apply to none of the nodes."""
    usable = {key for node in nodes for key in (*target_keys(node), *total_keys(node))}
    return [key for key in keys if key not in usable]
