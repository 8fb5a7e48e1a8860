"""What reads, writes and calls do. Programs and schedules both run on this machine.

A location has `CELLS` cells, and an address picks one modulo that number, so that accesses often meet. All
cells start out different, and a call changes every cell of what it kills, so that a stale value shows.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal

from msgspec import Struct

from oracles.heap import NULL, Field, Heap, Layout, reference_name
from oracles.operations import Operation
from oracles.types import ELEMENTS, Value, is_array, observable
from oracles.values import CELLS as CELLS
from oracles.values import NULL_REFERENCE, Thrown
from oracles.values import Inconclusive as Inconclusive
from oracles.values import initial_cells as initial_cells
from oracles.values import wrap as wrap

# Back edges that one run may take. It ends loops that never would, at a bounded cost.
FUEL: Final = 500

# Parameter values by index. A parameter that is not given is 0.
Inputs = Mapping[int, int]
NO_HEAP: Final = Layout()


class WriteEffect(Struct, frozen=True):
    location: str
    cell: int
    value: int
    state: tuple[int, ...]

    def __str__(self) -> str:
        return f"writes {self.value} to @{self.location}[{self.cell}]{_with_state(self.state)}"


class CallEffect(Struct, frozen=True):
    arguments: tuple[int, ...]
    state: tuple[int, ...]
    references: tuple[int, ...] = ()

    def __str__(self) -> str:
        passed = [*map(str, self.arguments), *map(reference_name, self.references)]
        return f"calls with ({', '.join(passed)}){_with_state(self.state)}"


class StoreEffect(Struct, frozen=True):
    """A write to the heap: to a static, a field, or elements from an index on."""

    reference: int | None
    field_or_index: str | int
    #: Each in its `observable` form.
    values: tuple[int | str, ...]
    volatile: bool = False

    def __str__(self) -> str:
        if self.volatile and not self.values:
            return f"writes the volatile {_named(self.reference, self.field_or_index)}"
        return (
            f"writes {', '.join(map(str, self.values)) or 'nothing'} to {_named(self.reference, self.field_or_index)}"
        )


class VolatileRead(Struct, frozen=True):
    reference: int | None
    field: str

    def __str__(self) -> str:
        return f"reads the volatile {_named(self.reference, self.field)}"


class Monitor(Struct, frozen=True):
    action: Literal["locks", "unlocks"]
    reference: int

    def __str__(self) -> str:
        return f"{self.action} {reference_name(self.reference)}"


SideEffect = WriteEffect | CallEffect | StoreEffect | VolatileRead | Monitor


def _named(reference: int | None, part: str | int) -> str:
    if reference is None:
        return f"${part}"
    return reference_name(reference) + (f".{part}" if isinstance(part, str) else f"[{part}]")


def _with_state(state: tuple[int, ...]) -> str:
    return f" in state ({', '.join(map(str, state))})" if state else ""


class Outcome(Struct, frozen=True):
    """All that can be observed of a run."""

    #: The value returned, or the code thrown.
    result: int
    effects: list[SideEffect]
    #: The locations. The final heap follows from the effects.
    memory: dict[str, list[int]]
    thrown: bool = False


class Machine:
    """Whatever fails a check raises `Thrown`, and has no effect."""

    def __init__(self, locations: Iterable[str], fuel: int = FUEL, layout: Layout = NO_HEAP) -> None:
        self.memory = {location: initial_cells(location) for location in locations}
        self.heap = Heap(layout)
        self.effects: list[SideEffect] = []
        self.reads = 0
        self.calls = 0
        #: What is added to the result of each call.
        self.call_offset = 0
        self.fuel = fuel

    def record(self, effect: SideEffect) -> None:
        """A write is recorded once it has changed memory, and a call before it does."""
        self.effects.append(effect)

    def read(self, location: str, address: int) -> int:
        self.reads += 1
        return self.memory[location][address % CELLS]

    def write(self, location: str, address: int, value: int, state: tuple[int, ...]) -> None:
        if location == "any":
            self._clobber_cells((location,), 1000 * (2 + len(self.effects)))
        self.memory[location][address % CELLS] = value
        self.record(WriteEffect(location, address % CELLS, value, state))

    def call(
        self,
        kills: Sequence[str],
        arguments: tuple[int, ...],
        state: tuple[int, ...],
        references: tuple[int, ...] = (),
        throws: bool = False,
    ) -> int:
        """The n-th call adds 1000 n to each cell that it kills, and returns n plus its int arguments.

        One that `throws` does so after that, in place of returning a multiple of 4.
        """
        self.record(CallEffect(arguments, state, references))
        self.calls += 1
        self.clobber(kills, references, 1000 * self.calls)
        result = wrap(self.calls + self.call_offset + sum(arguments))
        if throws and result % 4 == 0:
            raise Thrown(result)
        return result

    def load_field(self, reference: int | None, field: Field) -> Value:
        """Without a reference, the field is a static."""
        value = self.heap.fields(reference)[field.name]
        self.reads += 1
        if field.volatile:
            self.record(VolatileRead(reference, field.name))
        return value

    def store_field(self, reference: int | None, field: Field, value: Value) -> None:
        self.heap.fields(reference)[field.name] = value
        self.record(StoreEffect(reference, field.name, (observable(value),), field.volatile))

    def length(self, array: int) -> int:
        self.reads += 1
        return len(self.heap.elements(array))

    def load_element(self, array: int, index: int) -> Value:
        self.reads += 1
        return self.heap.elements(array, index, 1)[index]

    def store_element(self, array: int, index: int, value: Value) -> None:
        elements = self.heap.elements(array, index, 1)
        elements[index] = ELEMENTS[self.heap.types[array]].normalize(value)
        self.record(StoreEffect(array, index, (observable(elements[index]),)))

    def copy(self, source: int, source_start: int, target: int, target_start: int, count: int) -> None:
        self._stored(target, target_start, self.heap.copy(source, source_start, target, target_start, count))

    def fill(self, array: int, start: int, stop: int, value: Value) -> None:
        self._stored(array, start, self.heap.fill(array, start, stop, value))

    def operate(self, row: Operation, *operands: Value) -> Value:
        """Runs any row of the table of operations. One without a result gives None."""
        if row.effect == "pure":
            return row.apply(*operands)
        typed = zip(row.parameters, operands, strict=True)
        given = [self.heap.elements_or_none(value) if is_array(type) else value for type, value in typed]
        if row.effect == "allocates":
            return self.heap.computed_array(row, given)
        if row.effect == "reads":
            self.reads += 1
            return row.apply(*given)
        start, stored = row.apply(*given)
        self.heap.arrays[operands[0]][start : start + len(stored)] = stored
        self._stored(operands[0], start, stored)
        return None

    def _stored(self, array: int, start: int, values: list[Value]) -> None:
        self.record(StoreEffect(array, start, tuple(map(observable, values))))

    def lock(self, reference: int) -> None:
        if reference == NULL:
            raise Thrown(NULL_REFERENCE)
        self.record(Monitor("locks", reference))

    def unlock(self, reference: int) -> None:
        self.record(Monitor("unlocks", reference))

    def back_edge(self) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise Inconclusive("fuel ran out")

    def finish(self, result: int, thrown: bool = False) -> Outcome:
        return Outcome(result, self.effects, self.memory, thrown)

    def clobber(self, kills: Sequence[str], passed: Sequence[int], amount: int) -> None:
        """What a call does to memory."""
        self._clobber_cells(kills, amount)
        if self.heap.layout is not NO_HEAP and "any" in kills:
            self.heap.clobber(passed, amount)

    def _clobber_cells(self, kills: Sequence[str], amount: int) -> None:
        for location, cells in self.memory.items():
            if location != "final" and (location in kills or "any" in kills):
                cells[:] = [wrap(cell + amount) for cell in cells]
