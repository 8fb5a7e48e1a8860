"""Objects, arrays and statics, with Java's checks. Programs and schedules both run on this heap.

A reference is an int: 0 is null, each type has a pool of `POOL` members that exist before a run, and what a run
allocates is numbered on from there. A reference that nothing has set is member 0 of its pool, never null, so a
program meets null only where it asks for it.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from oracles.classes import NO_CLASSES, Hierarchy
from oracles.classes import Field as Field
from oracles.operations import Operation
from oracles.preconditions import NonNegative
from oracles.types import ELEMENTS, OBJECT, REFERENCE_TYPES, TYPES, Value, from_text, is_number, is_reference, scaled
from oracles.types import Type as Type
from oracles.values import (
    CELLS,
    NEGATIVE_LENGTH,
    NULL_REFERENCE,
    OUT_OF_BOUNDS,
    WRONG_CLASS,
    Inconclusive,
    Thrown,
    initial_cells,
)

NULL: Final = 0
POOL: Final = 3
FIRST_ALLOCATED: Final = 1 + POOL * len(REFERENCE_TYPES)
# Elements that one run may allocate. It keeps a wild length from filling memory, here or in a compiler under test.
MAX_ALLOCATED: Final = 1 << 20
#: The ints behind a pooled array's elements rise by this, which is large enough to give narrow elements both signs.
ELEMENT_STRIDE: Final = 12345


class Layout(Struct, frozen=True):
    """What a heap holds. Two runs can be compared only if their layouts are equal."""

    #: The types that have a pool, in the order of `REFERENCE_TYPES`.
    types: tuple[Type, ...] = ()
    #: Those of every object. A class has more.
    fields: tuple[Field, ...] = ()
    statics: tuple[Field, ...] = ()
    #: The length of the shortest array in each pool.
    array_length: int = CELLS
    classes: Hierarchy = NO_CLASSES

    def pooled_class(self, member: int) -> str | None:
        """Objects 1 and 2 are instances of the first two classes."""
        declared = self.classes.declared
        return declared[member - 1].name if 0 < member <= len(declared) else None

    def pooled_length(self, member: int) -> int:
        return self.array_length + CELLS * member

    def fields_of(self, class_name: str | None) -> tuple[Field, ...]:
        return self.fields + self.classes.fields(class_name)

    def initial_field(self, field: Field, member: int) -> Value:
        """A reference leads to the next member of its pool. A final one is member 0, which is constructed first."""
        if is_number(field.type):
            return scaled(TYPES[field.type], initial_cells(field.name)[member])
        return shared(field.type, 0 if field.name in self.classes.finals else (member + 1) % POOL)


def shared(type: Type, member: int) -> int:
    """The reference to a member of a pool."""
    return 1 + POOL * REFERENCE_TYPES.index(type) + member


def reference_name(reference: int) -> str:
    """As the language writes a member of a pool. Allocated objects count from `new#0`."""
    if reference >= FIRST_ALLOCATED:
        return f"new#{reference - FIRST_ALLOCATED}"
    type, member = divmod(reference - 1, POOL)
    return "null" if reference == NULL else f"{REFERENCE_TYPES[type]}#{member}"


def default(type: Type) -> Value:
    return _DEFAULTS[type]


_DEFAULTS: Final = {
    type: shared(type, 0) if is_reference(type) else from_text(type, "0" if row.size else "")
    for type, row in TYPES.items()
}


def argument(type: Type, nullable: bool, input: int) -> int:
    """The value of a parameter, given its input."""
    if is_number(type):
        return input
    return NULL if nullable and input < 0 else shared(type, input % POOL)


def initial_static(field: Field) -> Value:
    return scaled(TYPES[field.type], initial_cells(field.name)[POOL]) if is_number(field.type) else default(field.type)


def first_element(member: int) -> int:
    """The int behind element 0 of a pooled array of numbers."""
    return ELEMENT_STRIDE + 101 * member


@lru_cache(maxsize=256)
def initial_elements(type: Type, member: int, length: int) -> tuple[Value, ...]:
    element = ELEMENTS[type]
    if is_reference(element.name):
        return tuple([shared(element.name, (member + index) % POOL) for index in range(length)])
    return tuple([scaled(element, first_element(member) + ELEMENT_STRIDE * index) for index in range(length)])


class Heap:
    """Each method checks as Java does, null first, and changes nothing if it raises `Thrown`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.statics = {field.name: initial_static(field) for field in layout.statics}
        self.objects: dict[int, dict[str, Value]] = {}
        self.arrays: dict[int, list[Value]] = {}
        self.types: dict[int, Type] = {}
        #: The class of each object, or None for a plain one.
        self.classes: dict[int, str | None] = {}
        for type in layout.types:
            for member in range(POOL):
                reference = shared(type, member)
                self.types[reference] = type
                if type == OBJECT:
                    name = self.classes[reference] = layout.pooled_class(member)
                    self.objects[reference] = {f.name: layout.initial_field(f, member) for f in layout.fields_of(name)}
                else:
                    self.arrays[reference] = list(initial_elements(type, member, layout.pooled_length(member)))
        self.pooled = tuple(self.types)
        self._blank = {field.name: default(field.type) for field in layout.fields}
        self._allocated = 0

    @property
    def size(self) -> int:
        """The number of elements in all arrays."""
        return sum(map(len, self.arrays.values()))

    def fields(self, reference: int | None) -> dict[str, Value]:
        """The fields of an object, or for None the statics."""
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        return self.statics if reference is None else self.objects[reference]

    def elements(self, reference: int, start: int = 0, count: int = 0) -> list[Value]:
        """All the elements of an array, which must have `count` of them from `start` on."""
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        elements = self.arrays[reference]
        if start < 0 or count < 0 or start + count > len(elements):
            raise Thrown(OUT_OF_BOUNDS)
        return elements

    def elements_or_none(self, reference: int) -> list[Value] | None:
        return None if reference == NULL else self.arrays[reference]

    def new(self, class_name: str | None = None, *arguments: Value) -> int:
        """There is an argument for each field of the class."""
        reference = self._allocate(OBJECT, CELLS)
        self.classes[reference] = class_name
        given = zip(self.layout.classes.fields(class_name), arguments, strict=True)
        self.objects[reference] = self._blank | {field.name: value for field, value in given}
        return reference

    def class_of(self, reference: int) -> str | None:
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        return self.classes[reference]

    def is_instance(self, reference: int, class_name: str) -> bool:
        return reference != NULL and class_name in self.layout.classes.lineage(self.classes[reference])

    def cast(self, reference: int, class_name: str) -> int:
        if reference != NULL and not self.is_instance(reference, class_name):
            raise Thrown(WRONG_CLASS)
        return reference

    def new_array(self, type: Type, length: int) -> int:
        if length < 0:
            raise Thrown(NEGATIVE_LENGTH)
        reference = self._allocate(type, length)
        self.arrays[reference] = [ELEMENTS[type].normalize(0)] * length
        return reference

    def computed_array(self, row: Operation, operands: Sequence[Value]) -> int:
        """A new array with the elements that the row gives."""
        lengths = [operands[check.operand] for check in row.checks if isinstance(check, NonNegative)]
        if max(lengths, default=0) > MAX_ALLOCATED:
            raise Inconclusive("memory ran out")
        elements = row.apply(*operands)
        reference = self._allocate(str(row.result), len(elements))
        self.arrays[reference] = elements
        return reference

    def clone(self, original: int) -> int:
        if original in self.objects:
            reference = self._allocate(OBJECT, CELLS)
            self.classes[reference] = self.classes[original]
            self.objects[reference] = self.objects[original].copy()
        else:
            elements = self.elements(original)
            reference = self._allocate(self.types[original], len(elements))
            self.arrays[reference] = elements.copy()
        return reference

    def copy(self, source: int, source_start: int, target: int, target_start: int, count: int) -> list[Value]:
        """Returns what was copied."""
        self.elements(target)
        copied = self.elements(source, source_start, count)[source_start : source_start + count]
        self.elements(target, target_start, count)[target_start : target_start + count] = copied
        return copied

    def fill(self, array: int, start: int, stop: int, value: Value) -> list[Value]:
        """Returns what was stored."""
        elements = self.elements(array, start, stop - start)
        stored = elements[start:stop] = [ELEMENTS[self.types[array]].normalize(value)] * (stop - start)
        return stored

    def clobber(self, passed: Iterable[int], amount: int) -> None:
        """Adds to the numbers in statics, and in the fields and first elements of the pools and then of `passed`."""
        layout = self.layout
        _add_to(self.statics, layout.statics, amount)
        for reference in (*self.pooled, *passed):
            if reference in self.objects:
                fields = layout.fields + layout.classes.mutable_fields(self.classes[reference])
                _add_to(self.objects[reference], fields, amount)
            elif reference != NULL and (row := ELEMENTS[self.types[reference]]).size:
                elements, normalize, added = self.arrays[reference], row.normalize, scaled(row, amount)
                elements[:CELLS] = [normalize(element + added) for element in elements[:CELLS]]

    def _allocate(self, type: Type, size: int) -> int:
        self._allocated += size
        if self._allocated > MAX_ALLOCATED:
            raise Inconclusive("memory ran out")
        reference = FIRST_ALLOCATED + len(self.types) - len(self.pooled)
        self.types[reference] = type
        return reference


def _add_to(values: dict[str, Value], fields: Iterable[Field], amount: int) -> None:
    for field in fields:
        if (row := TYPES[field.type]).size:
            values[field.name] = row.normalize(values[field.name] + scaled(row, amount))
