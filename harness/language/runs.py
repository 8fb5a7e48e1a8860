"""The inputs that a compiled program is tried on, and the digests that it must give."""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations, islice
from typing import Final

from msgspec import Struct

from harness.language import mentions
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.emit.python_dialect import compiled
from harness.language.tree import Program
from oracles.inputs import FAILING, ROWS, input_rows
from oracles.machine import Inputs
from oracles.values import Inconclusive

#: Back edges that one run may take. Compilers treat loops of over a thousand trips in ways of their own.
LONG_FUEL: Final = 5000
NO_RUN_ENDS: Final = f"the program ends on none of the inputs within {LONG_FUEL:,} trips of its loops, the limit"
# A program gets no further rows once its runs have cost this many back edges, of which a call costs about 20.
_BUDGET: Final = 2500
_CALL_COST: Final = 20
_LEAST_ROWS: Final = 3
_DOUBLE_FAILURES: Final = 3

_Row = tuple[int, ...]


class Run(Struct, frozen=True):
    #: A value for each of `mentions.parameters`, in order.
    arguments: tuple[int, ...]
    digest: int


def digest_of(program: Program, inputs: Inputs, fuel: int = LONG_FUEL) -> int:
    """Raises `Inconclusive` if fuel or memory runs out."""
    machine = _machines(program, fuel)()
    return machine.digest(*compiled(program)(inputs, machine))


def expected_runs(program: Program, fuel: int = LONG_FUEL, rows: int = ROWS, budget: int = _BUDGET) -> list[Run]:
    """The digest on each of the `input_rows` on which the program ends. One that runs long gets only the first few.

    If it can fail two checks, rows that fail both at once come last. Only they show checks that changed their order.
    """
    parameters, translated, new_machine = mentions.parameters(program), compiled(program), _machines(program, fuel)
    digests: dict[_Row, int] = {}
    thrown: dict[_Row, int] = {}
    cost = 0

    def run(arguments: _Row) -> None:
        nonlocal cost
        machine = new_machine()
        with suppress(Inconclusive):
            result, has_thrown = translated(dict(zip(parameters, arguments, strict=True)), machine)
            digests[arguments] = machine.digest(result, has_thrown)
            if has_thrown and result < 0:
                thrown[arguments] = result
        cost += fuel - machine.fuel + _CALL_COST * machine.calls

    for number, arguments in enumerate(input_rows(parameters)[:rows]):
        if digests and cost > (budget if number >= _LEAST_ROWS else _LEAST_ROWS * budget):
            break
        run(arguments)
    chosen = list(digests)
    if thrown and (base := next((row for row in digests if row not in thrown), None)):
        # Each change of one argument that fails a check, and then pairs of those that fail different checks.
        edits = [{position: value} for position in range(len(base)) for value in FAILING]
        for edit in edits:
            if cost <= 2 * budget and _edited(base, edit) not in digests:
                run(_edited(base, edit))
        failing = [(edit, thrown[row]) for edit in edits if (row := _edited(base, edit)) in thrown]
        pairs = (a | b for (a, one), (b, other) in combinations(failing, 2) if one != other and a.keys() != b.keys())
        for edit in islice(pairs, _DOUBLE_FAILURES):
            run(_edited(base, edit))
            chosen.append(_edited(base, edit))
    return [Run(row, digests[row]) for row in dict.fromkeys(chosen) if row in digests]


def _edited(row: _Row, edit: dict[int, int]) -> _Row:
    return tuple([edit.get(position, value) for position, value in enumerate(row)])


def _machines(program: Program, fuel: int) -> Callable[[], DigestingMachine]:
    cells, layout = visible_cells(program), mentions.layout(program)
    return lambda: DigestingMachine(cells, fuel, layout)
