"""Whether the graphs of programs with features mean what the programs do, and can expose a scheduler."""

from collections import Counter
from itertools import count

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.evaluator import evaluate
from harness.language.features import ALL, FEATURES, features_of
from harness.language.runs import LONG_FUEL, input_rows
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.execution import Deoptimized, difference, execute
from oracles.graph import FORMS, STRATEGIES
from oracles.machine import Inconclusive, Inputs, Outcome
from oracles.violations import StaleRead


def digests(programs: int = 5000, rows: int = 2, seed: int = 1) -> None:
    """The evaluator's digests against those of the `reference` pipeline's schedules, with all the features."""
    counts, compared = Counter[str](), 0
    for index in count():
        program = generate(seeded(seed, index), ALL)
        if not features_of(program):
            continue
        setup = Setup(strategy=STRATEGIES[index % 3], form=FORMS[index // 3 % 3])
        compilation, parameters = Compilation(program, Runner(), trusts_reference=True), tree.parameters(program)
        every_row = input_rows(parameters)
        chosen = {every_row[(index + row) % len(every_row)] for row in range(rows)}
        verdicts = [_verdict(compilation, program, setup, dict(zip(parameters, row, strict=True))) for row in chosen]
        counts.update(verdicts)
        if "differ" in verdicts:
            print(f"program {index} differs")
        compared += "equal" in verdicts or "differ" in verdicts
        if compared == programs:
            break
    print(f"{compared:,} programs; runs: {dict(counts)}")


def _verdict(compilation: Compilation, program: tree.Program, setup: Setup, inputs: Inputs) -> str:
    run = compilation.run(setup)
    assert run.graph is not None and run.schedule is not None  # noqa: PT018
    ours, theirs = (DigestingMachine(visible_cells(program), LONG_FUEL, tree.layout(program)) for _ in range(2))
    try:
        expected: Outcome = evaluate(program, inputs, ours)
    except Inconclusive:
        return "the program does not end"
    outcome = execute(run.graph, run.schedule, inputs, theirs, compilation.graph)
    if difference(expected, outcome):
        return "differ"
    if isinstance(outcome, Deoptimized):
        return "equal until a guard deoptimized"
    same = ours.digest(expected.result, expected.thrown) == theirs.digest(outcome.result, outcome.thrown)
    return "equal" if same else "differ"


def control(programs: int = 60, seed: int = 1) -> None:
    """For each feature alone, the ops of the kills that `unaware` lets reads sink past."""
    for feature in FEATURES:
        killers = Counter[str]()
        for index in range(programs):
            run = Compilation(generate(seeded(seed, index), frozenset([feature])), Runner()).run(
                Setup(scheduler="unaware")
            )
            assert run.graph is not None
            nodes = [run.graph.nodes[v.witness.killer] for v in run.violations if isinstance(v, StaleRead)]
            killers.update({node.op if (node.location or "a").isidentifier() else f"heap {node.op}" for node in nodes})
        print(f"{feature}: {dict(killers.most_common())}")
