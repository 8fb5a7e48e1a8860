"""The edges of one of our own graphs, other than those of control, each with what it carries."""

from collections.abc import Iterator

from harness.pictures.panel import Carried, Input
from oracles.graph import Graph, Node
from oracles.ops import OPS


def inputs_of(graph: Graph) -> dict[int, list[Input]]:
    """The graph must have passed `shape`. Constants are left out, since their users' labels include them."""
    guards = _used_as_guards(graph)
    return {
        id: [each for each in _inputs(graph, node, id in guards) if graph.nodes[each.source].op != "const"]
        for id, node in graph.nodes.items()
    }


def _inputs(graph: Graph, node: Node, is_guard: bool) -> Iterator[Input]:
    takes = OPS[node.op].takes
    carried: Carried = "memory" if takes == "memory" else "data"
    if takes == "guard" or (is_guard and node.op in ("phi", "proxy")):
        carried = "guard"
    yield from (Input(source, carried) for source in node.inputs)
    if node.last_access is not None:
        yield Input(node.last_access, "memory")
    yield from (Input(source, "guard") for source in (node.guard, node.anchor) if source is not None)
    if node.state is not None:
        yield from (Input(kept, "data") for kept in graph.nodes[node.state].inputs if kept != node.id)


def _used_as_guards(graph: Graph) -> set[int]:
    """A phi of guards looks like any other. Only its users tell."""
    nodes = graph.nodes
    found = [node.guard for node in nodes.values() if node.guard is not None]
    found += [guard for node in nodes.values() if OPS[node.op].takes == "guard" for guard in node.inputs]
    seen: set[int] = set()
    for id in found:
        if id not in seen:
            seen.add(id)
            if nodes[id].op in ("phi", "proxy"):
                found += nodes[id].inputs
    return seen
