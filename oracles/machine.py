"""What reads, writes and calls do. Programs and schedules both run on this machine.

A location has `CELLS` cells, and an address picks one modulo that number, so that accesses often meet. All
cells start out different, and a call changes every cell of what it kills, so that a stale value shows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Final

from msgspec import Struct

CELLS: Final = 8
# Back edges that one run may take. It ends loops that never would, at a bounded cost.
FUEL: Final = 500

# Parameter values by index. A parameter that is not given is 0.
Inputs = Mapping[int, int]


def wrap(value: int) -> int:
    """`value` as a signed 32-bit integer."""
    return (value + 0x80000000 & 0xFFFFFFFF) - 0x80000000


ARITHMETIC: Final[dict[str, Callable[[int, int], int]]] = {
    "add": lambda x, y: wrap(x + y),
    "sub": lambda x, y: wrap(x - y),
    "mul": lambda x, y: wrap(x * y),
    "xor": lambda x, y: x ^ y,
    "less": lambda x, y: x < y,
    "equal": lambda x, y: x == y,
}


def initial_cells(location: str) -> list[int]:
    """970 to 977 for `a`, 980 to 987 for `b`, and so on."""
    base = int.from_bytes(location.encode(errors="replace")) % 99_991 * 10
    return list(range(base, base + CELLS))


class Inconclusive(Exception):
    """A guard failed or fuel ran out. Such a run says nothing about the schedule."""


class Write(Struct, frozen=True):
    location: str
    cell: int
    value: int
    state: tuple[int, ...]

    def __str__(self) -> str:
        return f"writes {self.value} to @{self.location}[{self.cell}]{_with_state(self.state)}"


class Call(Struct, frozen=True):
    arguments: tuple[int, ...]
    state: tuple[int, ...]

    def __str__(self) -> str:
        return f"calls with ({', '.join(map(str, self.arguments))}){_with_state(self.state)}"


def _with_state(state: tuple[int, ...]) -> str:
    return f" in state ({', '.join(map(str, state))})" if state else ""


class Outcome(Struct, frozen=True):
    """All that can be observed of a run."""

    result: int
    effects: list[Write | Call]
    memory: dict[str, list[int]]


class Machine:
    def __init__(self, locations: Iterable[str], fuel: int = FUEL) -> None:
        self.memory = {location: initial_cells(location) for location in locations}
        self.effects: list[Write | Call] = []
        self.reads = 0
        self._calls = 0
        self._fuel = fuel

    def read(self, location: str, address: int) -> int:
        self.reads += 1
        return self.memory[location][address % CELLS]

    def write(self, location: str, address: int, value: int, state: tuple[int, ...]) -> None:
        self.effects.append(Write(location, address % CELLS, value, state))
        if location == "any":
            self._disturb((location,), 1 + len(self.effects))
        self.memory[location][address % CELLS] = value

    def call(self, kills: Sequence[str], arguments: tuple[int, ...], state: tuple[int, ...]) -> int:
        """The n-th call adds 1000 n to each cell that it kills, and returns n plus its arguments."""
        self.effects.append(Call(arguments, state))
        self._calls += 1
        self._disturb(kills, self._calls)
        return wrap(self._calls + sum(arguments))

    def back_edge(self) -> None:
        self._fuel -= 1
        if self._fuel < 0:
            raise Inconclusive("fuel ran out")

    def finish(self, result: int) -> Outcome:
        return Outcome(result, self.effects, self.memory)

    def _disturb(self, kills: Sequence[str], thousands: int) -> None:
        for location, cells in self.memory.items():
            if location != "final" and (location in kills or "any" in kills):
                cells[:] = [wrap(cell + 1000 * thousands) for cell in cells]
