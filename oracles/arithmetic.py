"""Java's arithmetic, where it differs from Python's. Only a conversion wraps or rounds its result."""

import math
import struct
from collections.abc import Callable, Sequence

from oracles.types import TypeRow, Value


def quotient(dividend: int, divisor: int) -> int:
    """Rounds towards zero."""
    size = abs(dividend) // abs(divisor)
    return size if (dividend < 0) == (divisor < 0) else -size


def remainder(dividend: int, divisor: int) -> int:
    return dividend - quotient(dividend, divisor) * divisor


def float_quotient(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def float_remainder(dividend: float, divisor: float) -> float:
    return math.fmod(dividend, divisor) if divisor and not math.isinf(dividend) else math.nan


def minimum(x: Value, y: Value) -> Value:
    """NaN wins, and -0.0 is less than 0.0."""
    return math.nan if math.isnan(x) or math.isnan(y) else min(x, y, key=lambda each: (each, math.copysign(1, each)))


def maximum(x: Value, y: Value) -> Value:
    return -minimum(-x, -y)


def square_root(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def conversion(source: TypeRow, target: TypeRow) -> Callable[[Value], Value]:
    """Java's cast from one type of number to another."""
    if source.kind == "float" and target.kind == "integer":
        return lambda x: _saturated(x, target)
    if source.kind == "integer" and target.kind == "float" and target.size < source.size:
        return lambda x: target.normalize(_rounded_to_odd(x))
    return target.normalize


def _saturated(x: float, to: TypeRow) -> int:
    """A float as an integer: NaN is 0, and what does not fit is the nearest that does."""
    limit = 1 << 8 * to.size - 1
    return 0 if math.isnan(x) else int(max(-limit, min(limit - 1, x)))


def _rounded_to_odd(x: int) -> int:
    """At most 53 bits that round to a `float` as `x` does. Rounding to the nearest `double` first might not."""
    return x & -2048 | 2048 if abs(x) > 2**53 and x & 2047 else x


def to_bytes(row: TypeRow, values: Sequence[Value]) -> bytes:
    """Little-endian. Every NaN is the positive, quiet one, as from Java's `floatToIntBits`."""
    if row.kind == "float":
        values = [math.nan if math.isnan(value) else value for value in values]
    return struct.pack(f"<{len(values)}{row.code}", *values)


def from_bytes(row: TypeRow, data: bytes) -> list[Value]:
    return list(struct.unpack(f"<{len(data) // row.size}{row.code}", data))


def bits(row: TypeRow, value: Value) -> int:
    return int.from_bytes(to_bytes(row, [value]), "little", signed=row.is_signed)
