"""The part of a swarm profile that says which features a case has, and how it uses them."""

from typing import Final, Literal

from msgspec import Struct

from harness.generate.choices import Pick
from harness.language.features import FEATURES, Feature
from harness.language.tree import ArrayType, Field
from oracles.heap import ARRAY_TYPES
from oracles.values import CELLS

_FEATURE_COUNTS: Final = (1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7, 10, 0)
# These multiply what the others can do, so they come more often.
_FAVOURED: Final[tuple[Feature, ...]] = ("counted", "objects")
# Most cases stay within the fuel of a graph's execution.
_TRIPS: Final = (12, 40, 100, 130, 130, 130, 220, 220, 220, 420, 420, 1500)

# The kinds of statement that each feature brings, with the weights among which a case picks.
_WEIGHTS: Final[dict[Feature, dict[str, tuple[int, ...]]]] = {
    "objects": {"point": (1, 0, 2), "link": (0, 0, 1, 2)},
    "allocation": {"allocate": (1, 2)},
    "arrays": {"point": (0, 1), "adjacent": (0, 0, 1, 2)},
    "copy": {"copy": (1, 2, 0), "fill": (1, 0), "clone": (1, 0)},
    "volatile": {"volatile": (2, 1, 3)},
    "monitors": {"synchronized": (2, 1, 3)},
    "exceptions": {"try": (2, 3, 4), "throw": (1, 0, 2)},
    "checks": {"check": (1, 2)},
    "counted": {"for": (2, 1, 4)},
    "helpers": {"apply": (2, 1, 3)},
}


class Slot(Struct, frozen=True):
    """Memory that a compiler tells apart from all other by its name or type alone."""

    kind: Literal["location", "static", "field", "element"]
    field: Field = Field("f")
    array: ArrayType = "int[]"


class Swarm(Struct, frozen=True):
    features: frozenset[Feature]
    #: Kinds of statement beyond those of version 1, each as often as its weight.
    menu: tuple[str, ...]
    #: Few, so that accesses meet.
    slots: tuple[Slot, ...]
    arrays: tuple[ArrayType, ...]
    array_length: int
    #: How often the innermost body of a nest of counted loops may run.
    trips: int
    #: How many references of one type are in use.
    references: int
    #: Whether references are kept in memory, as well as in locals and parameters.
    links: bool
    nulls: bool
    #: Whether nearly all accesses are to new objects and arrays, at constant indexes, which a compiler may do without.
    private: bool
    #: A place or a value is one that was used before, but for one time in so many.
    novelty: int


def draw_features(pick: Pick, allowed: frozenset[Feature]) -> frozenset[Feature]:
    left = [feature for feature in FEATURES if feature in allowed]
    count = min(_FEATURE_COUNTS[pick(len(_FEATURE_COUNTS))], len(left))
    chosen = [left.pop(pick(len(left))) for _ in range(count)]
    return frozenset(chosen + [feature for feature in _FAVOURED if chosen and feature in left and pick(3) == 2])


def draw_swarm(pick: Pick, features: frozenset[Feature]) -> Swarm:
    arrays: tuple[ArrayType, ...] = ()
    if not features.isdisjoint(("arrays", "copy")):
        arrays = tuple(dict.fromkeys(ARRAY_TYPES[(0, 0, 0, 1, 1, 2, 3)[pick(7)]] for _ in range(1 + (pick(4) == 3))))
    slots = [Slot("element", array=type) for type in arrays]
    if not features.isdisjoint(("objects", "allocation")):
        for name in ("f", "g", "h")[: (1, 1, 2, 2, 3)[pick(5)]]:
            is_volatile = "volatile" in features and pick(6) == 5
            slots.append(Slot("static" if pick(5) == 4 else "field", Field(name, "int", is_volatile)))
    if not slots or pick(4) == 3:
        slots.append(Slot("location"))
    weights = [(kind, choices) for name in FEATURES if name in features for kind, choices in _WEIGHTS[name].items()]
    weights.append(("update", (1, 0, 2, 4)))
    return Swarm(
        features=features,
        menu=tuple([kind for kind, choices in weights for _ in range(choices[pick(len(choices))])]),
        slots=tuple(slots),
        arrays=arrays,
        array_length=(CELLS, 24, 64, 64, 130)[pick(5)] if {"arrays", "counted"} <= features else CELLS,
        trips=_TRIPS[pick(len(_TRIPS))],
        references=(2, 1, 2, 3, 4)[pick(5)],
        links="objects" in features and pick(3) == 2,
        nulls="checks" in features and pick(3) == 2,
        private="allocation" in features and pick(3) == 2,
        novelty=(2, 1, 3, 6)[pick(4)],
    )
