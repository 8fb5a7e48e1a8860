"""The digest: everything observable about a run, folded into one 32-bit integer.

It starts at 0, and folding in `v` makes it `digest * 31 + v`. Folding happens only at calls and at the end, so it adds
nothing to the code under test: a store stays a bare store, and a loop without calls stays without.

- A call, before its effects, folds its int arguments, its state, the references that it is passed, and memory. It
  looks at the first `CELLS` elements of each array.
- The end folds the result or the code thrown, 1 if it was thrown and else 0, the number of calls, and memory, with
  every element.
- Memory is the `visible_cells`, then the numbers in statics, then the contents of each member of each pool, then the
  references in statics, and then those in the fields of each pooled object. All come in the order of `mentions.layout`.
- The contents of an object are the numbers in the fields that all objects have. Then, for its class and each
  superclass from the top down, come the class's number, counted from 1, and the numbers in its fields.
- The contents of an array are its length and its elements.
- A number is its `digest_words`. A reference is -1 if it is null, or its number in its pool, or else `POOL` and then
  its contents.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import mul
from typing import Final

from harness.language import tree
from harness.language.tree import Const, Field, Program
from oracles import arithmetic
from oracles.heap import FIRST_ALLOCATED, MAX_ALLOCATED, NULL, POOL, Layout, shared
from oracles.machine import Machine
from oracles.types import ELEMENTS, INT, LONG, OBJECT, TYPES, Type, Value, is_int, is_number, is_reference
from oracles.values import CELLS, wrap

FACTOR: Final = 31
EVERY_ELEMENT: Final = MAX_ALLOCATED
Cells = Mapping[str, Sequence[int]]


def visible_cells(program: Program) -> Cells:
    """For each location, by name, the cells that the program can reach. Another language needs no others.

    With a computed address or a guard they are a `range` of all, and else a list of those that are named.
    """
    named: dict[str, set[int]] = {}
    whole = set()
    for node in tree.nodes(program):
        if isinstance(node, (tree.Read, tree.Write)):
            cells = named.setdefault(node.location, set())
            if isinstance(node.address, Const) and not (isinstance(node, tree.Read) and node.guard):
                cells.add(node.address.value % CELLS)
            else:
                whole.add(node.location)
    return {location: range(CELLS) if location in whole else sorted(named[location]) for location in sorted(named)}


def fold(digest: int, values: Sequence[int]) -> int:
    """As if one by one, but as a sum of products, which is several times faster."""
    powers = _powers(len(values).bit_length())
    return wrap(digest * powers[len(values)] + sum(map(mul, reversed(values), powers)))


@cache
def _powers(bits: int) -> list[int]:
    return [pow(FACTOR, exponent, 2**32) for exponent in range(2**bits)]


def digest_words(type: Type, numbers: Sequence[Value]) -> list[int]:
    """Numbers as the ints that the digest folds: the bits of each, with the high half first."""
    words = arithmetic.from_bytes(TYPES[INT], arithmetic.to_bytes(TYPES[type], numbers))
    if TYPES[type].size == TYPES[LONG].size:
        words[::2], words[1::2] = words[1::2], words[::2]
    return words


def _numbers(values: Mapping[str, Value], fields: Iterable[Field]) -> list[int]:
    words: list[int] = []
    for field in fields:
        if is_int(field.type):
            words.append(values[field.name])
        elif is_number(field.type):
            words += digest_words(field.type, [values[field.name]])
    return words


class DigestingMachine(Machine):
    def __init__(self, cells: Cells, fuel: int, layout: Layout) -> None:
        super().__init__(cells, fuel, layout)
        self._cells = cells
        self._digest = 0
        self._reference_fields = [
            (shared(OBJECT, member), field.name)
            for member in range(POOL if OBJECT in layout.types else 0)
            for field in layout.fields_of(layout.pooled_class(member))
            if is_reference(field.type)
        ]

    def call(
        self,
        kills: Sequence[str],
        arguments: tuple[int, ...],
        state: tuple[int, ...],
        references: tuple[int, ...] = (),
        throws: bool = False,
    ) -> int:
        seen = [*arguments, *state]
        for reference in references:
            seen += self._reference(reference, CELLS)
        self._digest = fold(self._digest, seen + self._memory(CELLS))
        return super().call(kills, arguments, state, references, throws)

    def digest(self, result: int, thrown: bool) -> int:
        """The digest of a run that has ended so."""
        return fold(self._digest, [result, thrown, self.calls, *self._memory(EVERY_ELEMENT)])

    def _memory(self, limit: int) -> list[int]:
        heap, layout = self.heap, self.heap.layout
        seen = [self.memory[location][cell] for location, cells in self._cells.items() for cell in cells]
        seen += _numbers(heap.statics, layout.statics)
        for reference in heap.pooled:
            seen += self._contents(reference, limit)
        for field in layout.statics:
            if is_reference(field.type):
                seen += self._reference(heap.statics[field.name], limit)
        for holder, name in self._reference_fields:
            seen += self._reference(heap.objects[holder][name], limit)
        return seen

    def _contents(self, reference: int, limit: int) -> list[int]:
        heap, classes = self.heap, self.heap.layout.classes
        if (values := heap.objects.get(reference)) is not None:
            seen = _numbers(values, heap.layout.fields)
            for each in classes.lineage(heap.classes[reference]).values():
                seen += 1 + classes.declared.index(each), *_numbers(values, each.fields)
            return seen
        elements, type = heap.arrays[reference], ELEMENTS[heap.types[reference]].promoted
        if is_int(type):
            return [len(elements), *elements[:limit]]
        if is_number(type):
            return [len(elements), *digest_words(type, elements[:limit])]
        return [len(elements), *chain.from_iterable([self._reference(each, limit) for each in elements[:limit]])]

    def _reference(self, reference: int, limit: int) -> list[int]:
        if reference >= FIRST_ALLOCATED:
            return [POOL, *self._contents(reference, limit)]
        return [-1 if reference == NULL else (reference - 1) % POOL]
