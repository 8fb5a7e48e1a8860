"""What the world outside a compiled method can see of a run, which is all that an optimisation must keep.

It sees each call, volatile access and lock, the memory at that moment, and how the run ends. It does not see single
writes, nor an object that no static, pool member or argument of a call leads to. Allocated objects are numbered in
the order in which they escape, so removing an allocation changes nothing. At a volatile access or a lock another
thread may have written, so memory changes there as it does in a call.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from oracles.graph import ANY
from oracles.heap import FIRST_ALLOCATED, NULL, POOL, Layout, Type, first_element, reference_name, shared
from oracles.inputs import Assignment
from oracles.machine import CallEffect, Machine, SideEffect, StoreEffect, WriteEffect
from oracles.types import ELEMENTS, INT, OBJECT, TYPES, Value, is_array, is_reference, observable
from oracles.values import CELLS, initial_cells
from oracles.violations import source_name

# Inputs that are no parameter and no location: what is added to each call's result, and the length of arrays. Unless
# `edges` is 0, the longs and floats in memory are the edge values of their types, such as NaN, from that one on.
CALLS: Final = "calls"
LENGTH: Final = "length"
EDGES: Final = "edges"
# Each observation copies the arrays.
_MAX_LENGTH: Final = 4096

#: The contents of each location, static, field and array, by its name in messages.
Memory = dict[str, int | str | list[int | str]]


class Event(Struct, frozen=True):
    action: str
    memory: Memory


def default_inputs(locations: Iterable[str], layout: Layout, nullable: Container[str]) -> dict[str, int]:
    """The inputs that stand for memory, as an ordinary run has them.

    Each is the first value of its location, or for `nullable` references a mask of those that are null.
    """
    inputs = {source_name(name): initial_cells(name)[0] for name in locations}
    if any(map(is_array, layout.types)):
        inputs[LENGTH] = layout.array_length
    for name, (type, first) in _heap_locations(layout).items():
        if not is_reference(type):
            inputs |= {name: int(first), EDGES: 0} if TYPES[type].feature else {name: first}
        elif name in nullable:
            inputs[name] = 0
    return inputs


def wide_inputs(layout: Layout) -> set[str]:
    """The inputs that may have more than 32 bits."""
    return {name for name, (type, _) in _heap_locations(layout).items() if type == "long"}


def _heap_locations(layout: Layout) -> dict[str, tuple[Type, Any]]:
    """The type and the first value of each."""
    declared = [field for each in layout.classes.declared for field in each.fields]
    found: dict[str, tuple[Type, Any]]
    found = {f"${field.name}": (field.type, initial_cells(field.name)[POOL]) for field in layout.statics}
    found |= {f".{field.name}": (field.type, initial_cells(field.name)[0]) for field in (*layout.fields, *declared)}
    for type in filter(is_array, layout.types):
        found[type] = ELEMENTS[type].name, ELEMENTS[type].normalize(first_element(0))
    return found


class Observer(Machine):
    def __init__(self, locations: Iterable[str], fuel: int, layout: Layout, changed: Assignment) -> None:
        """`changed` has the inputs that differ from `default_inputs`. The values after a first one count up from it."""
        length = max(CELLS, min(changed.get(LENGTH, CELLS), _MAX_LENGTH))
        super().__init__(locations, fuel, layout if length == CELLS else replace(layout, array_length=length))
        self.call_offset = changed.get(CALLS, 0)
        self.events: list[Event] = []
        #: The frame states that the writes of each location kept.
        self.states: dict[str, set[tuple[int, ...]]] = {}
        #: After `keep_history`, each state that the run passes through: the number of events, and the memory.
        self.history: list[tuple[int, Memory]] = []
        #: How many values have been copied, which is most of the cost of a run with many events.
        self.copied = self.heap.size // 2
        self._escaped: dict[int, int] = {}
        self._changed = changed
        self._initialise(changed)
        self._set_nulls()

    def record(self, effect: SideEffect) -> None:
        if isinstance(effect, WriteEffect):
            self.states.setdefault(effect.location, set()).add(effect.state)
        if is_visible := self._is_visible(effect):
            # A write to `any` clobbers by the number of effects, so only those that no phase may remove are counted.
            super().record(effect)
            memory = self._snapshot(self._escaped, effect.references if isinstance(effect, CallEffect) else ())
            self.events.append(Event(str(self._renumbered(effect)), memory))
        self._remember()
        if is_visible and not isinstance(effect, (CallEffect, WriteEffect)):
            self.clobber((ANY,), (), 1000 * len(self.events))

    def clobber(self, kills: Sequence[str], passed: Sequence[int], amount: int) -> None:
        """More than the language's call does: a kill of `any` changes every value that the outside can reach."""
        self._clobber_cells(kills, amount)
        heap = self.heap

        def changed(type: Type, value: Value) -> Value:
            if is_reference(type):
                return shared(type, self._escaped.get(value, int(value)) % POOL)
            # The amount is even, so alone it would come to nothing in a byte.
            return TYPES[type].normalize(value + amount + 1)

        if ANY in kills:
            heap.statics |= {field.name: changed(field.type, heap.statics[field.name]) for field in heap.layout.statics}
            for reference in (*heap.pooled, *self._escaped):
                if (fields := heap.objects.get(reference)) is not None:
                    mutable = heap.layout.fields + heap.layout.classes.mutable_fields(heap.classes[reference])
                    fields |= {field.name: changed(field.type, fields[field.name]) for field in mutable}
                else:
                    type, elements = ELEMENTS[heap.types[reference]].name, heap.arrays[reference]
                    elements[:] = [changed(type, element) for element in elements]
                    self.copied += len(elements)
            self._set_nulls()
        self._remember()

    def keep_history(self) -> None:
        self.history = [(0, self.visible_memory())]

    def _remember(self) -> None:
        if self.history:
            self.history.append((len(self.events), self.visible_memory()))

    def visible_memory(self) -> Memory:
        return self._snapshot(dict(self._escaped), ())

    def _is_visible(self, effect: SideEffect) -> bool:
        if isinstance(effect, CallEffect):
            return True
        if isinstance(effect, WriteEffect):
            return effect.location == ANY
        if isinstance(effect, StoreEffect) and not effect.volatile:
            return False
        if effect.reference is None or effect.reference < FIRST_ALLOCATED:
            return True
        self._snapshot(escaped := dict(self._escaped), ())
        return effect.reference in escaped

    def _renumbered(self, effect: SideEffect) -> SideEffect:
        if isinstance(effect, CallEffect):
            return replace(effect, references=tuple([self._escaped.get(each, each) for each in effect.references]))
        if isinstance(effect, WriteEffect):
            return effect
        if isinstance(effect, StoreEffect):
            # The value is in the memory of the event, where a reference has its new number.
            effect = replace(effect, values=())
        return replace(effect, reference=effect.reference and self._escaped.get(effect.reference, effect.reference))

    def _snapshot(self, escaped: dict[int, int], passed: Sequence[int]) -> Memory:
        """Adds to `escaped` the allocated objects that it reaches."""
        heap = self.heap
        reached = [*heap.pooled, *escaped]

        def number(reference: int) -> int:
            if reference >= FIRST_ALLOCATED and reference in heap.types and reference not in escaped:
                escaped[reference] = FIRST_ALLOCATED + len(escaped)
                reached.append(reference)
            return escaped.get(reference, reference)

        def seen(type: Type, value: Value) -> int | str:
            return reference_name(number(value)) if is_reference(type) else observable(value)

        memory: Memory = {source_name(name): [*cells] for name, cells in self.memory.items()}
        for reference in passed:
            number(reference)
        memory |= {f"${field.name}": seen(field.type, heap.statics[field.name]) for field in heap.layout.statics}
        for reference in reached:
            name = reference_name(number(reference))
            if (elements := heap.arrays.get(reference)) is not None:
                row = ELEMENTS[heap.types[reference]]
                memory[name] = [*elements] if row.kind == "integer" else [seen(row.name, each) for each in elements]
                self.copied += len(elements) // CELLS
                continue
            memory[f"the class of {name}"] = heap.classes[reference] or OBJECT
            for field in heap.layout.fields_of(heap.classes[reference]):
                memory[f"{name}.{field.name}"] = seen(field.type, heap.objects[reference][field.name])
        self.copied += len(memory)
        return memory

    def _initialise(self, changed: Assignment) -> None:
        heap, edges = self.heap, changed.get(EDGES)

        def initial(name: str, type: Type, position: int, usual: Value) -> Value:
            row = TYPES[type]
            if name in changed and row.size:
                return row.normalize(changed[name] + position)
            if edges and row.feature and row.size:
                return row.edge_values[(edges + position) % len(row.edge_values)]
            return usual

        for name, cells in self.memory.items():
            if source_name(name) in changed:
                cells[:] = [initial(source_name(name), INT, position, cell) for position, cell in enumerate(cells)]
        for field in heap.layout.statics:
            heap.statics[field.name] = initial(f"${field.name}", field.type, 0, heap.statics[field.name])
        for reference in heap.pooled:
            member, type = (reference - NULL - 1) % POOL, heap.types[reference]
            if (fields := heap.objects.get(reference)) is not None:
                for field in heap.layout.fields_of(heap.classes[reference]):
                    fields[field.name] = initial(f".{field.name}", field.type, member, fields[field.name])
            elif edges or type in changed:
                elements, element = heap.arrays[reference], ELEMENTS[type].name
                elements[:] = [initial(type, element, member + index, each) for index, each in enumerate(elements)]

    def _set_nulls(self) -> None:
        """Bit `i` of a mask stands for member or element `i`, and each event moves on by the size of a pool."""
        heap, finals = self.heap, self.heap.layout.classes.finals

        def is_null(name: str, type: Type, position: int) -> bool:
            bit = (position + POOL * len(self.events)) % 32
            return is_reference(type) and bool(self._changed.get(name, 0) >> bit & 1)

        heap.statics |= {field.name: NULL for field in heap.layout.statics if is_null(f"${field.name}", field.type, 0)}
        for reference in heap.pooled:
            member, type = (reference - NULL - 1) % POOL, heap.types[reference]
            if (fields := heap.objects.get(reference)) is not None:
                for field in heap.layout.fields_of(heap.classes[reference]):
                    if is_null(f".{field.name}", field.type, member) and not (self.events and field.name in finals):
                        fields[field.name] = NULL
            elif is_reference(element := ELEMENTS[type].name):
                elements = heap.arrays[reference]
                elements[:] = [NULL if is_null(type, element, index) else each for index, each in enumerate(elements)]


def memory_difference(before: Memory, after: Memory) -> str | None:
    for name in before | after:
        old, new = before.get(name, "out of reach"), after.get(name, "out of reach")
        if isinstance(old, list) and isinstance(new, list) and old != new:
            if len(old) != len(new):
                return f"the length of {name} is {len(old)} before the phase, and {len(new)} after it"
            index = next(index for index in range(len(old)) if old[index] != new[index])
            return f"{name}[{index}] is {old[index]} before the phase, and {new[index]} after it"
        if old != new:
            shown = ["an array" if isinstance(value, list) else value for value in (old, new)]
            return f"{name} is {shown[0]} before the phase, and {shown[1]} after it"
    return None
