"""The order within blocks, for a scheduler that only chooses blocks.

Each floating node runs as early in its block as its inputs allow. No kill stands before a read then that would not
stand before it in any other order, so if some order of these blocks is right, this one is. A floating store also
waits for the reads that name the state that it ends, which are its anti-dependences.
"""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from oracles.bounds import Bounds
from oracles.graph import Schedule
from oracles.view import FloatingAccess, Location, View


def ordered(bounds: Bounds, blocks: Schedule) -> Schedule:
    """Fixed nodes may be left out. A node or a block that is out of place stays so, for the oracles to name."""
    view, floating = bounds.view, set(bounds.floating)
    schedule = type(blocks)()
    for block in dict.fromkeys([*view.flow.order, *blocks]):
        listed, fixed = blocks.get(block, ()), view.fixed.get(block, ())
        top = view.top.get(block, 0)
        points = {node: view.point[node] for node in fixed}
        needs = {node: _sources(view, node) for node in listed if node in floating}
        if view.stores:
            needs = _with_anti_dependences(view, needs, {*fixed, *needs})
        for node in TopologicalSorter(needs).static_order():
            if node in needs:
                points[node] = max([top, *(points[source] for source in needs[node] if source in points)])
        strays = [node for node in listed if node not in points and (node in view.point or node not in view.inputs)]
        # The sort is stable, so a fixed node stays ahead of those at its point, and an input ahead of its users.
        schedule[block] = [*strays, *sorted(points, key=points.__getitem__)]
    return schedule


def _with_anti_dependences(view: View, needs: dict[int, list[int]], in_block: Collection[int]) -> dict[int, list[int]]:
    def state(access: FloatingAccess) -> tuple[Location, int | None]:
        """All states from outside the block are the one at its top."""
        return access.location, access.last_access if access.last_access in in_block else None

    readers: dict[tuple[Location, int | None], list[int]] = {}
    for node in needs:
        if node in view.reads:
            readers.setdefault(state(view.reads[node]), []).append(node)
    more = needs | {
        node: needs[node] + readers.get(state(view.stores[node]), []) for node in needs if node in view.stores
    }
    try:
        TopologicalSorter(more).prepare()
    except CycleError:
        return needs  # No order is right, and the oracles will say why.
    return more


def _sources(view: View, node: int) -> list[int]:
    """A proxy's input may stand in the proxy's block, and comes before the proxy's users."""
    sources = [*view.inputs[node]]
    for source in sources:
        sources += view.inputs[source] if source in view.proxies else ()
    return sources
