"""What runs between a phase and a scheduler: value numbering, trivial phis, dead nodes, proxy removal."""

from collections.abc import Mapping

from msgspec.structs import replace

from oracles.graph import Form, Graph, Node
from oracles.ops import FIXED, PHIS


class _CleanGraph(Graph):
    """One that is known to have no unused node."""

    __slots__ = ()


def clean_up(graph: Graph) -> Graph:
    """Drops trivial phis and unused floating nodes, and merges equal floating nodes. Proxies stay."""
    return _simplified(_live(graph.nodes), {})


def without_unused(graph: Graph) -> Graph:
    live = graph.nodes if isinstance(graph, _CleanGraph) else _live(graph.nodes)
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
    is_settled = False
    while not is_settled:
        _number_values(nodes, replacements)
        # A replacement can reach an earlier node, and make it a trivial phi or equal to another. Hence the rounds.
        is_settled = True
        for id, node in nodes.items() if replacements else ():
            if (node.inputs or node.state is not None) and (new := redirected(node, replacements)) is not node:
                nodes[id] = new
                is_settled &= node.op in FIXED
    return _CleanGraph(_live(nodes) if replacements else nodes)


def _number_values(nodes: dict[int, Node], replacements: dict[int, int]) -> None:
    """Deletes each trivial phi and each floating node that equals an earlier one, and notes what replaces it."""
    # Few nodes agree in these fields, so whole nodes are seldom compared.
    alike: dict[tuple[object, ...], list[int]] = {}
    for node in [node for node in nodes.values() if node.op not in FIXED]:
        id = node.id
        if replacements and node.inputs:
            node = nodes[id] = redirected(node, replacements)
        if node.op in PHIS and len(others := set(node.inputs) - {id}) == 1:
            replacements[id] = others.pop()
            del nodes[id]
            continue
        key = node.op, node.inputs, node.location, node.last_access, node.guard, node.value, node.index, node.name
        earlier = alike.setdefault((*key, node.text, node.merge, node.exit, node.anchor), [])
        for first in earlier:
            if replace(nodes[first], id=id, replaces=node.replaces) == node:
                replacements[id] = first
                nodes[first] = replace(nodes[first], replaces=nodes[first].replaces + node.replaces)
                del nodes[id]
                break
        else:
            earlier.append(id)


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
