"""Skeletons filled with the hazards whose contexts a run has seen least.

Each skeleton offers some sites, and a program is the likelier to take one, the more seldom the run's earlier
skeletons have offered its setting. The rest of a context, the killer and its place, is chosen freely.

Those earlier skeletons are fixed by the program's number, and any worker can draw them again. So a program depends on
the seed and its number alone, and nothing that a subject does changes it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from harness.analysis.hazards import Setting
from harness.generate.choices import Pick, seeded
from harness.generate.control import draw_skeleton
from harness.generate.placing import Placer, Site, draw_site
from harness.generate.skeleton import Skeleton
from harness.generate.swarm import draw_features
from harness.language.features import NONE, Feature
from harness.language.tree import Program


class _Sizes(Struct, frozen=True):
    constructs: tuple[int, ...]
    #: How many reads share a kill, each with a use of its own.
    uses: tuple[int, ...]


_USUAL: Final = _Sizes((4, 5, 3, 6, 4, 2, 5, 7, 4, 6, 5, 9), (5, 3, 7))
# The first round is small, since common faults show in any case and a small one costs less.
_FIRST: Final = _Sizes((2, 3), (2,))
_KILLS: Final = (10, 8, 12)
# Skeletons come in rounds of this many, and each round is filled this many times.
_ROUND: Final = 64
_FILLINGS: Final = 2
# The count of settings stops at this many skeletons, since each worker must make it for itself.
_SURVEYED: Final = 256
_LONGEST_WAIT: Final = 1 << 10


class _Offer(Struct, frozen=True):
    skeleton: Skeleton
    sites: Sequence[Site]
    features: frozenset[Feature]


def steered(seed: int, number: int, features: frozenset[Feature] = NONE) -> Program:
    rounds, place = divmod(number, _ROUND)
    which = rounds // _FILLINGS * _ROUND + place
    # A power of two, so that there are few different counts to make.
    seen = _survey(seed, min(1 << which.bit_length() >> 1, _SURVEYED), features)
    return _filled(_numbered(seed, which, features), seeded(seed, f"filling {number}"), seen)


def with_hazards(
    pick: Pick, features: frozenset[Feature], seen: Mapping[Setting, int], skeleton: Skeleton | None = None
) -> Program:
    """For the engines that make the choices themselves, and keep their own count of what they have `seen`."""
    features = _some(pick, features)
    skeleton = skeleton or draw_skeleton(pick, _USUAL.constructs[pick(len(_USUAL.constructs))], features)
    return _filled(_offer(skeleton, pick, features, _USUAL), pick, seen)


def with_reached_reads(pick: Pick, features: frozenset[Feature]) -> Program:
    """What tries a phase: kills that reach reads round loops, through merges and out of exits."""
    features = _some(pick, features)
    skeleton = draw_skeleton(pick, 2 + pick(2), features, in_loop=pick(4) > 0)
    # To some phases each call kills everything, and so hides the kills before it.
    placer = Placer(skeleton, pick, features, calls=pick(6) == 5)
    # Where it is conditional, some paths keep their last accesses and others lose them.
    conditional = [slot for slot in skeleton.slots if not skeleton.below[slot] >> skeleton.slots[-1] & 1]
    if conditional and pick(4):
        placer.place_any(conditional[pick(len(conditional))])
    for _ in range(8):
        placer.place_reached(skeleton.slots[pick(len(skeleton.slots))], 1 + pick(2))
    return placer.program()


def _some(pick: Pick, features: frozenset[Feature]) -> frozenset[Feature]:
    """Often none, since their checks and kills of `any` crowd other hazards out."""
    return draw_features(pick, features) if features and pick(2) else NONE


def _offer(skeleton: Skeleton, pick: Pick, features: frozenset[Feature], sizes: _Sizes) -> _Offer:
    sites = [draw_site(skeleton, pick, kill, sizes.uses[pick(len(sizes.uses))]) for kill in skeleton.slots]
    return _Offer(skeleton, sites, features)


@lru_cache(maxsize=2 * _ROUND)
def _numbered(seed: int, which: int, features: frozenset[Feature]) -> _Offer:
    pick = seeded(seed, f"skeleton {which}")
    features, sizes = _some(pick, features), _FIRST if which < _ROUND else _USUAL
    skeleton = draw_skeleton(pick, sizes.constructs[which % len(sizes.constructs)], features)
    return _offer(skeleton, pick, features, sizes)


@lru_cache(maxsize=32)
def _survey(seed: int, skeletons: int, features: frozenset[Feature]) -> Counter[Setting]:
    """How often the first skeletons offer each setting."""
    if not skeletons:
        return Counter()
    earlier = _survey(seed, skeletons // 2, features)
    later = [_numbered(seed, which, features) for which in range(skeletons // 2, skeletons)]
    return earlier + Counter([setting for offer in later for site in offer.sites for setting in site.settings])


def _filled(offer: _Offer, pick: Pick, seen: Mapping[Setting, int]) -> Program:
    placer = Placer(offer.skeleton, pick, offer.features)
    for site in _rarest(offer.sites, _KILLS[pick(len(_KILLS))], pick, seen):
        placer.place(site)
    return placer.program()


def _rarest(sites: Sequence[Site], count: int, pick: Pick, seen: Mapping[Setting, int]) -> list[Site]:
    """Each site draws a wait, the shorter the rarer its settings are, and the soonest win."""

    def wait(site: Site) -> float:
        return pick(_LONGEST_WAIT) / sum([1 / (1 + seen.get(setting, 0)) for setting in site.settings])

    return sorted(sites, key=wait)[:count]
