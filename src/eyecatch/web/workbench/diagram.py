"""A model's graph laid out in rows, from its input down to its output (Sugiyama et al. 1981)."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from eyecatch.tracking.graphs import INPUT, OUTPUT, Graph, Node

WIDTH, HEIGHT, GAP, LANE, DROP = 216, 66, 20, 6, 38
FEWEST_BOXES, MOST_BOXES = 7, 24
SWEEPS = 4
LONGEST_TITLE = 22

Edge = tuple[str, str]
Spot = str | tuple[str, str, int]
"""A box's name, or where an edge passes through a row."""


@dataclass(frozen=True)
class Box:
    name: str
    node: Node | None
    x: float
    y: float
    opens: bool
    """Whether it stands for modules within it."""
    gives: list[list[int]]
    """Its outputs' shapes. A mere list of layers has those of its last."""

    @property
    def title(self) -> str:
        """The end of its name."""
        parts = self.name.split(".")
        while parts[1:] and len(".".join(parts)) > LONGEST_TITLE:
            del parts[0]
        return ".".join(parts)[-LONGEST_TITLE:]


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    paths: list[str]
    """In SVG's notation."""
    opened: list[str]
    width: float
    height: float
    box_width: int = WIDTH
    box_height: int = HEIGHT


def lay_out(graph: Graph, toggled: Collection[str]) -> Diagram:
    """`toggled` are the modules to open though they are shut by default, and the reverse."""
    nodes, opened = {node.name: node for node in graph.nodes}, _open_by_default(graph) ^ {*toggled}
    edges = _edges(graph, opened)
    leaves = {name for edge in graph.edges for name in edge}
    depths = _depths(edges)
    routes = {edge: _route(edge, depths) for edge in edges}
    rows = _rows(depths, routes)
    width = max(map(_row_width, rows))
    centres: dict[Spot, tuple[float, float]] = {}
    for depth, row in enumerate(rows):
        left = (width - _row_width(row)) / 2
        for spot in row:
            centres[spot] = left + _room(spot) / 2, depth * (HEIGHT + DROP) + (HEIGHT + GAP) / 2
            left += _room(spot)
    boxes = [
        Box(
            name,
            nodes.get(name),
            x - WIDTH / 2,
            y - HEIGHT / 2,
            name not in leaves,
            _gives(name, graph),
        )
        for name in sorted(depths, key=depths.__getitem__)
        for x, y in [centres[name]]
    ]
    paths = [_path([centres[spot] for spot in route]) for route in routes.values()]
    shown = sorted(name for name in opened if any(box.startswith(f"{name}.") for box in depths))
    return Diagram(boxes, paths, shown, width, len(rows) * (HEIGHT + DROP) - DROP + GAP)


def _gives(name: str, graph: Graph) -> list[list[int]]:
    used = [n for n in graph.nodes if n.uses and f"{n.name}.".startswith(f"{name}.")]
    return used[0 if used[0].name == name else -1].uses[0].outputs if used else []


def _ancestors(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts))]


def _edges(graph: Graph, opened: Collection[str]) -> list[Edge]:
    def shown(name: str) -> str:
        return next((each for each in _ancestors(name) if each not in opened), name)

    pairs = dict.fromkeys((shown(source), shown(target)) for source, target in graph.edges)
    return [(source, target) for source, target in pairs if source != target]


def _open_by_default(graph: Graph) -> set[str]:
    """Open modules from the outside in: those made of blocks, and blocks while few are shown."""
    leaves, opened = {name for edge in graph.edges for name in edge}, set[str]()
    large = {each for leaf in leaves for each in _ancestors(leaf)[:-2]}

    def boxes(opened: set[str]) -> int:
        return len({box for edge in _edges(graph, opened) for box in edge})

    holders = {each for leaf in leaves for each in _ancestors(leaf)}
    for name in sorted(holders, key=lambda name: (name not in large, name.count("."), name)):
        if (name not in large and boxes(opened) >= FEWEST_BOXES) or boxes(
            opened | {name}
        ) > MOST_BOXES:
            break
        opened.add(name)
    return opened


def _depths(edges: list[Edge]) -> dict[str, int]:
    """Put each box below all that feed it, but for edges that close a loop."""
    targets, finished = defaultdict[str, list[str]](list), list[str]()
    for source, target in edges:
        targets[source].append(target)
    seen: set[str] = set()
    for root in (INPUT, *list(targets)):
        stack = [] if root in seen else [root]
        seen.add(root)
        while stack:
            if (child := next((t for t in targets[stack[-1]] if t not in seen), None)) is None:
                finished.append(stack.pop())
            else:
                seen.add(child)
                stack.append(child)
    order = {name: place for place, name in enumerate(reversed(finished))}
    depths = dict.fromkeys(order, 0)
    for name in order:
        for target in targets[name]:
            if order[target] > order[name]:
                depths[target] = max(depths[target], depths[name] + 1)
    if OUTPUT in depths:
        depths[OUTPUT] = max(depth for name, depth in depths.items() if name != OUTPUT) + 1
    return depths


def _route(edge: Edge, depths: dict[str, int]) -> list[Spot]:
    source, target = edge
    step = 1 if depths[target] > depths[source] else -1
    between = range(depths[source] + step, depths[target], step)
    return [source, *((source, target, depth) for depth in between), target]


def _rows(depths: dict[str, int], routes: dict[Edge, list[Spot]]) -> list[list[Spot]]:
    """Order each row by where its spots' neighbours are, so that few edges cross."""
    rows: list[list[Spot]] = [[] for _ in range(max(depths.values()) + 1)]
    neighbours = defaultdict[Spot, list[Spot]](list)
    for one, other in (pair for route in routes.values() for pair in pairwise(route)):
        neighbours[one].append(other)
        neighbours[other].append(one)
    for spot in dict.fromkeys([*depths, *neighbours]):
        rows[depths[spot] if isinstance(spot, str) else spot[2]].append(spot)
    for sweep in range(SWEEPS + 1):
        for settled, row in pairwise(rows[::-1] if sweep % 2 else rows):
            places = {spot: place / len(settled) for place, spot in enumerate(settled)}
            pulls = {
                spot: fmean([places[n] for n in neighbours[spot] if n in places] or [at / len(row)])
                for at, spot in enumerate(row)
            }
            row.sort(key=pulls.__getitem__)
    return rows


def _room(spot: Spot) -> int:
    return (WIDTH if isinstance(spot, str) else LANE) + GAP


def _row_width(row: list[Spot]) -> int:
    return sum(map(_room, row))


def _path(centres: list[tuple[float, float]]) -> str:
    """Leave each row at its edge, and bend between the rows."""
    half = HEIGHT / 2 if centres[-1][1] > centres[0][1] else -HEIGHT / 2
    pieces = [
        f"{x:g} {y + half:g} C {x:g} {(y + v) / 2:g} {u:g} {(y + v) / 2:g} {u:g} {v - half:g}"
        for (x, y), (u, v) in pairwise(centres)
    ]
    return "M " + " L ".join(pieces)
