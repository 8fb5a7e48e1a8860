"""Java's 32-bit arithmetic, the values that memory starts with, and the two ways in which a run is cut short."""

from collections.abc import Callable
from typing import Final

CELLS: Final = 8

# The codes that failed checks throw. A failed guard throws `OUT_OF_BOUNDS`.
NULL_REFERENCE: Final = -1
OUT_OF_BOUNDS: Final = -2
DIVISION_BY_ZERO: Final = -3
NEGATIVE_LENGTH: Final = -4


class Thrown(Exception):
    """An exception of the program, which is no more than its code."""

    def __init__(self, code: int) -> None:
        self.code = code


class Inconclusive(Exception):
    """Fuel or memory ran out. Such a run says nothing about the compiler."""


def wrap(value: int) -> int:
    """`value` as a signed 32-bit integer."""
    return (value + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def divide(dividend: int, divisor: int) -> int:
    """Rounds towards zero. The least int divided by -1 is itself."""
    if divisor == 0:
        raise Thrown(DIVISION_BY_ZERO)
    quotient = abs(dividend) // abs(divisor)
    return wrap(quotient if (dividend < 0) == (divisor < 0) else -quotient)


def remainder(dividend: int, divisor: int) -> int:
    return wrap(dividend - divide(dividend, divisor) * divisor)


ARITHMETIC: Final[dict[str, Callable[[int, int], int]]] = {
    "add": lambda x, y: wrap(x + y),
    "sub": lambda x, y: wrap(x - y),
    "mul": lambda x, y: wrap(x * y),
    "xor": lambda x, y: x ^ y,
    "less": lambda x, y: x < y,
    "equal": lambda x, y: x == y,
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "shl": lambda x, y: wrap(x << (y & 31)),
    "shr": lambda x, y: x >> (y & 31),
    "ushr": lambda x, y: wrap((x & 0xFFFFFFFF) >> (y & 31)),
    "div": divide,
    "rem": remainder,
}


def initial_cells(location: str) -> list[int]:
    """970 to 977 for `a`, 980 to 987 for `b`, and so on."""
    base = int.from_bytes(location.encode(errors="replace")) % 99_991 * 10
    return list(range(base, base + CELLS))
