"""Putting a graph's sends as early as they can go, and its receives as late."""

import heapq
import re
from collections import defaultdict
from pathlib import Path

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph, Node

from eyecatch.graph.ops import RECEIVES, SENDS

MAY_FAIL = re.compile(
    r"linalg|cholesky|assert|check|multinomial|index|gather|scatter|embedding|effects"
)


class Overlap(CustomGraphPass):
    """Orders a functional graph, so that it has the most left to do while the host works."""

    def __call__(self, graph: Graph) -> None:
        nodes = [node for node in graph.nodes if node.op == "call_function" and not _writes(node)]
        if not any(node.target in SENDS for node in nodes):
            return
        needs = _needs(nodes)
        # The first send that waits for each node.
        feeds = dict.fromkeys(nodes, len(nodes))
        for place, node in reversed(list(enumerate(nodes))):
            feeds[node] = place if node.target in SENDS else feeds[node]
            for needed in needs[node]:
                feeds[needed] = min(feeds[needed], feeds[node])
        # A check of a size has no users, but what follows relies on it.
        ranks = {
            node: (node.target in RECEIVES, feeds[node] if node.users else -1, place)
            for place, node in enumerate(nodes)
        }
        last = next(n for n in graph.nodes if n.op == "output" or _writes(n))
        for node in _in_order(needs, ranks):
            last.prepend(node)

    def uuid(self) -> bytes:
        """Without it, nothing that this pass touched would be cached."""
        return get_hash_for_files((str(Path(__file__)),))


def _writes(node: Node) -> bool:
    """A functional graph changes its inputs at its very end, and there they stay."""
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _needs(nodes: list[Node]) -> dict[Node, set[Node]]:
    needs, random, risky, members = {}, set[Node](), set[Node](), set(nodes)
    for node in nodes:
        needs[node] = members.intersection(node.all_input_nodes)
        # An effect must not happen if what comes before it fails.
        if node.target in SENDS:
            needs[node], risky = needs[node] | risky, set()
        elif node.target not in RECEIVES and MAY_FAIL.search(str(node.target)):
            risky.add(node)
        # Draws share one generator, so their order decides their values.
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            needs[node], random = needs[node] | random, {node}
    return needs


def _in_order(needs: dict[Node, set[Node]], ranks: dict[Node, tuple[bool, int, int]]) -> list[Node]:
    users, waiting = defaultdict(list), {node: len(needed) for node, needed in needs.items()}
    for node, needed in needs.items():
        for each in needed:
            users[each].append(node)
    ready, ordered = sorted((ranks[n], n) for n, count in waiting.items() if not count), []
    while ready:
        ordered.append(node := heapq.heappop(ready)[1])
        for user in users[node]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, (ranks[user], user))
    return ordered
