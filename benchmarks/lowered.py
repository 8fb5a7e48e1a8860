"""Whether the graphs of programs with features mean what the programs do, and can expose a scheduler."""

import json
import subprocess
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import mentions, tree
from harness.language.digest import DigestingMachine, visible_cells
from harness.language.emit.java import standalone
from harness.language.emit.js import script
from harness.language.evaluator import evaluate
from harness.language.features import ALL, FEATURES, features_of
from harness.language.runs import LONG_FUEL, expected_runs
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.execution import Deoptimized, difference, execute
from oracles.graph import FORMS, STRATEGIES
from oracles.inputs import input_rows
from oracles.machine import Inconclusive, Inputs, Outcome
from oracles.violations import StaleRead

_RUNNER = """
for (const [text, rows] of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
    const digest = new Function(text + "; return digest;")();
    console.log(JSON.stringify(rows.map((row) => digest(...row))));
}
"""


def digests(java_home: Path, programs: int = 5000, rows: int = 2, seed: int = 1) -> None:
    """With all features, the evaluator's digests against `reference`'s schedules, Java's interpreter and node's."""
    counts, compared = Counter[str](), list[tree.Program]()
    for index in count():
        program = generate(seeded(seed, index), ALL)
        if not features_of(program):
            continue
        setup = Setup(strategy=STRATEGIES[index % 3], form=FORMS[index // 3 % 3])
        compilation, parameters = Compilation(program, Runner(), trusts_reference=True), mentions.parameters(program)
        every_row = input_rows(parameters)
        chosen = {every_row[(index + row) % len(every_row)] for row in range(rows)}
        verdicts = [_verdict(compilation, program, setup, dict(zip(parameters, row, strict=True))) for row in chosen]
        counts.update(verdicts)
        if "differ" in verdicts:
            print(f"program {index} differs")
        if "equal" in verdicts or "differ" in verdicts:
            compared.append(program)
        if len(compared) == programs:
            break
    print(f"{programs:,} programs; runs of schedules: {dict(counts)}", flush=True)
    right = sum(_right_in_java(java_home, compared[start : start + 500]) for start in range(0, programs, 500))
    print(f"{right:,} of them have every digest right under -Xint", flush=True)
    right = sum(_right_in_node(compared[start : start + 500]) for start in range(0, programs, 500))
    print(f"{right:,} of them have every digest right under node --jitless")


def _right_in_node(programs: list[tree.Program]) -> int:
    runs = [expected_runs(program) for program in programs]
    asked = [
        (script(program).text, [run.arguments for run in some]) for program, some in zip(programs, runs, strict=True)
    ]
    done = subprocess.run(
        ["node", "--jitless", "-e", _RUNNER], input=json.dumps(asked), capture_output=True, text=True, check=True
    )
    answers = map(json.loads, done.stdout.splitlines())
    return sum(answer == [run.digest for run in some] for answer, some in zip(answers, runs, strict=True))


def _right_in_java(home: Path, programs: list[tree.Program]) -> int:
    """The first wrong program ends its batch, and says what is wrong."""
    sources = {f"Case{n}": standalone(program, f"Case{n}", rounds=1) for n, program in enumerate(programs)}
    calls = "".join(f"{name}.main(none);\n" for name in sources)
    sources["All"] = f"class All {{ public static void main(String[] none) {{\n{calls}}} }}"
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources.items():
            Path(folder, f"{name}.java").write_text(source)
        subprocess.run([home.absolute() / "bin/javac", *(f"{name}.java" for name in sources)], cwd=folder, check=True)
        java = [str(home.absolute() / "bin/java"), "-Xint", "All"]
        done = subprocess.run(java, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout.splitlines()[-1:], done.stderr)
    return done.stdout.count("All results are right.")


def _verdict(compilation: Compilation, program: tree.Program, setup: Setup, inputs: Inputs) -> str:
    run = compilation.run(setup)
    assert run.graph is not None and run.schedule is not None  # noqa: PT018
    ours, theirs = (DigestingMachine(visible_cells(program), LONG_FUEL, mentions.layout(program)) for _ in range(2))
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
