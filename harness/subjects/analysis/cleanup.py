"""What runs between a phase and a scheduler: value numbering, trivial phis, dead nodes, proxy removal."""

from collections.abc import Mapping

from msgspec.structs import replace

from oracles.graph import Form, Graph, Node
from oracles.ops import FIXED, PHIS


def clean_up(graph: Graph) -> Graph:
    """Drops trivial phis and unused floating nodes, and merges equal floating nodes. Proxies stay."""
    return _simplified(_live(graph.nodes), {})


def without_unused(graph: Graph) -> Graph:
    live = _live(graph.nodes)
    return graph if len(live) == len(graph.nodes) else Graph(live)


def in_form(graph: Graph, form: Form) -> Graph:
    """The graph without the proxies that `form` lacks; the same graph if it has none of them."""
    removed = {"open": ("proxy", "memory_proxy"), "memory-proxies": ("proxy",), "closed": ()}[form]
    renamed = {id: node.inputs[0] for id, node in graph.nodes.items() if node.op in removed}
    return replaced(graph, renamed) if renamed else graph


def replaced(graph: Graph, replacements: dict[int, int]) -> Graph:
    """The graph with some floating nodes replaced by other nodes, cleaned up."""
    return _simplified({id: node for id, node in graph.nodes.items() if id not in replacements}, replacements)


def redirected(node: Node, replacements: Mapping[int, int]) -> Node:
    """The node with its data edges moved from each replaced node to what finally replaces it."""
    for source in node.inputs:
        if source in replacements:
            node = replace(node, inputs=tuple([_final(id, replacements) for id in node.inputs]))
            break
    if node.last_access is not None and node.last_access in replacements:
        node = replace(node, last_access=_final(node.last_access, replacements))
    if node.guard is not None and node.guard in replacements:
        node = replace(node, guard=_final(node.guard, replacements))
    if node.state is not None and node.state in replacements:
        node = replace(node, state=_final(node.state, replacements))
    return node


def _final(id: int, replacements: Mapping[int, int]) -> int:
    while id in replacements:
        id = replacements[id]
    return id


def _simplified(nodes: dict[int, Node], replacements: dict[int, int]) -> Graph:
    # A replacement can make an earlier loop phi trivial, hence the rounds.
    settled = -1
    while settled != len(replacements):
        settled = len(replacements)
        numbered: dict[Node, int] = {}
        for id, node in list(nodes.items()):
            if replacements and (node.inputs or node.state is not None):
                node = nodes[id] = redirected(node, replacements)
            if node.op in FIXED:
                continue
            if node.op in PHIS and len(others := set(node.inputs) - {id}) == 1:
                replacements[id] = others.pop()
            elif (first := numbered.setdefault(replace(node, id=0, replaces=()), id)) != id:
                replacements[id] = first
                nodes[first] = replace(nodes[first], replaces=nodes[first].replaces + node.replaces)
            else:
                continue
            del nodes[id]
    return Graph(_live(nodes) if replacements else nodes)


def _live(nodes: Mapping[int, Node]) -> dict[int, Node]:
    reached = [node for node in nodes.values() if node.op in FIXED]
    live = {node.id for node in reached}
    for node in reached:
        for source in node.inputs:
            if source not in live:
                live.add(source)
                reached.append(nodes[source])
        if node.last_access is not None or node.guard is not None or node.state is not None:
            for edge in (node.last_access, node.guard, node.state):
                if edge is not None and edge not in live:
                    live.add(edge)
                    reached.append(nodes[edge])
    return {id: node for id, node in nodes.items() if id in live}
