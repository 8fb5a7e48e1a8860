from msgspec.structs import replace

import schedfuzz


def to_states(graph, strategy):
    """Overlooks a call that has a frame state."""
    nodes = [replace(n, kills=()) if n.op == "call" and n.state is not None else n for n in graph.nodes.values()]
    return schedfuzz.schedule(schedfuzz.Graph(nodes), strategy)
