"""Whether each floating store runs on just the paths on which it must.

A store turns the state of memory that it names into a new one, and a machine holds one state at a time. So the
stores are right exactly if, on every path, whoever names a state finds that state:

- Each user of a store comes after it (`order`). Otherwise a path has missed the store.
- Nothing kills the location between a store's last access and the store. A store that has sunk into a cycle is such
  a kill itself. This needs no knowledge of loops, so it holds in irreducible flow too.
- No store runs between a state and a fixed node that observes it, such as a call or a return, nor between an input
  of a memory phi and the end of its predecessor. Otherwise the store has strayed onto that path.

Nothing else is asked. A store may sink into one branch if the other never looks at it, and two stores may name one
state if no path runs both. Phis are followed only for the locations that someone takes from them, and only a
floating store can refute an observer: no scheduler has moved the other kills.
"""

from collections.abc import Iterable, Iterator

from oracles.memory_graph import Claim, refuted
from oracles.paths import Paths
from oracles.pinning import Pinning
from oracles.view import View
from oracles.violations import StaleStore, StoreRepeated, StrayStore, Violation


def store_faults(floating: View, pinning: Pinning, reads: Iterable[int]) -> Iterator[Violation]:
    """Of the pinned stores, given the reads that are listed. One store may have several."""
    view = pinning.view
    stores = {node: store for node, store in floating.stores.items() if node in view.point}
    stale = 0
    for node, store in stores.items():
        if witness := pinning.witness(node, store, view.point[node] - 1, stale):
            stale += 1
            yield StoreRepeated(node, witness) if witness.killer == node else StaleStore(node, witness)

    locations = dict.fromkeys(store.location for store in stores.values())
    claims = [
        Claim(observer, location, state, view.point[observer])
        for location in locations
        for observer, state in view.observed(location)
    ]
    # A read that may name an older state may also name a phi of older states.
    exact = {node: view.reads[node] for node in reads if not view.reads[node].after}
    claims += [
        Claim(node, access.location, access.last_access, view.point[access.last_access])
        for node, access in (stores | exact).items()
        if access.last_access is not None and access.last_access in view.point
    ]
    for witness in refuted(view, Paths(view, ignored=floating.point), claims):
        yield StrayStore(witness.killer, witness)
