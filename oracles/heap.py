"""Objects, arrays and statics, with Java's checks. Programs and schedules both run on this heap.

A reference is an int: 0 is null, each type has a pool of `POOL` members that exist before a run, and what a run
allocates is numbered on from there. A reference that nothing has set is member 0 of its pool, never null, so a
program meets null only where it asks for it.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Final, Literal, get_args

from msgspec import Struct

from oracles.values import (
    CELLS,
    NEGATIVE_LENGTH,
    NULL_REFERENCE,
    OUT_OF_BOUNDS,
    Inconclusive,
    Thrown,
    initial_cells,
    wrap,
)

ArrayType = Literal["int[]", "byte[]", "short[]", "char[]"]
ReferenceType = Literal["object", ArrayType]
Type = Literal["int", ReferenceType]
ARRAY_TYPES: Final[tuple[ArrayType, ...]] = get_args(ArrayType)
REFERENCE_TYPES: Final[tuple[ReferenceType, ...]] = get_args(ReferenceType)

NULL: Final = 0
POOL: Final = 3
FIRST_ALLOCATED: Final = 1 + POOL * len(REFERENCE_TYPES)
# Elements that one run may allocate. It keeps a wild length from filling memory, here or in a compiler under test.
MAX_ALLOCATED: Final = 1 << 20

#: What an element holds after a value is stored in it.
NARROW: Final[dict[Type, Callable[[int], int]]] = {
    "int[]": wrap,
    "byte[]": lambda value: (value + 0x80 & 0xFF) - 0x80,
    "short[]": lambda value: (value + 0x8000 & 0xFFFF) - 0x8000,
    "char[]": lambda value: value & 0xFFFF,
}


class Field(Struct, frozen=True, order=True):
    """A field of every object, or a static."""

    name: str
    type: Type = "int"
    volatile: bool = False


class Layout(Struct, frozen=True):
    """What a heap holds. Two runs can be compared only if their layouts are equal."""

    #: The types that have a pool, in the order of `REFERENCE_TYPES`.
    types: tuple[ReferenceType, ...] = ()
    fields: tuple[Field, ...] = ()
    statics: tuple[Field, ...] = ()
    #: The length of the shortest array in each pool.
    array_length: int = CELLS


def shared(type: ReferenceType, member: int) -> int:
    """The reference to a member of a pool."""
    return 1 + POOL * REFERENCE_TYPES.index(type) + member


def default(type: Type) -> int:
    return 0 if type == "int" else shared(type, 0)


def argument(type: Type, nullable: bool, input: int) -> int:
    """The value of a parameter, given its input."""
    if type == "int":
        return input
    return NULL if nullable and input < 0 else shared(type, input % POOL)


def initial_field(field: Field, member: int) -> int:
    """Each object's references lead to the next member of their pool."""
    return initial_cells(field.name)[member] if field.type == "int" else shared(field.type, (member + 1) % POOL)


def initial_static(field: Field) -> int:
    return initial_cells(field.name)[POOL] if field.type == "int" else default(field.type)


@lru_cache(maxsize=256)
def initial_elements(type: ArrayType, member: int, array_length: int) -> tuple[int, ...]:
    """The stride is large enough to give narrow elements both signs."""
    narrow = NARROW[type]
    return tuple([narrow(12345 * (index + 1) + 101 * member) for index in range(array_length + CELLS * member)])


class Heap:
    """Each method checks as Java does, null first, and changes nothing if it raises `Thrown`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.statics = {field.name: initial_static(field) for field in layout.statics}
        self.objects: dict[int, dict[str, int]] = {}
        self.arrays: dict[int, list[int]] = {}
        self.types: dict[int, ReferenceType] = {}
        for type in layout.types:
            for member in range(POOL):
                reference = shared(type, member)
                self.types[reference] = type
                if type == "object":
                    self.objects[reference] = {field.name: initial_field(field, member) for field in layout.fields}
                else:
                    self.arrays[reference] = list(initial_elements(type, member, layout.array_length))
        self.pooled = tuple(self.types)
        self._blank = {field.name: default(field.type) for field in layout.fields}
        self._allocated = 0

    @property
    def size(self) -> int:
        """The number of elements in all arrays."""
        return sum(map(len, self.arrays.values()))

    def fields(self, reference: int | None) -> dict[str, int]:
        """The fields of an object, or for None the statics."""
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        return self.statics if reference is None else self.objects[reference]

    def elements(self, reference: int, start: int = 0, count: int = 0) -> list[int]:
        """All the elements of an array, which must have `count` of them from `start` on."""
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        elements = self.arrays[reference]
        if start < 0 or count < 0 or start + count > len(elements):
            raise Thrown(OUT_OF_BOUNDS)
        return elements

    def new(self) -> int:
        reference = self._allocate("object", CELLS)
        self.objects[reference] = self._blank.copy()
        return reference

    def new_array(self, type: ArrayType, length: int) -> int:
        if length < 0:
            raise Thrown(NEGATIVE_LENGTH)
        reference = self._allocate(type, length)
        self.arrays[reference] = [0] * length
        return reference

    def clone(self, original: int) -> int:
        if original in self.objects:
            reference = self._allocate("object", CELLS)
            self.objects[reference] = self.objects[original].copy()
        else:
            elements = self.elements(original)
            reference = self._allocate(self.types[original], len(elements))
            self.arrays[reference] = elements.copy()
        return reference

    def copy(self, source: int, source_start: int, target: int, target_start: int, count: int) -> list[int]:
        """Returns what was copied."""
        self.elements(target)
        copied = self.elements(source, source_start, count)[source_start : source_start + count]
        self.elements(target, target_start, count)[target_start : target_start + count] = copied
        return copied

    def fill(self, array: int, start: int, stop: int, value: int) -> list[int]:
        """Returns what was stored."""
        elements = self.elements(array, start, stop - start)
        stored = elements[start:stop] = [NARROW[self.types[array]](value)] * (stop - start)
        return stored

    def clobber(self, passed: Iterable[int], amount: int) -> None:
        """Adds to each int static, and to the int fields and first elements of the pools and then of `passed`."""
        for field in self.layout.statics:
            if field.type == "int":
                self.statics[field.name] = wrap(self.statics[field.name] + amount)
        for reference in (*self.pooled, *passed):
            if reference in self.objects:
                values = self.objects[reference]
                for field in self.layout.fields:
                    if field.type == "int":
                        values[field.name] = wrap(values[field.name] + amount)
            elif reference != NULL:
                elements, narrow = self.arrays[reference], NARROW[self.types[reference]]
                elements[:CELLS] = [narrow(element + amount) for element in elements[:CELLS]]

    def _allocate(self, type: ReferenceType, size: int) -> int:
        self._allocated += size
        if self._allocated > MAX_ALLOCATED:
            raise Inconclusive("memory ran out")
        reference = FIRST_ALLOCATED + len(self.types) - len(self.pooled)
        self.types[reference] = type
        return reference
