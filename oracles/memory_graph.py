"""Whether the memory graph tells the truth about a read.

A last access is a claim: on every path to this point, nothing kills the location after that node. A memory
phi passes the claim on to each input, at the bottom of the matching predecessor, and a proxy to its input, at
the top of its block. So the claims form a finite set, and `paths` decides each one. Comparing the sets of
kills that reach the read would be too weak: a phi can name the right kills on the wrong edges.

Naming a later node than needed, one that does not kill the location, is imprecise but true.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from oracles.paths import MAX_FULL_WITNESSES, Paths
from oracles.view import Location, View
from oracles.violations import Witness


class Claim(Struct, frozen=True):
    """At `point`, `read` finds `location` as `access` left it."""

    read: int
    location: Location
    access: int
    point: int


def refuted(view: View, paths: Paths, claims: Iterable[Claim]) -> Iterator[Witness]:
    """A witness for each claim that is false, at most one for each faulty phi or proxy and location."""
    followed: set[tuple[Location, int]] = set()
    in_full = 0
    for claim in claims:
        location = claim.location
        pending = [(claim.access, claim.point)]
        for access, point in pending:
            # A store that is not pinned, or a node that does not dominate its use, has a fault of its own.
            if access not in view.point or not view.precedes(view.point[access], point):
                continue
            if hazard := paths.hazard(location, access, point):
                if in_full == MAX_FULL_WITNESSES:
                    yield paths.brief_witness(claim.read, location, access, hazard, claim.point)
                    break
                in_full += 1
                witness = paths.witness(claim.read, location, access, hazard)
                onwards = paths.route(point, claim.point)[1:]
                yield replace(witness, path=(*witness.path, *onwards))
                break
            if (location, access) in followed:
                continue
            followed.add((location, access))
            if access in view.phis:
                pending += _claims_of_phi(view, access, location)
            elif access in view.proxies:
                pending.append((view.inputs[access][0], view.point[access]))


def _claims_of_phi(view: View, phi: int, location: Location) -> Iterator[tuple[int, int]]:
    for edge, block in enumerate(view.phis[phi][1]):
        source, bottom = view.state_of(view.inputs[phi][edge], location), view.bottom[block]
        # Another phi of the same merge on a forward edge is malformed, but can only mean its own input on
        # that edge. Looking through it keeps the one fault from hiding a second.
        if source in view.phis and view.point[source] == view.point[phi] > bottom:
            source = view.inputs[source][edge]
        yield source, bottom
