"""How high and how low each floating node may go, whatever the kills and whoever schedules it.

A node is *live* if a fixed node depends on it. It is *ready* at the lowest point at which one of its inputs
is, and *earliest* is that point's block. *Latest* is the common dominator of its live uses, with each
floating user at its own latest block. A phi uses in its predecessor, and a proxy in its exit's block.
"""

from collections.abc import Iterable
from functools import cached_property

from oracles.view import View


class Bounds:
    def __init__(self, view: View, also_live: Iterable[int] = ()) -> None:
        self.view = view
        #: The live floating nodes, inputs first.
        self.floating: list[int] = []
        #: The live phis and proxies.
        self.joins: list[int] = []
        #: The floating nodes that depend on themselves.
        self.cycles: list[int] = []
        self.ready = ready = dict(view.point)

        inputs = view.inputs
        seen = set(view.node_at)
        roots = [source for node in view.node_at for source in inputs[node]]
        roots += also_live
        for root in roots:
            stack = [root]
            while stack:
                node = stack.pop()
                if node not in seen:
                    seen.add(node)
                    if node in ready:
                        self.joins.append(node)
                        roots += inputs[node]
                    else:
                        stack.append(node)
                        for source in inputs[node]:
                            if source not in seen:
                                stack.append(source)
                elif node not in ready:
                    point = 0
                    for source in inputs[node]:
                        if source not in ready:
                            self.cycles.append(node)
                        elif ready[source] > point:
                            point = ready[source]
                    ready[node] = point
                    self.floating.append(node)

    def earliest(self, node: int) -> int:
        return self.view.block_at[self.ready[node]]

    def upperbound(self, read: int) -> int:
        access = self.view.reads[read].last_access
        return self.view.flow.entry if access is None else self.earliest(access)

    def _find_pinned_uses(self) -> dict[int, int]:
        """For each floating node that a fixed node, phi or proxy uses, the common dominator of those uses."""
        view = self.view
        uses: dict[int, int] = {}
        for node, block in zip(view.node_at, view.block_at, strict=True):
            if view.inputs[node]:
                self.add_use(uses, view.inputs[node], block)
        for node in self.joins:
            if node in view.proxies:
                self.add_use(uses, view.inputs[node], view.proxies[node])
            else:
                for source, block in zip(view.inputs[node], view.phis[node][1], strict=True):
                    self.add_use(uses, (source,), block)
        return uses

    def _find_latest(self) -> dict[int, int]:
        uses = dict(self.pinned_uses)
        for node in reversed(self.floating):
            self.add_use(uses, self.view.inputs[node], uses[node])
        return uses

    # Not written as decorators, since mutmut passes over decorated functions.
    pinned_uses = cached_property(_find_pinned_uses)
    latest = cached_property(_find_latest)

    def add_use(self, uses: dict[int, int], used: Iterable[int], block: int) -> None:
        for node in used:
            if node not in self.view.point and (so_far := uses.setdefault(node, block)) != block:
                uses[node] = self.view.flow.common_dominator(so_far, block)
