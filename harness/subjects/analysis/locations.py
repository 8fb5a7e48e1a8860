"""Brings the graphs of the 2012 phases, which know less about locations, up to what schedulers expect."""

from msgspec.structs import replace

from oracles.graph import ANY, Graph


def with_calls_killing_any(graph: Graph) -> Graph:
    """In 2012 every call killed everything."""
    widened = {
        id: replace(node, kills=(ANY,))
        for id, node in graph.nodes.items()
        if node.op == "call" and node.kills != (ANY,)
    }
    return Graph({**graph.nodes, **widened}) if widened else graph


def with_located_states(graph: Graph) -> Graph:
    """Gives each memory phi and proxy without a location that of the accesses it serves, or `any` if several."""
    nodes = graph.nodes
    served: dict[int, str] = {}
    pending = [(node.last_access, node.location) for node in nodes.values() if node.last_access is not None]
    for id, location in pending:
        state = nodes[id]
        if state.op in ("memory_phi", "memory_proxy") and served.get(id) not in (location, ANY):
            served[id] = ANY if id in served or location is None else location
            pending += [(source, served[id]) for source in state.inputs]
    located = {
        id: replace(node, location=served.get(id, ANY))
        for id, node in nodes.items()
        if node.location is None and node.op in ("memory_phi", "memory_proxy")
    }
    return Graph({**nodes, **located}) if located else graph
