"""Inputs on which a fault changes what the program does. A static oracle gives the path; this gives the proof."""

import random
from collections.abc import Iterator
from itertools import islice, product
from typing import Final

from msgspec.structs import replace

from harness.subjects.catalogue import REFERENCE
from harness.targets.pipeline.compilation import Compilation, PipelineRun
from harness.targets.pipeline.executions import Executor, named
from oracles.graph import Strategy
from oracles.machine import Inputs
from oracles.violations import CheckLost, Violation, Witnessed, leading

# Enough for every combination of small values in a reduced case, and a bound on the time for any other.
_SYSTEMATIC: Final = 256
_RANDOM: Final = 100
_LARGE_GRAPH: Final = 2000


def with_inputs(compilation: Compilation, run: PipelineRun) -> list[Violation]:
    """The run's violations, their witnesses completed with inputs where the search finds some."""
    witnessed = [v for v in run.violations if isinstance(v, Witnessed)]
    found = _search(compilation, run) if witnessed else None
    if found is None:
        return run.violations
    return [_completed(violation, *found) for violation in run.violations]


def _completed(violation: Violation, inputs: dict[str, int], outcome: str) -> Violation:
    if isinstance(violation, Witnessed):
        return replace(violation, witness=replace(violation.witness, inputs=inputs, outcome=outcome))
    return violation


def consequence(compilation: Compilation, run: PipelineRun) -> PipelineRun | None:
    """The run to execute. A wrong last access shows best when `reference` takes it at its word, early."""
    if run.blamed != "phase":
        return run
    floated = compilation.floated(run.setup.phase).graph
    if floated is None or any(violation.kind == "malformed" for violation in run.violations):
        return None
    # A guard that nothing holds in its place shows when it sinks.
    strategy: Strategy = "latest" if isinstance(leading(run.violations), CheckLost) else "earliest"
    return compilation.schedule(floated, replace(run.setup, scheduler=REFERENCE, strategy=strategy))


def _search(compilation: Compilation, run: PipelineRun) -> tuple[dict[str, int], str] | None:
    executed = consequence(compilation, run)
    if executed is None or executed.schedule is None:
        return None
    executor = Executor(compilation)
    constants = {node.value for node in compilation.graph.nodes.values() if node.value is not None}
    candidates = _candidates(executor.parameters, constants)
    for inputs in islice(candidates, 8 if len(compilation.graph.nodes) > _LARGE_GRAPH else None):
        if (execution := executor.execute(executed, inputs)) and execution.difference:
            return named(inputs), execution.difference
    return None


def _candidates(parameters: list[int], constants: set[int]) -> Iterator[Inputs]:
    """Small values first, since they read best. Then random ones, with the neighbours of the constants."""
    for values in sorted(islice(product(range(4), repeat=len(parameters)), _SYSTEMATIC), key=sum):
        yield dict(zip(parameters, values, strict=True))
    near = sorted({value + step for value in (0, *constants) for step in (-1, 0, 1) if abs(value) < 2**31 - 1})
    source = random.Random(0)
    for _ in range(_RANDOM if parameters else 0):
        yield {index: source.choice(near) if source.random() < 0.3 else source.randrange(4) for index in parameters}
