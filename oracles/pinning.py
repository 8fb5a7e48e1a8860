"""Memory as one schedule has it: each floating store is pinned where it stands, and kills like any fixed node.

`paths` can then say whether a read or a store finds the state that it names. By default every kill since that
state counts. An optimiser that proves some kills to be elsewhere lets an access name an older state, and
holds it below them by its `after` inputs. Two sorts of kill are then taken on trust: those above the point at
which these inputs are ready, and the stores whose earliest block is above theirs, however far they have sunk.
Both came before the access in the program, so no scheduler has put them there.
"""

from bisect import bisect_left
from collections.abc import Mapping
from functools import cache, cached_property

from oracles.bounds import Bounds
from oracles.paths import MAX_FULL_WITNESSES, Interference, Paths
from oracles.view import Effect, FloatingAccess, View
from oracles.violations import Witness


class Pinning:
    def __init__(self, floating: View, places: Mapping[int, tuple[int, int]]) -> None:
        """`places` has the point and the rank of each store to pin. The other stores count for nothing."""
        self._floating = floating
        self._places = sorted(places.values())
        self.view = floating.with_fixed(places) if places else floating
        self.paths = Paths(self.view)
        self._ready = cache(_ready)

    def point(self, point: int, rank: int) -> int:
        """The point of `view` just before a position of the schedule."""
        return point + bisect_left(self._places, (point, rank))

    def witness(self, node: int, access: FloatingAccess, point: int, faults: int) -> Witness | None:
        """Of a kill before `point`, if there is one. `faults` is the number that the schedule has shown so far."""
        if (hazard := self.hazard(access, point)) is None:
            return None
        assert access.last_access is not None
        if faults < MAX_FULL_WITNESSES:
            return self.paths.witness(node, access.location, access.last_access, hazard)
        return self.paths.brief_witness(node, access.location, access.last_access, hazard, point)

    def hazard(self, access: FloatingAccess, point: int, effect: Effect = Effect.KILLS) -> Interference | None:
        """A node with this effect that can run between the state that the access names and `point`."""
        view, floating = self.view, self._floating
        if access.last_access is None or access.last_access not in view.point:
            return None
        paths = self.paths if effect is Effect.KILLS else self._unsure
        if not access.after:
            return paths.hazard(access.location, access.last_access, point)
        held_by = access.last_access, *access.after
        since = view.node_at[max(self._ready(view)[node] for node in held_by)]
        found = paths.hazard(access.location, since, point)
        if found is None or found.node not in floating.stores:
            return found
        ready = self._ready(floating)
        top = floating.top[floating.block_at[max(ready[node] for node in held_by)]]
        bypassed = {store for store in floating.stores if ready[store] < top}
        return Paths(view, effect, ignored=bypassed).hazard(access.location, since, point)

    def _find_unsure(self) -> Paths:
        return Paths(self.view, Effect.UNKNOWN)

    _unsure = cached_property(_find_unsure)


def _ready(view: View) -> dict[int, int]:
    return Bounds(view, also_live=(*view.reads, *view.stores)).ready
