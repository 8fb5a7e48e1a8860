"""The shapes that the generator reached, read off the lowered graph or the tree, alone and in pairs."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from harness.language import features, tree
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
_IN_LOOP: dict[type, str] = {tree.Read: "read in loop", tree.Write: "kill in loop", tree.Call: "kill in loop"}
_IN_LOOP |= dict.fromkeys(get_args(tree.Loop), "nested loop")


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


def shapes_of_program(program: tree.Program) -> frozenset[str]:
    """Those that show in the tree, for a target that lowers nothing. Merges, back edges and exits do not."""
    found: set[str] = set()
    for node in tree.nodes(program):
        if isinstance(node, (tree.Read, tree.Write, tree.Call)):
            found.update(_shapes_of_access(node))
        elif isinstance(node, (tree.If, tree.Switch)):
            found.add("branch" if isinstance(node, tree.If) else "switch")
        elif isinstance(node, tree.Loop):
            inside = [each for statement in tree.statements(node.body) for each in (statement, *tree.terms(statement))]
            found.update(["loop"], (_IN_LOOP[type(each)] for each in inside if type(each) in _IN_LOOP))
        elif isinstance(node, tree.Return) and (node,) != program.body[-1:]:
            found.add("early return")
    return frozenset(found)


def _shapes_of_access(node: tree.Read | tree.Write | tree.Call) -> Iterator[str]:
    if isinstance(node, tree.Call):
        yield "call of any" if ANY in node.kills else "call with list"
    elif not isinstance(node.address, tree.Const):
        yield "computed address"
    if isinstance(node, tree.Read):
        yield from ["final read"] * (node.location == FINAL) + ["guard"] * (node.guard is not None)
    else:
        yield from ["write"] * isinstance(node, tree.Write) + ["frame state"] * (node.state is not None)


class FeatureCounter:
    def __init__(self) -> None:
        self._seen: Counter[frozenset[str]] = Counter()

    def count(self, shapes: frozenset[str]) -> None:
        self._seen[shapes] += 1

    def counts(self) -> dict[str, int]:
        return {name: sum(n for seen, n in self._seen.items() if name in seen) for name in FEATURES}

    def pairs(self) -> dict[str, list[str]]:
        return {name: sorted({o for seen in self._seen if name in seen for o in seen} - {name}) for name in FEATURES}
