"""The inputs that a compiled program is tried on, and the digests that it must give."""

from collections.abc import Iterable, Sequence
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

#: A value for each of `mentions.parameters`, in order.
Arguments = tuple[int, ...]


class Run(Struct, frozen=True):
    arguments: Arguments
    digest: int


def digest_of(program: Program, inputs: Inputs, fuel: int = LONG_FUEL) -> int:
    """Raises `Inconclusive` if fuel or memory runs out."""
    machine = DigestingMachine(visible_cells(program), fuel, mentions.layout(program))
    return machine.digest(*compiled(program)(inputs, machine))


def expected_runs(program: Program, fuel: int = LONG_FUEL, rows: int = ROWS, budget: int = _BUDGET) -> list[Run]:
    """The digest on each of the `input_rows` on which the program ends. One that runs long gets only the first few.

    If it can fail two checks, rows that fail both at once come last. Only they show checks that changed their order.
    """
    specification = Specification(program, fuel, rows, budget)
    runs = specification.affordable(input_rows(specification.parameters))
    return list(dict.fromkeys([*runs, *specification.double_failures(runs)]))


class Specification:
    """What one program must give on each row, with an account of what it has cost to find out."""

    def __init__(self, program: Program, fuel: int = LONG_FUEL, rows: int = ROWS, budget: int = _BUDGET) -> None:
        self.program, self.parameters = program, mentions.parameters(program)
        self._fuel, self._rows, self._budget, self._cost = fuel, rows, budget, 0
        self._translated, self._cells, self._layout = (
            compiled(program),
            visible_cells(program),
            mentions.layout(program),
        )
        self._runs: dict[Arguments, Run | None] = {}
        #: The code of the check that each row fails, if nothing catches it.
        self._failed: dict[Arguments, int] = {}

    def run(self, arguments: Arguments) -> Run | None:
        """None if the program does not end."""
        if arguments not in self._runs:
            machine, self._runs[arguments] = DigestingMachine(self._cells, self._fuel, self._layout), None
            with suppress(Inconclusive):
                result, has_thrown = self._translated(dict(zip(self.parameters, arguments, strict=True)), machine)
                self._runs[arguments] = Run(arguments, machine.digest(result, has_thrown))
                if has_thrown and result < 0:
                    self._failed[arguments] = result
            self._cost += self._fuel - machine.fuel + _CALL_COST * machine.calls
        return self._runs[arguments]

    def throws(self, run: Run) -> bool:
        """Whether it ends at a failed check."""
        return run.arguments in self._failed

    def affordable(self, rows: Iterable[Arguments]) -> list[Run]:
        """The runs that end, on as many of the first rows as the budget allows."""
        runs: list[Run] = []
        self._cost = 0
        for number, arguments in enumerate(islice(rows, self._rows)):
            if runs and self._cost > self._budget * (1 if number >= _LEAST_ROWS else _LEAST_ROWS):
                break
            runs += filter(None, [self.run(arguments)])
        return runs

    def double_failures(self, runs: Sequence[Run]) -> list[Run]:
        """Neighbours of one of these runs that fail two different checks, if another of them fails any."""
        base = next((run.arguments for run in runs if not self.throws(run)), None)
        if not base or not any(map(self.throws, runs)):
            return []
        # Each change of one argument that fails a check, and then pairs of those that fail different checks.
        edits = [{position: value} for position in range(len(base)) for value in FAILING]
        for edit in edits:
            if self._cost <= 2 * self._budget:
                self.run(_edited(base, edit))
        failing = [(edit, self._failed[row]) for edit in edits if (row := _edited(base, edit)) in self._failed]
        pairs = (a | b for (a, one), (b, other) in combinations(failing, 2) if one != other and a.keys() != b.keys())
        return [run for edit in islice(pairs, _DOUBLE_FAILURES) if (run := self.run(_edited(base, edit)))]


def _edited(row: Arguments, edit: dict[int, int]) -> Arguments:
    return tuple([edit.get(position, value) for position, value in enumerate(row)])
