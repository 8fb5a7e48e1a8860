"""How surely the judge of phases convicts a wrong value."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from time import process_time
from typing import Final

from msgspec.structs import replace

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language.evaluator import evaluate, machine_for
from harness.language.features import ALL, NONE
from harness.language.lowering import lower
from harness.language.tree import Program
from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers import reference
from oracles.checks import check_graph, judge_phase
from oracles.equivalence import Counterexample, find_counterexample
from oracles.execution import Deoptimized, Unrunnable, execute
from oracles.graph import Graph, Node
from oracles.machine import CallEffect, Inconclusive, Machine, Outcome
from oracles.ops import Opcode
from oracles.values import wrap

_OPERATORS: Final[tuple[tuple[Opcode, ...], ...]] = (
    ("add", "sub", "mul", "xor", "and", "or", "shl", "shr", "ushr"),
    ("less", "equal"),
)
_RANDOM_RUNS: Final = 200
_EFFORT: Final = 5


def corruptions(seed: int) -> Iterator[tuple[str, Program, Graph, Graph]]:
    """What was changed, a program, its graph, and the `reference` phase's result with one well-formed change."""
    source = random.Random(seed)
    for index in count():
        program = generate(seeded(seed, index), ALL if index % 2 else NONE)
        before = lower(program)
        after = float_reads(before)
        what = ("a constant", "an operator", "a stored value")[index % 3]
        changes = list(_changes(what, after, source))
        source.shuffle(changes)
        graphs = (Graph({**after.nodes, node.id: node}) for node in changes)
        if wrong := next((graph for graph in graphs if not check_graph(graph)), None):
            yield what, program, before, wrong


def _changes(what: str, graph: Graph, source: random.Random) -> Iterator[Node]:
    ints = [id for id, node in graph.nodes.items() if node.op in ("const", "param", *_OPERATORS[0]) and not node.type]
    for node in graph.nodes.values():
        if what == "a constant" and node.value is not None and not node.type:
            yield replace(node, value=wrap(node.value + source.choice((-1, 1, 1, 2, 256))))
        elif what == "an operator":
            for family in (family for family in _OPERATORS if node.op in family):
                yield replace(node, op=source.choice([op for op in family if op != node.op]))
        elif what == "a stored value" and node.op == "write" and graph.nodes[node.inputs[0]].type in (None, "int"):
            yield from (replace(node, inputs=(node.inputs[0], id)) for id in ints if id != node.inputs[1])


def shows_on_random_inputs(program: Program, before: Graph, after: Graph, runs: int = _RANDOM_RUNS) -> bool:
    """A second opinion that shares no search with the judge: the evaluator against the `reference` scheduler."""
    source, schedule = random.Random(1), reference.schedule(after, "latest")
    parameters = {node.index for node in before.nodes.values() if node.index is not None}

    def seen(outcome: Outcome, machine: Machine) -> object:
        calls = [effect for effect in outcome.effects if isinstance(effect, CallEffect)]
        heap = machine.heap
        pools = [heap.objects.get(reference) or heap.arrays.get(reference) for reference in heap.pooled]
        return outcome.result, outcome.thrown, calls, outcome.memory, heap.statics, pools

    for _ in range(runs if parameters else 1):
        inputs = {index: source.randint(-2, source.choice((3, 3, 12, 300))) for index in parameters}
        old, new = machine_for(program, 500), machine_for(program, 10_000)
        try:
            wanted = evaluate(program, inputs, old)
        except Inconclusive:
            continue
        try:
            found = execute(after, schedule, inputs, new, before)
        except (Inconclusive, Unrunnable):
            return True
        if not (wanted.thrown if isinstance(found, Deoptimized) else seen(wanted, old) == seen(found, new)):
            return True
    return False


def phases(corrupted: int = 1000, seed: int = 0) -> None:
    """Corrupts one value of a right phase's result. Each that passes gets two further searches for a difference."""
    counts: Counter[str] = Counter()
    seconds = 0.0
    for number, (what, program, before, after) in enumerate(islice(corruptions(seed), corrupted)):
        start = process_time()
        verdict = judge_phase(before, after)
        seconds += process_time() - start
        if verdict.violations:
            counts["convicted"] += 1
        elif verdict.tested is None:
            counts["proven to change nothing"] += 1
        elif shows_on_random_inputs(program, before, after):
            counts["MISSED, and shown by random inputs"] += 1
            print(f"missed {what} in corruption {number}")
        elif isinstance(found := find_counterexample(before, after, _EFFORT), Counterexample):
            counts[f"MISSED, and shown by {_EFFORT} times the search"] += 1
            print(f"missed {what} in corruption {number}: {found.outcome}")
        else:
            counts["no search finds a difference" if verdict.tested else "no run ends"] += 1
    for outcome, number in counts.most_common():
        print(f"{number:6,} {outcome}")
    print(f"{1000 * seconds / corrupted:.0f} CPU ms for each verdict")
