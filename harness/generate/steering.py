"""Skeletons filled with the hazards whose contexts a run has seen least.

Each skeleton offers some sites, and a program is the likelier to take one, the more seldom the run's earlier
skeletons have offered its control context. The rest of a context, the killer and its position, is chosen freely.

Those earlier skeletons are fixed by the program's number, and any worker can draw them again. So a program depends on
the seed and its number alone, and nothing that a subject does changes it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from harness.analysis.hazards import ControlContext
from harness.generate.builder import BARRIERS, Builder
from harness.generate.choices import Pick, Policy, Swarm, seeded
from harness.generate.placing import Placer, Site, draw_site
from harness.generate.skeleton import Skeleton, draw_skeleton
from harness.language.features import NONE, Feature
from harness.language.tree import Program

# Skeletons come in rounds of this many, and each round is filled this many times. The first round has small ones.
_ROUND: Final = 64
_FILLINGS: Final = 2
# The count of control contexts stops at this many skeletons, since each worker must make it for itself.
_COUNTED: Final = 256
_LONGEST_WAIT: Final = 1 << 10


class _Offer(Struct, frozen=True):
    """A skeleton with a site for each hole, and the features and policy that go with it."""

    skeleton: Skeleton
    sites: Sequence[Site]
    features: frozenset[Feature]
    allowed: frozenset[Feature]
    policy: Policy


def steered(
    seed: int, number: int, features: frozenset[Feature] = NONE, policy: Policy = (), skeletons: Policy = ()
) -> Program:
    """`policy` holds for the filling alone, and `skeletons` for both."""
    rounds, position = divmod(number, _ROUND)
    which = rounds // _FILLINGS * _ROUND + position
    # A power of two, so that there are few different counts to make.
    seen = _counts(seed, min(1 << which.bit_length() >> 1, _COUNTED), features, skeletons)
    return _filled(
        _numbered(seed, which, features, skeletons), seeded(seed, f"filling {number}"), policy + skeletons, seen
    )


def with_hazards(
    pick: Pick,
    features: frozenset[Feature],
    seen: Mapping[ControlContext, int],
    policy: Policy = (),
    skeleton: Skeleton | None = None,
) -> Program:
    """For the engines that make the choices themselves, and keep their own count of what they have `seen`."""
    return _filled(_offer(pick, features, policy, skeleton), pick, (), seen)


def with_reached_reads(pick: Pick, features: frozenset[Feature]) -> Program:
    """What tries a phase: kills that reach reads round loops, through merges and out of exits."""
    outer = Builder(pick, ("skeleton", "reached reads"), features)
    skeleton, policy = draw_skeleton(outer), ("hazards", "reached reads")
    b = Builder(
        pick, policy if outer.chance("reached reads with calls") else (*policy, "no calls"), features, outer.features
    )
    placer = Placer(b, skeleton)
    # Past a conditional barrier, some paths keep their last accesses and others lose them.
    conditional = [hole for hole in skeleton.holes if not skeleton.below[hole] >> skeleton.holes[-1] & 1]
    if conditional and b.chance("conditional barrier"):
        placer.put(b.one_of(conditional), BARRIERS(b))
    for _ in range(b.choose("kills")):
        placer.place_reached_reads(b.one_of(skeleton.holes))
    return placer.program()


def _offer(pick: Pick, features: frozenset[Feature], policy: Policy, skeleton: Skeleton | None = None) -> _Offer:
    policy = (*Swarm(pick, policy).choose("skeleton policy"), *policy)
    b = Builder(pick, ("skeleton", *policy, "nothing declared"), features)
    skeleton = skeleton or draw_skeleton(b)
    return _Offer(skeleton, [draw_site(b, skeleton, kill) for kill in skeleton.holes], b.features, features, policy)


@lru_cache(maxsize=2 * _ROUND)
def _numbered(seed: int, which: int, features: frozenset[Feature], policy: Policy) -> _Offer:
    return _offer(seeded(seed, f"skeleton {which}"), features, policy or (("opening",) if which < _ROUND else ()))


@lru_cache(maxsize=32)
def _counts(seed: int, skeletons: int, features: frozenset[Feature], policy: Policy) -> Counter[ControlContext]:
    """How often the first skeletons offer each control context."""
    if not skeletons:
        return Counter()
    earlier = _counts(seed, skeletons // 2, features, policy)
    offers = [_numbered(seed, which, features, policy) for which in range(skeletons // 2, skeletons)]
    sites = [site for offer in offers for site in offer.sites]
    return earlier + Counter([each for site in sites for each in site.contexts])


def _filled(offer: _Offer, pick: Pick, policy: Policy, seen: Mapping[ControlContext, int]) -> Program:
    placer = Placer(Builder(pick, ("hazards", *offer.policy, *policy), offer.allowed, offer.features), offer.skeleton)
    placer.place_hazards(_rarest_first(placer.b, offer.sites, seen))
    return placer.program()


def _rarest_first(swarm: Swarm, sites: Sequence[Site], seen: Mapping[ControlContext, int]) -> list[Site]:
    """Each site draws a wait, the shorter the rarer its control contexts are."""

    def wait(site: Site) -> float:
        return swarm.below(_LONGEST_WAIT) / sum([1 / (1 + seen.get(each, 0)) for each in site.contexts])

    return sorted(sites, key=wait)
