"""The execution oracle on a compilation: the source and a schedule run on the same inputs."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language.evaluator import evaluate
from harness.language.runs import input_rows
from harness.language.tree import Program
from harness.targets.pipeline.compilation import Compilation, Run
from harness.targets.pipeline.setups import Setup
from oracles.execution import Deoptimized, Fault, Unrunnable, difference, execute
from oracles.heap_ops import cell_locations, layout_of
from oracles.machine import CELLS, NO_HEAP, Inconclusive, Inputs, Machine, Outcome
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
        self._locations, self._layout = cell_locations(compilation.graph), layout_of(compilation.graph)
        if isinstance(source := compilation.source, Program) and source.array_length != CELLS:
            self._layout = replace(self._layout, array_length=source.array_length)
        self._expected: dict[tuple[int, ...], Outcome | None] = {}
        self._done: dict[tuple[int, tuple[int, ...]], Execution | None] = {}

    def standard_inputs(self, row: int) -> Inputs:
        if self._layout is not NO_HEAP:
            # These rows make references equal and unequal, pick null and leave the bounds.
            rows = input_rows(self.parameters)
            return dict(zip(self.parameters, rows[row % min(len(rows), STANDARD_INPUTS)], strict=True))
        values = _ROWS[row % STANDARD_INPUTS]
        return {index: values[index % len(values)] for index in self.parameters}

    def wrong_result(self, run: Run, rows: Iterable[int] = range(STANDARD_INPUTS)) -> WrongResult | None:
        for inputs in map(self.standard_inputs, rows):
            if (execution := self.execute(run, inputs)) and execution.difference:
                return WrongResult(None, named(inputs), execution.difference)
        return None

    def execute(self, run: Run, inputs: Inputs) -> Execution | None:
        """None if the run is inconclusive."""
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
        machine, source = self._machine(), self._compilation.graph
        # A bare graph need not tie each read to its check, nor anchor a guard where it is sure to be reached.
        is_bare = not isinstance(self._compilation.source, Program)
        try:
            outcome = execute(run.graph, run.schedule, inputs, machine, source)
            if is_bare and isinstance(outcome, Deoptimized):
                return None
            differs = difference(expected, outcome)
        except Inconclusive as exhausted:
            differs = f"the program ends, but in the schedule {exhausted}"
        except Unrunnable as error:
            if is_bare and isinstance(error, Fault):
                return None
            differs = f"the schedule {error}"
        if differs and inputs:
            differs = f"with {', '.join(f'{name}={value}' for name, value in named(inputs).items())} {differs}"
        return Execution(differs, machine.reads)

    def _run_source(self, inputs: Inputs) -> Outcome | None:
        """A bare graph has no program, so its meaning is taken from the `reference` pipeline."""
        compilation, machine = self._compilation, self._machine()
        try:
            if isinstance(compilation.source, Program):
                return evaluate(compilation.source, inputs, machine)
            reference = compilation.run(Setup())
            if reference.violations or reference.graph is None or reference.schedule is None:
                return None
            outcome = execute(reference.graph, reference.schedule, inputs, machine, compilation.graph)
        except (Inconclusive, Fault):
            return None
        return None if isinstance(outcome, Deoptimized) else outcome

    def _machine(self) -> Machine:
        return Machine(self._locations, layout=self._layout)


def named(inputs: Inputs) -> dict[str, int]:
    return {f"p{index}": value for index, value in inputs.items()}
