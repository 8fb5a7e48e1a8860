"""The order within blocks, for a scheduler that only chooses blocks.

Each floating node runs as early in its block as its inputs allow. No kill stands before a read then that would not
stand before it in any other order, so if some order of these blocks is right, this one is.
"""

from oracles.checks import judge_of
from oracles.graph import Graph, Schedule


def ordered(graph: Graph, blocks: Schedule) -> Schedule:
    """Fixed nodes may be left out. A node or a block that is out of place stays so, for the oracles to name."""
    judge = graph.derived(judge_of)
    view, rank = judge.view, {node: place for place, node in enumerate(judge.bounds.floating, 1)}
    schedule = type(blocks)()
    for block in dict.fromkeys([*view.flow.order, *blocks]):
        listed, fixed = blocks.get(block, ()), view.fixed.get(block, ())
        top = view.top.get(block, 0)
        points = {node: view.point[node] for node in fixed}
        for node in sorted({*listed} & rank.keys(), key=rank.__getitem__):
            # A proxy's input may stand in the proxy's block, and comes before the proxy's users.
            sources = [*view.inputs[node]]
            for source in sources:
                sources += view.inputs[source] if source in view.proxies else ()
            points[node] = max([top, *(points[source] for source in sources if source in points)])
        strays = [node for node in listed if node not in points and (node in view.point or node not in view.inputs)]
        schedule[block] = [*strays, *sorted(points, key=lambda node: (points[node], rank.get(node, 0)))]
    return schedule
