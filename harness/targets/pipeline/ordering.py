"""The order within blocks, for a scheduler that only chooses blocks.

Each floating node runs as early in its block as its inputs allow. No kill stands before a read then that would not
stand before it in any other order, so if some order of these blocks is right, this one is.
"""

from graphlib import TopologicalSorter

from oracles.checks import judge_of
from oracles.graph import Graph, Schedule
from oracles.view import View


def ordered(graph: Graph, blocks: Schedule) -> Schedule:
    """Fixed nodes may be left out. A node or a block that is out of place stays so, for the oracles to name."""
    judge = graph.derived(judge_of)
    view, floating = judge.view, set(judge.bounds.floating)
    schedule = type(blocks)()
    for block in dict.fromkeys([*view.flow.order, *blocks]):
        listed, fixed = blocks.get(block, ()), view.fixed.get(block, ())
        top = view.top.get(block, 0)
        points = {node: view.point[node] for node in fixed}
        needs = {node: _sources(view, node) for node in listed if node in floating}
        for node in TopologicalSorter(needs).static_order():
            if node in needs:
                points[node] = max([top, *(points[source] for source in needs[node] if source in points)])
        strays = [node for node in listed if node not in points and (node in view.point or node not in view.inputs)]
        # The sort is stable, so a fixed node stays ahead of those at its point, and an input ahead of its users.
        schedule[block] = [*strays, *sorted(points, key=points.__getitem__)]
    return schedule


def _sources(view: View, node: int) -> list[int]:
    """A proxy's input may stand in the proxy's block, and comes before the proxy's users."""
    sources = [*view.inputs[node]]
    for source in sources:
        sources += view.inputs[source] if source in view.proxies else ()
    return sources
