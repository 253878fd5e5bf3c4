"""Lays a graph out as `git log --graph` does: a row for each node, and lanes for its edges."""

from dataclasses import dataclass
from itertools import count

from graphlemon_dagster.core.graph import Graph
from graphlemon_dagster.core.names import NodeId

# These sizes are in pixels. The style sheet gives each row the same height.
ROW, LANE, MARGIN, MOST_WIDTH = 46, 16, 12, 96


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    dots: dict[NodeId, tuple[float, float]]
    # Each edge, as the `d` of an SVG path.
    edges: list[str]


def lanes_of(graph: Graph) -> dict[NodeId, int]:
    """Each node's lane.

    A lane is kept down to the last dependent, so that no edge crosses a node.
    """
    last_reader = {other: node.id for node in graph for other in node.depends_on}
    lanes, taken = dict[NodeId, int](), set[int]()
    for node in graph:
        freed = {lanes[other] for other in node.depends_on if last_reader[other] == node.id}
        taken -= freed
        lanes[node.id] = min(freed) if freed else next(n for n in count() if n not in taken)
        if node.id in last_reader:
            taken.add(lanes[node.id])
    return lanes


def drawing_of(graph: Graph) -> Drawing:
    lanes = lanes_of(graph)
    gaps = max(lanes.values())
    lane = min(LANE, (MOST_WIDTH - 2 * MARGIN) / max(gaps, 1))
    dots = {
        node: (round(MARGIN + lanes[node] * lane, 1), (row + 0.5) * ROW)
        for row, node in enumerate(lanes)
    }
    edges = [_edge(dots[other], dots[node.id]) for node in graph for other in node.depends_on]
    return Drawing(2 * MARGIN + gaps * lane, len(lanes) * ROW, dots, edges)


def _edge(start: tuple[float, float], end: tuple[float, float]) -> str:
    """An edge's path: down its own lane, and then across to its end."""
    (x, y), (to_x, to_y) = start, end
    return f"M{x} {y}V{to_y - ROW / 2}Q{x} {to_y} {to_x} {to_y}"
