"""Lists in each writer's `kills` the locations that it overlaps by offset and width, so that subjects need only names.

The oracles do not take these lists on trust: `oracles.locations` works the overlaps out again.
"""

from msgspec.structs import replace

from oracles.graph import Graph
from oracles.locations import Extent, extent_of, has_byte_ranges
from oracles.ops import OPS, READERS


def with_overlaps_listed(graph: Graph) -> Graph:
    if not graph.derived(has_byte_ranges):
        return graph
    nodes = dict(graph.nodes)
    named = sorted({str(node.location) for node in nodes.values() if node.op in READERS})
    read = {name: extent for name in named if (extent := extent_of(name))}
    for id, node in nodes.items():
        if OPS[node.op].kills == "location" and (written := extent_of(str(node.location))):
            listed = (node.location, *node.kills)
            if more := [name for name, extent in read.items() if name not in listed and _meet(written, extent)]:
                nodes[id] = replace(node, kills=(*node.kills, *more))
    return Graph(nodes, graph.form)


def _meet(one: Extent, other: Extent) -> bool:
    return one.element == other.element and max(one.start, other.start) < min(one.stop, other.stop)
