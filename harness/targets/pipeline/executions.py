"""The execution oracle on a compilation: the source and a schedule run on the same inputs."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct

from harness.language.evaluator import evaluate
from harness.language.tree import Program
from harness.targets.pipeline.compilation import Compilation, Run
from harness.targets.pipeline.setups import Setup
from oracles.execution import Unrunnable, difference, execute
from oracles.machine import Inconclusive, Inputs, Machine, Outcome
from oracles.violations import WrongResult

# Parameter i takes the i-th value of a row, going round. Together they take most arms and a few trips of a loop.
_ROWS: Final = ((2, 0, 1, 3), (1, 2, 0, 2), (0, 3, 2, 1), (3, 1, 3, 0), (1, 1, 1, 1), (2, 2, 2, 2), (0, 0, 0, 0))
STANDARD_INPUTS: Final = len(_ROWS)


class Execution(Struct, frozen=True):
    #: How the schedule's run differs from the program's, in a sentence that names the inputs.
    difference: str | None
    #: How many reads the schedule executed.
    reads: int


class Executor:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        nodes = compilation.graph.nodes.values()
        self.parameters = sorted({node.index for node in nodes if node.index is not None})
        self._locations = {node.location for node in nodes if node.location is not None}
        self._expected: dict[tuple[int, ...], Outcome | None] = {}
        self._done: dict[tuple[int, tuple[int, ...]], Execution | None] = {}

    def standard_inputs(self, row: int) -> Inputs:
        values = _ROWS[row % len(_ROWS)]
        return {index: values[index % len(values)] for index in self.parameters}

    def wrong_result(self, run: Run, rows: Iterable[int] = range(STANDARD_INPUTS)) -> WrongResult | None:
        for inputs in map(self.standard_inputs, rows):
            if (execution := self.execute(run, inputs)) and execution.difference:
                return WrongResult(None, named(inputs), execution.difference)
        return None

    def execute(self, run: Run, inputs: Inputs) -> Execution | None:
        """None if the run is inconclusive, on either side."""
        values = tuple(inputs.values())
        if values not in self._expected:
            self._expected[values] = self._run_source(inputs)
        # The compilation keeps every schedule alive, and equal schedules of a graph are one object.
        key = id(run.schedule), values
        if key not in self._done:
            self._done[key] = self._compare(run, inputs, self._expected[values])
        return self._done[key]

    def _compare(self, run: Run, inputs: Inputs, expected: Outcome | None) -> Execution | None:
        if expected is None or run.graph is None or run.schedule is None:
            return None
        machine = Machine(self._locations)
        try:
            differs = difference(expected, execute(run.graph, run.schedule, inputs, machine, self._compilation.graph))
        except Inconclusive:
            return None
        except Unrunnable as error:
            differs = f"the schedule {error}"
        if differs and inputs:
            differs = f"with {', '.join(f'{name}={value}' for name, value in named(inputs).items())} {differs}"
        return Execution(differs, machine.reads)

    def _run_source(self, inputs: Inputs) -> Outcome | None:
        """A bare graph has no program, so its meaning is taken from the `reference` pipeline."""
        compilation, machine = self._compilation, Machine(self._locations)
        try:
            if isinstance(compilation.source, Program):
                return evaluate(compilation.source, inputs, machine)
            reference = compilation.run(Setup())
            if reference.violations or reference.graph is None or reference.schedule is None:
                return None
            return execute(reference.graph, reference.schedule, inputs, machine, compilation.graph)
        except Inconclusive:
            return None


def named(inputs: Inputs) -> dict[str, int]:
    return {f"p{index}": value for index, value in inputs.items()}
