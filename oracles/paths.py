"""The question under all memory oracles: can a location be killed between an access and a later point?

Walk backwards from the point along every path, and stop each path at the access. If a path meets a kill
first, the answer is yes, and that path is the witness. The walk visits blocks, not paths, so it is exact for
any number of trips round any loop. It is imprecise in one way only: it takes every path to be feasible.

A node of unknown effect is neither a kill nor harmless, so it is searched for apart, where no kill is found.
"""

from bisect import bisect_right
from collections.abc import Container
from itertools import groupby

from msgspec import Struct

from oracles.view import Effect, Location, View
from oracles.violations import Witness

# A path can be as long as the graph, and every read can be wrong. Further witnesses name only their three blocks.
MAX_FULL_WITNESSES = 100


class Interference(Struct, frozen=True):
    """A node that lies between the access and the point, and the blocks from that node to the point."""

    node: int
    route: tuple[int, ...]


class Paths:
    def __init__(self, view: View, effect: Effect = Effect.KILLS, ignored: Container[int] = ()) -> None:
        """Only fixed nodes count, and not those that are `ignored`."""
        self._view = view
        self._ignored = ignored
        self._effect = effect
        self._points: dict[Location, list[int]] = {}
        # Blocks whose top no hazard reaches. Reads that share an access then share one walk.
        self._clear: dict[tuple[Location, int], set[int]] = {}

    def hazard(self, location: Location, access: int, point: int) -> Interference | None:
        """The nearest node with our effect on `location` that can run after `access` and up to `point`."""
        view = self._view
        hazards = self._points.get(location)
        if hazards is None:
            hazards = self._points[location] = sorted(
                view.point[node]
                for node in view.candidates(location)
                if node in view.point and node not in self._ignored and view.effect(node, location) is self._effect
            )
        stop = view.point[access]
        origin = view.block_at[point]
        clear = self._clear.setdefault((location, stop), set())
        came_from: dict[int, int] = {}
        frontier = [(origin, point)]
        for block, bottom in frontier:
            top = view.top[block]
            meets_access = top <= stop <= bottom
            last = bisect_right(hazards, bottom) - 1
            if last >= 0 and hazards[last] >= (stop + 1 if meets_access else top):
                route = [block]
                # The origin itself is met a second time when the walk goes round a loop.
                while (route[-1] != origin or len(route) == 1) and route[-1] in came_from:
                    route.append(came_from[route[-1]])
                return Interference(view.node_at[hazards[last]], tuple(route))
            if not meets_access and block not in clear:
                for source in view.flow.predecessors[block]:
                    if source not in came_from:
                        came_from[source] = block
                        frontier.append((source, view.bottom[source]))
        clear.update(came_from.values())
        return None

    def witness(self, read: int, location: Location, access: int, hazard: Interference) -> Witness:
        lead_in = self.route(self._view.point[access], self._view.point[hazard.node])
        return Witness(read, str(location), access, hazard.node, (*lead_in[:-1], *hazard.route))

    def brief_witness(self, read: int, location: Location, access: int, hazard: Interference, point: int) -> Witness:
        view = self._view
        blocks = (view.block_at[each] for each in (view.point[access], view.point[hazard.node], point))
        return Witness(read, str(location), access, hazard.node, tuple(block for block, _ in groupby(blocks)))

    def route(self, start: int, goal: int) -> list[int]:
        """The blocks of a shortest path between two points; the goal's alone if there is no such path."""
        first, last = self._view.block_at[start], self._view.block_at[goal]
        towards_goal: dict[int, int] = {}
        frontier = [] if first == last and start <= goal else [last]
        for block in frontier:
            for source in self._view.flow.predecessors[block]:
                if source not in towards_goal:
                    towards_goal[source] = block
                    frontier.append(source)
            if first in towards_goal:
                route = [first, towards_goal[first]]
                while route[-1] != last:
                    route.append(towards_goal[route[-1]])
                return route
        return [last]
