"""The shapes that the generator reached, read off the lowered graph, alone and in pairs."""

from collections import Counter

from harness.language import features
from oracles.graph import ANY, FINAL, Graph
from oracles.graph_view import view_of
from oracles.loops import Loops

SHAPES = (
    "branch", "switch", "wide merge", "early return", "loop", "nested loop", "several back edges", "several exits",
    "double exit", "read in loop", "kill in loop", "write", "call of any", "call with list", "final read",
    "computed address", "guard", "frame state",
)  # fmt: skip
# The keys of a summary's `reach.features`.
FEATURES = (*SHAPES, *features.FEATURES)
_BY_OP = {"if": "branch", "switch": "switch", "guard": "guard", "frame_state": "frame state", "write": "write"}


def features_of(graph: Graph) -> frozenset[str]:
    nodes, view, around = graph.nodes, graph.derived(view_of), graph.derived(Loops).around
    found: set[str] = set()
    returns, exited = 0, set()
    for node in nodes.values():
        op = node.op
        if op in _BY_OP:
            found.add(_BY_OP[op])
        if node.id in view.accesses or op == "read":
            if around[view.block_at[view.point[node.id]]]:
                found.add("read in loop" if op == "read" else "kill in loop")
            if op == "call":
                found.add("call of any" if ANY in node.kills else "call with list")
            elif node.location == FINAL:
                found.add("final read")
            if node.location and nodes[node.inputs[0]].op != "const":
                found.add("computed address")
        elif op == "loop_begin":
            found.update(("loop", "nested loop" if len(around[node.id]) > 1 else "loop"))
            found.add("several back edges" if len(node.ends) > 2 else "loop")
        elif op == "loop_exit":
            found.add("several exits" if node.loop in exited else "loop")
            found.add("double exit" if nodes[node.next[0]].op == "loop_exit" else "loop")
            exited.add(node.loop)
        elif len(node.ends) > 2:
            found.add("wide merge")
        elif op == "return" and (returns := returns + 1) > 1:
            found.add("early return")
    return frozenset(found)


class FeatureCounter:
    def __init__(self) -> None:
        self._seen: Counter[frozenset[str]] = Counter()

    def count(self, shapes: frozenset[str]) -> None:
        self._seen[shapes] += 1

    def counts(self) -> dict[str, int]:
        return {name: sum(n for seen, n in self._seen.items() if name in seen) for name in FEATURES}

    def pairs(self) -> dict[str, list[str]]:
        return {name: sorted({o for seen in self._seen if name in seen for o in seen} - {name}) for name in FEATURES}
