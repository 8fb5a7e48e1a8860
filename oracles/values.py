"""The values that memory starts with, and the two ways in which a run is cut short."""

from typing import Final

CELLS: Final = 8

# The codes that failed checks throw. A failed guard throws `OUT_OF_BOUNDS`.
NULL_REFERENCE: Final = -1
OUT_OF_BOUNDS: Final = -2
DIVISION_BY_ZERO: Final = -3
NEGATIVE_LENGTH: Final = -4
WRONG_CLASS: Final = -5


class Thrown(Exception):
    """An exception of the program, which is no more than its code."""

    def __init__(self, code: int) -> None:
        self.code = code


class Inconclusive(Exception):
    """Fuel or memory ran out. Such a run says nothing about the compiler."""


def wrap(value: int) -> int:
    """`value` as a signed 32-bit integer."""
    return (value + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def initial_cells(location: str) -> list[int]:
    """970 to 977 for `a`, 980 to 987 for `b`, and so on."""
    base = int.from_bytes(location.encode(errors="replace")) % 99_991 * 10
    return list(range(base, base + CELLS))
