"""The execution oracle on a compilation: the source and a schedule run on the same inputs."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from harness.language import mentions
from harness.language.evaluator import evaluate
from harness.language.tree import Program
from harness.subjects.catalogue import HISTORICAL, built_in
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.target import Source
from oracles.execution import Deoptimized, Fault, Unrunnable, difference, execute, with_writes_last
from oracles.extremes import earliest_schedule, latest_schedule
from oracles.graph import Graph, forms_needed
from oracles.heap import Layout
from oracles.heap_ops import cell_locations, layout_of
from oracles.inputs import input_rows
from oracles.machine import CELLS, Inconclusive, Inputs, Machine, Outcome
from oracles.violations import WrongResult

# How many rows of the table of inputs a schedule is run on.
STANDARD_INPUTS: Final = 7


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
        self._expected: dict[tuple[int, tuple[int, ...]], Outcome | None] = {}
        self._memory: dict[int, tuple[set[str], Layout]] = {}
        self._done: dict[tuple[int, tuple[int, ...]], Execution | None] = {}

    def standard_inputs(self, row: int) -> Inputs:
        rows = input_rows(self.parameters)
        return dict(zip(self.parameters, rows[row % min(len(rows), STANDARD_INPUTS)], strict=True))

    def wrong_result(self, run: PipelineRun, rows: Iterable[int] = range(STANDARD_INPUTS)) -> WrongResult | None:
        if _has_floating_writes(self._compilation.graph):
            return (
                None  # Such a graph may leave a write unobserved on a path, and a right schedule need not run it there.
            )
        for inputs in map(self.standard_inputs, rows):
            if (execution := self.execute(run, inputs)) and execution.difference:
                return WrongResult(None, named(inputs), execution.difference)
        return None

    def execute(self, run: PipelineRun, inputs: Inputs) -> Execution | None:
        """None if the run is inconclusive."""
        # An optimising phase need not keep each write. It has been tested already, so its result is the source.
        optimised = None if run.blamed == "phase" else self._compilation.optimised(run.setup.phase)
        source, values = optimised or self._compilation.source, tuple(inputs.values())
        if (id(source), values) not in self._expected:
            self._expected[id(source), values] = self._run_source(source, inputs)
        # The compilation keeps every schedule alive, and equal schedules of a graph are one object.
        key = id(run.schedule), values
        if key not in self._done:
            self._done[key] = self._compare(run, inputs, source, self._expected[id(source), values])
        return self._done[key]

    def _compare(self, run: PipelineRun, inputs: Inputs, source: Source, expected: Outcome | None) -> Execution | None:
        if expected is None or run.graph is None or run.schedule is None:
            return None
        machine = self._machine(source)
        # A bare graph need not tie each read to its check, nor anchor a guard where it is sure to be reached.
        is_bare = isinstance(source, Graph)
        with_true_kills = source if isinstance(source, Graph) else self._compilation.graph
        if "irreducible" in run.graph.derived(forms_needed):
            # Its copies of calls are in no other graph, and after a phase of 2012 they overstate their kills.
            if (phase := built_in("phase", run.setup.phase)) and phase.base in HISTORICAL:
                return None
            with_true_kills = run.graph
        try:
            outcome = execute(run.graph, run.schedule, inputs, machine, with_true_kills)
            if is_bare and isinstance(outcome, Deoptimized):
                return None
            if _has_floating_writes(run.graph):
                expected, outcome = with_writes_last(expected), with_writes_last(outcome)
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

    def _run_source(self, source: Source, inputs: Inputs) -> Outcome | None:
        try:
            if isinstance(source, Program):
                return evaluate(source, inputs, self._machine(source))
            schedule = source.derived(earliest_schedule if _has_floating_writes(source) else latest_schedule)
            outcome = execute(source, schedule, inputs, self._machine(source), source)
        except (Inconclusive, Fault):
            return None
        return None if isinstance(outcome, Deoptimized) else outcome

    def _machine(self, source: Source) -> Machine:
        if id(source) not in self._memory:
            original = self._compilation.source
            if isinstance(source, Program):
                self._memory[id(source)] = cell_locations(self._compilation.graph), mentions.layout(source)
            else:
                length = original.array_length if isinstance(original, Program) else CELLS
                self._memory[id(source)] = cell_locations(source), replace(layout_of(source), array_length=length)
        locations, layout = self._memory[id(source)]
        return Machine(locations, layout=layout)


def _has_floating_writes(graph: Graph) -> bool:
    return "floating-writes" in graph.derived(forms_needed)


def named(inputs: Inputs) -> dict[str, int]:
    return {f"p{index}": value for index, value in inputs.items()}
