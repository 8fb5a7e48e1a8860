"""What an operation checks before it runs. Each check names operands by position, and has the code that it throws.

They are data, so that lowering can make nodes of them, and JavaScript source. `holds` sees an array as a list, and null
as None.
"""

from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct

from oracles.types import Value
from oracles.values import DIVISION_BY_ZERO, NEGATIVE_LENGTH, NULL_REFERENCE, OUT_OF_BOUNDS


class NonNull(Struct, frozen=True):
    operand: int
    code: ClassVar[int] = NULL_REFERENCE

    def holds(self, operands: Sequence[Value]) -> bool:
        return operands[self.operand] is not None


class NonZero(Struct, frozen=True):
    operand: int
    code: ClassVar[int] = DIVISION_BY_ZERO

    def holds(self, operands: Sequence[Value]) -> bool:
        return bool(operands[self.operand])


class NonNegative(Struct, frozen=True):
    operand: int
    code: ClassVar[int] = NEGATIVE_LENGTH

    def holds(self, operands: Sequence[Value]) -> bool:
        return bool(operands[self.operand] >= 0)


class Index(Struct, frozen=True):
    sequence: int
    index: int
    code: ClassVar[int] = OUT_OF_BOUNDS

    def holds(self, operands: Sequence[Value]) -> bool:
        return bool(0 <= operands[self.index] < len(operands[self.sequence]))


class Range(Struct, frozen=True):
    sequence: int
    start: int
    stop: int
    code: ClassVar[int] = OUT_OF_BOUNDS

    def holds(self, operands: Sequence[Value]) -> bool:
        return bool(0 <= operands[self.start] <= operands[self.stop] <= len(operands[self.sequence]))


class Bytes(Struct, frozen=True):
    """The array has `width` bytes from the byte offset on. `width` and `element_size` are counts, not positions."""

    array: int
    offset: int
    width: int
    element_size: int
    code: ClassVar[int] = OUT_OF_BOUNDS

    def holds(self, operands: Sequence[Value]) -> bool:
        return bool(0 <= operands[self.offset] <= len(operands[self.array]) * self.element_size - self.width)


Precondition = NonNull | NonZero | NonNegative | Index | Range | Bytes
