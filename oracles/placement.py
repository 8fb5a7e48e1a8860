"""Where a schedule puts each node, and whether that is a place at all.

Every fixed node must stand in its own block, in control order. Phis and proxies may be listed anywhere in
their own block, and count as standing at its top. Each floating node that is needed is listed exactly once,
and not after control has left the block. One listed ahead of the beginning node counts as just after it.
A `SplitSchedule` may list a floating node other than a store more than once, and `copies` says what more is asked.
"""

from collections.abc import Mapping, Sequence

from oracles.bounds import Bounds
from oracles.graph import SplitSchedule
from oracles.violations import AfterBlockEnd, Doubled, Invented, Lost, Moved, Violation


class Placement:
    def __init__(self, bounds: Bounds, schedule: Mapping[int, Sequence[int]]) -> None:
        view = bounds.view
        #: The last fixed point before each floating node, and the own point of every other node.
        self.point = point = dict(view.point)
        #: Each listed floating node's position in its block's list.
        self.rank: dict[int, int] = {}
        #: The point and the rank of each copy of a node that is split.
        self.copies: dict[int, list[tuple[int, int]]] = {}
        self.faults: dict[int, Violation] = {}
        may_split = isinstance(schedule, SplitSchedule)

        seen: set[int] = set()
        doubled = []
        for block, listed in schedule.items():
            if block not in view.top:
                self.faults[block] = Invented(block, "block")
                continue
            here = view.top[block]
            for rank, node in enumerate(listed):
                if node not in view.inputs:
                    self.faults[node] = Invented(node, "node")
                elif node not in view.point:
                    if may_split and node in seen and node not in view.stores:
                        self.copies.setdefault(node, [(point[node], self.rank[node])]).append((here, rank))
                    point[node] = here
                    self.rank[node] = rank
                    if view.node_at[here] in view.terminators:
                        self.faults[node] = AfterBlockEnd(node, block)
                elif view.block_at[point[node]] != block:
                    self.faults[node] = Moved(node, block)
                elif view.node_at[point[node]] == node:
                    if point[node] < here:
                        self.faults[node] = Moved(node, block)
                    else:
                        here = point[node]
                # Every copy is placed, so that the other nodes fare the same whichever copy is met first.
                if node in seen and node not in self.copies:
                    doubled.append(node)
                seen.add(node)

        for node, listings in self.copies.items():
            listings.sort()
            point[node], self.rank[node] = listings[0]
        for node in doubled:
            self.faults[node] = Doubled(node)
        for node in view.node_at + bounds.floating:
            if node not in seen and node not in view.optional:
                self.faults.setdefault(node, Lost(node))
