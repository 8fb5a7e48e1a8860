"""Which locations overlap.

Two names are disjoint, unless one is `any` or a write lists the other in its `kills`. The exception is a range of bytes
of an array: `int[2:10]` overlaps the ranges that share a byte with it, the elements `int[0]` to `int[2]`, and `int[]`.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from oracles.graph import ANY, FINAL, Graph
from oracles.types import TYPES

_OF_ARRAY: Final = re.compile(r"(\w+)\[(?:(-?\d{1,18})(?::(-?\d{1,18}))?)?\]")


class Extent(Struct, frozen=True):
    """The bytes from `start` up to `stop`, in every array with this type of element."""

    element: str
    start: float
    stop: float
    is_byte_range: bool = False


def byte_range(array_type: str, offset: int, width: int) -> str:
    return f"{array_type[:-1]}{offset}:{offset + width}]"


@lru_cache(maxsize=4096)
def extent_of(location: str) -> Extent | None:
    """None unless the location is a part of arrays of numbers."""
    match = _OF_ARRAY.fullmatch(location)
    if not match or match[1] not in TYPES or not (size := TYPES[match[1]].size):
        return None
    element, start, stop = match.groups()
    if stop:
        return Extent(element, int(start), int(stop), is_byte_range=True)
    return (
        Extent(element, int(start) * size, (int(start) + 1) * size) if start else Extent(element, -math.inf, math.inf)
    )


def has_byte_ranges(graph: Graph) -> bool:
    names = {node.location for node in graph.nodes.values()}
    return any(name and (extent := extent_of(name)) and extent.is_byte_range for name in names)


def is_killed(location: object, killed: Sequence[str]) -> bool:
    """By the names alone."""
    if location == FINAL:
        return False
    if location == ANY:
        return any(name != FINAL for name in killed)
    return location in killed or ANY in killed


def share_bytes(one: str, other: str) -> bool:
    these, those = extent_of(one), extent_of(other)
    if these is None or those is None or not (these.is_byte_range or those.is_byte_range):
        return False
    return these.element == those.element and these.start < those.stop and those.start < these.stop
