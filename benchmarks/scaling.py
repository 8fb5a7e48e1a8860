"""How time and memory grow with a graph's size and with the depth of its loops."""

import gc
import sys
import time
import tracemalloc
from collections.abc import Callable
from itertools import count, pairwise
from typing import Any

from harness.collector import collect_rarely
from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import edits, tree
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.reduce.reduction import reduce
from harness.subjects.analysis.cleanup import clean_up, in_form
from harness.subjects.catalogue import PHASES, SCHEDULERS
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, variant_of
from harness.targets.pipeline.target import Pipeline
from harness.targets.target import Failure, Job
from oracles.checks import check_phase, check_schedule
from oracles.graph import Graph


def growth() -> None:
    """The cost of each tenfold step from 600 to 60,000 nodes, with the collector set as the command line sets it."""
    collect_rarely()
    for shape, program_of in (("generated programs in a row", _generated), ("reads used at the very end", _far_reads)):
        per_unit = len(lower(program_of(600)).nodes) / 600
        sizes, stages = zip(*(_stages(program_of(round(n / per_unit))) for n in (600, 6000, 60_000)), strict=True)
        print(f"{shape}: {', '.join(map(str, sizes))} nodes")
        for name in stages[0]:
            by_size = [each[name] for each in stages]
            # The sizes take turns, since a shared machine's speed drifts.
            seconds = [min(column) for column in zip(*([*map(_seconds, by_size)] for _ in range(4)), strict=True)]
            time_steps, line_steps, memory_steps = (
                ", ".join(f"x{larger / smaller:.1f}" for smaller, larger in pairwise(costs))
                for costs in (seconds, [*map(_lines_run, by_size)], [*map(_peak_bytes, by_size)])
            )
            print(f"  {name}: time {time_steps}; lines run {line_steps}; memory {memory_steps};", end=" ")
            print(f"{seconds[-1]:.2f} s at the largest")


def _generated(units: int) -> tree.Program:
    """The same few programs over and over, so that only the size differs. Their results add up in `sum`."""

    def summed(node: Any) -> Any:
        return (
            tree.Assign("sum", tree.Binary("add", tree.Local("sum"), node.value))
            if isinstance(node, tree.Return)
            else node
        )

    pieces = [edits.map_program(generate(seeded(0, index)), summed).body for index in range(5)]
    return tree.Program(
        (*(statement for unit in range(units) for statement in pieces[unit % 5]), tree.Return(tree.Local("sum")))
    )


def _far_reads(units: int) -> tree.Program:
    pieces = (f"s = s + @a[{n}] + @b[{n}]; if (p0 < {n}) {{ @a = 1; }} repeat (p1) {{ @c = 1; }}" for n in range(units))
    return tree.Program((*(statement for piece in pieces for statement in parse(piece).body), *parse("return s;").body))


def _stages(program: tree.Program) -> tuple[int, dict[str, Callable[[], object]]]:
    """Each stage gets fresh copies of its graphs, so that it pays for all its analyses."""
    graph = lower(program)
    floated = PHASES["reference"](graph, frozenset())
    prepared = in_form(clean_up(floated), "open")
    schedule = SCHEDULERS["reference"](prepared, "latest-out-of-loops", frozenset())
    assert not check_phase(graph, floated) + check_schedule(prepared, schedule)
    stages: dict[str, Callable[[], object]] = {
        "lowering": lambda: lower(program),
        "reference phase and clean-up": lambda: in_form(
            clean_up(PHASES["reference"](Graph(graph.nodes), frozenset())), "open"
        ),
        "reference scheduler": lambda: SCHEDULERS["reference"](
            Graph(prepared.nodes), "latest-out-of-loops", frozenset()
        ),
        "phase oracles": lambda: check_phase(Graph(graph.nodes), Graph(floated.nodes)),
        "schedule oracles": lambda: check_schedule(Graph(prepared.nodes), schedule),
    }
    return len(graph.nodes), stages


def _forget_control_flow() -> None:
    """The last few control flows are remembered, and small ones push them out."""
    for text in ("if (p0) { }", "repeat (p0) { }"):
        Compilation(parse(text), Runner()).run(Setup())
    gc.collect()


def _seconds(stage: Callable[[], object]) -> float:
    """The best of as many runs as fit a moment."""
    times: list[float] = []
    while sum(times) < 0.1 and len(times) < 5:
        _forget_control_flow()
        began = time.process_time()
        stage()
        times.append(time.process_time() - began)
    return min(times)


def _lines_run(stage: Callable[[], object]) -> int:
    """The work itself, which neither the processor's caches nor the machine's load can change."""
    _forget_control_flow()
    lines = count()

    def trace(*event: object) -> Any:
        next(lines)
        return trace

    sys.settrace(trace)
    stage()
    sys.settrace(None)
    return next(lines)


def _peak_bytes(stage: Callable[[], object]) -> int:
    _forget_control_flow()
    tracemalloc.start()
    stage()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def nests() -> None:
    """The schedulers that took exponential time in Java, on loops nested in one arm of an `if`."""
    for depth in (20, 40):
        text = "x = @a; if (p0) {" + "repeat (p1) { @b = @b + 1; " * depth + "}" * depth + "} return x + @b;"
        graph = Compilation(parse(text), Runner()).run(Setup()).graph
        assert graph is not None
        for name in ("killmap", "killset", "locationset"):
            seconds = _seconds(lambda: SCHEDULERS[name](Graph(graph.nodes), "latest-out-of-loops", frozenset()))  # noqa: B023
            print(f"{name}, depth {depth}: {seconds * 1000:.1f} ms")


def reduction(cases: int = 20) -> None:
    """Reduces failures of about 200 statements, made by joining generated programs."""
    results, session = [], Pipeline().open()
    for seed in count():
        pieces = (generate(seeded(seed, index)).body[:-1] for index in count())
        body: tree.Body = ()
        while tree.size(tree.Program(body)) < 200:
            body += next(pieces)
        program = tree.Program((*body, tree.Return(tree.Binary("add", tree.Local("x"), tree.Local("far")))))
        setup = (Setup(scheduler="killset"), Setup(scheduler="killmap"), Setup("nodewise"))[seed % 3]
        for seen in session.result(Job(program, variant_of(setup))).observations:
            began = time.process_time()
            reduced = reduce(program, seen, Pipeline(), session.run)
            assert reduced is not None and isinstance(reduced.source, tree.Program) and isinstance(seen.what, Failure)  # noqa: PT018
            results.append((time.process_time() - began, tree.size(reduced.source), len(seen.what.defects)))
        if len(results) == cases:
            break
    for label, chosen in (
        ("one cause", [r for r in results if r[2] == 1]),
        ("several", [r for r in results if r[2] > 1]),
    ):
        if times := sorted(seconds for seconds, _, _ in chosen):
            print(
                f"{label}: {len(times)} failures, median {times[len(times) // 2]:.2f} s, worst {times[-1]:.2f} s,",
                end=" ",
            )
            print(f"at most {max(size for _, size, _ in chosen)} statements")
