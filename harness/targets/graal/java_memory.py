"""Where a program's locations live in Java, and what a run of that Java must show.

Graal gives each field a location of its own, but all `int[]` share one. So a location becomes static fields,
one for each cell that is named, unless a computed address or a guard needs an array.
"""

import random
from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from harness.language import tree
from harness.language.evaluator import evaluate
from harness.language.tree import Const, Program
from oracles.machine import CELLS, Inconclusive, Machine, wrap

RUNS: Final = 20
# Small enough for loops to end, and on both sides of what generated conditions test.
_ARGUMENTS: Final = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, -1)
TRACE_FACTOR: Final = 31


class Layout:
    def __init__(self, program: Program) -> None:
        self.arrays: set[str] = set()
        named: dict[str, set[int]] = {location: set() for location in tree.locations(program)}
        for statement in tree.statements(program.body):
            for access in (statement, *tree.terms(statement)):
                if isinstance(access, (tree.Read, tree.Write)):
                    if isinstance(access.address, Const) and not getattr(access, "guard", None):
                        named[access.location].add(access.address.value % CELLS)
                    else:
                        self.arrays.add(access.location)
        #: The cells of each location that exist in Java.
        self.cells: dict[str, Sequence[int]] = {
            location: range(CELLS) if location in self.arrays else sorted(cells) for location, cells in named.items()
        }

    # The prefixes keep a program's names apart from Java's keywords and from each other.
    def array(self, location: str) -> str:
        return f"array_{location}"

    def cell(self, location: str, cell: int) -> str:
        return f"{self.array(location)}[{cell}]" if location in self.arrays else f"field{cell}_{location}"


class Run(Struct, frozen=True):
    #: A value for each parameter that the program uses, in order.
    arguments: tuple[int, ...]
    outcome: str


class _TracingMachine(Machine):
    """Java cannot log a write without a call, which would kill everything. Each call hashes memory instead."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.cells)
        self._layout = layout
        self.trace = 0

    def visible_memory(self) -> list[int]:
        return [self.memory[name][cell] for name, cells in self._layout.cells.items() for cell in cells]

    def call(
        self,
        kills: Sequence[str],
        arguments: tuple[int, ...],
        state: tuple[int, ...],
        references: tuple[int, ...] = (),
        throws: bool = False,
    ) -> int:
        for value in (*arguments, *state, *self.visible_memory()):
            self.trace = wrap(self.trace * TRACE_FACTOR + value)
        return super().call(kills, arguments, state, references, throws)


def expected_runs(program: Program) -> list[Run]:
    """What the evaluator gives on those of `RUNS` fixed inputs on which the program ends and its guards hold."""
    layout, parameters = Layout(program), tree.parameters(program)
    # A parameter's values depend on its index alone, so they stay the same while a case is reduced.
    columns = [random.Random(index).choices(_ARGUMENTS, k=RUNS) for index in parameters]
    runs = []
    for arguments in dict.fromkeys(tuple(column[run] for column in columns) for run in range(RUNS)):
        machine = _TracingMachine(layout)
        try:
            outcome = evaluate(program, dict(zip(parameters, arguments, strict=True)), machine)
        except Inconclusive:
            continue
        if not outcome.thrown:
            runs.append(
                Run(arguments, f"result {outcome.result}, trace {machine.trace}, memory {machine.visible_memory()}")
            )
    return runs
