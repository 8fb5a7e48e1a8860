"""The inputs that a compiled program is tried on, and the digests that it must give."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Final

from msgspec import Struct

from harness.language import mentions
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.translation import translate
from harness.language.tree import Program
from oracles.heap import POOL
from oracles.machine import Inputs
from oracles.values import Inconclusive

#: Back edges that one run may take. Compilers treat loops of over a thousand trips in ways of their own.
LONG_FUEL: Final = 5000
NO_RUN_ENDS: Final = f"the program ends on none of the inputs within {LONG_FUEL:,} trips of its loops, the limit"
ROWS: Final = 16
# Small enough for loops to end, and on both sides of what generated conditions test. -1 is null or out of bounds.
_SMALL: Final = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, -1)
# Enough trips to reach the unrolled part of a loop.
_LARGER: Final = (1, 2, 9, 17, 24, 37)
# A program gets no further rows once its runs have cost this many back edges, of which a call costs about 20.
_BUDGET: Final = 2500
_CALL_COST: Final = 20
_LEAST_ROWS: Final = 3


class Run(Struct, frozen=True):
    #: A value for each of `mentions.parameters`, in order.
    arguments: tuple[int, ...]
    digest: int


@cache
def _column(index: int) -> tuple[int, ...]:
    """A parameter's values depend on its index alone, so they stay the same while a case is reduced.

    The first row makes all references and indexes equal. The next two hold the digits of the index, so that any two
    of nine parameters in a row differ in one of them, even modulo the size of a pool.
    """
    source = random.Random(index)
    designed = (2, 1 + index % POOL, (index + index // POOL) % POOL, -1 if index % 2 else 1, 1 if index % 2 else -1)
    return (*designed, source.choice(_LARGER), *source.choices(_SMALL, k=ROWS - len(designed) - 1))


def input_rows(parameters: Sequence[int]) -> list[tuple[int, ...]]:
    """Distinct rows of values for the parameters with these indexes, the most telling first."""
    return list(dict.fromkeys(tuple([_column(index)[row] for index in parameters]) for row in range(ROWS)))


def digest_of(program: Program, inputs: Inputs, fuel: int = LONG_FUEL) -> int:
    """Raises `Inconclusive` if fuel or memory runs out."""
    machine = _machines(program, fuel)()
    return machine.digest(*translate(program)(inputs, machine))


def expected_runs(program: Program, fuel: int = LONG_FUEL, rows: int = ROWS, budget: int = _BUDGET) -> list[Run]:
    """The digest on each of the `input_rows` on which the program ends. One that runs long gets only the first few."""
    parameters, run, new_machine = mentions.parameters(program), translate(program), _machines(program, fuel)
    runs: list[Run] = []
    cost = 0
    for row, arguments in enumerate(input_rows(parameters)[:rows]):
        if runs and cost > (budget if row >= _LEAST_ROWS else _LEAST_ROWS * budget):
            break
        machine = new_machine()
        with suppress(Inconclusive):
            runs.append(Run(arguments, machine.digest(*run(dict(zip(parameters, arguments, strict=True)), machine))))
        cost += fuel - machine.fuel + _CALL_COST * machine.calls
    return runs


def _machines(program: Program, fuel: int) -> Callable[[], DigestingMachine]:
    cells, layout = visible_cells(program), mentions.layout(program)
    return lambda: DigestingMachine(cells, fuel, layout)
