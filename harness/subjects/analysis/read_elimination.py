"""The read elimination that followed floating in 2012: a read of what was just written becomes that value.

It makes one pass. A read's last access is followed through memory phis, taking cycles as harmless, and every
leaf must be a write to the same location and address node. A proxy stops the search.
"""

from collections.abc import Mapping

from harness.subjects.analysis.cleanup import redirected, replaced
from oracles.graph import Graph, Node


def eliminate_reads(graph: Graph) -> Graph:
    nodes = dict(graph.nodes)
    replacements: dict[int, int] = {}
    free_id = max(nodes) + 1
    for id, node in graph.nodes.items():
        if node.op != "floating_read" or node.last_access is None:
            continue
        states = _written_states(nodes, redirected(node, replacements), node.last_access, replacements)
        if states is None:
            continue
        value_of = {
            state.id: state.inputs[1] if state.op == "write" else free_id + offset
            for offset, state in enumerate(states)
        }
        free_id += len(states)
        for state in states:
            if state.op == "memory_phi":
                phi = value_of[state.id]
                nodes[phi] = Node(phi, "phi", tuple([value_of[s] for s in state.inputs]), merge=state.merge)
        replacements[id] = value_of[node.last_access]
    return replaced(Graph(nodes), replacements) if replacements else graph


def _written_states(
    nodes: Mapping[int, Node], read: Node, last_access: int, replacements: Mapping[int, int]
) -> list[Node] | None:
    """The phis and writes behind the read, or None if anything else is there."""
    found: dict[int, Node] = {}
    pending = [last_access]
    for id in pending:
        if id in found:
            continue
        state = found[id] = redirected(nodes[id], replacements)
        if state.op == "memory_phi":
            pending += state.inputs
        elif state.op != "write" or (state.location, state.inputs[0]) != (read.location, read.inputs[0]):
            return None
    return list(found.values())
