"""Right graphs and schedules, for the tests to spoil: a few written by hand, the rest generated from seeds."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import count, islice

import pytest
from msgspec.structs import replace

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.evaluator import evaluate, machine_for
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.subjects.analysis.cleanup import clean_up, in_form
from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers import reference
from oracles.execution import Unrunnable, difference, execute
from oracles.graph import FORMS, STRATEGIES, Graph, Node
from oracles.machine import Inconclusive, Machine

HANDWRITTEN = (
    "x = @a; if (p0 < 2) { @a = 1; } else { @b = 2; } y = @a; @a = 3; return x + y;",
    "@a = 1; x = @a; repeat (p0) { y = y + @a; if (p1 == 1) { @a = y; continue; } call[b](y); } return x + y + @a;",
    "@b = 4; o: repeat (p0) { repeat (p1) { x = @a + @b; @a = x; if (p2 == 1) { break o; } } } return x + @a;",
    "x = @a[p1] guard (p0 < 9); if (p0 < 2) { y = @final guard (p1 < 9); @b = y state(x); } call() state(x); return y;",
    "x = @a; switch (p0) { case 0 { call[a](); } case 1 { @b = x; } default { y = call(x); } } return @a[y] + @b;",
    "x = @b; if (p0 < 2) { repeat (p1) { @a = x; } repeat (p2) { y = y + @b; } } @b = 1; return y + @a;",
)
WITH_FEATURES = (
    "p4, p5: object?; x = p4.f; if (p0 < 2) { p5.f = 1; } $s = x; return p4.f + p5.g + $s;",
    "p4: int[]?; x = p4[p1]; for (i = 0; i < p0; i += 1) { p4[i + 7] = x / p2; } return x % p3 + p4.length;",
    "a: byte[]; a = new byte[p5]; a[0] = 200; x = a[0]; fill(a, 0, p1, 3); return x + a[0] + clone(a)[p1];",
    "p4: int[]; x = p4[1]; y = p4[p1]; if (p0 < 2) { copy(p4, p5, int[]#1, 0, 3); } return x + y + p4[1] >> 1;",
    "$v: volatile int; r = new object; x = $s; repeat (p0) { y = y + $v + r.f; $v = y; r.f = x; } return x + y;",
    "p5: object?; x = @a; synchronized (p5) { y = @a guard (p1 < 2); if (p0 < 1) { return y; } @a = 1; } return x;",
    "x = @a; try { repeat (p0) { y = throwing call[a](p1); @b = y; } } catch (e) { return e + x; } return x + @a;",
    "p4: object?; function f(r: object) { try { return r.f; } finally { r.f = 2; } } x = f(p4); throw(x + p4.f);",
)
INPUTS = (
    {0: 2, 1: 1, 2: 0, 3: 3, 4: 1, 5: 1},
    {0: 0, 1: 2, 2: 1, 3: 1, 4: -1, 5: 3},
    {0: 1, 1: 2, 2: 2, 3: 0, 4: 0, 5: -1},
    {0: 1, 1: 3, 2: 1, 3: 2, 4: 1, 5: 4},
)
# The number of paths grows exponentially with this.
MAX_STATEMENTS = 9


class Sample:
    """One program through the `reference` pipeline. Its graphs are new, so nothing derived from them is shared."""

    def __init__(self, program: tree.Program, form="closed", strategy="latest"):
        self.program, self.strategy = program, strategy
        lowered, floated, prepared, schedule = _pipeline(program, form, strategy)
        self.lowered, self.floated, self.graph = Graph(lowered), Graph(floated), Graph(prepared)
        self.schedule = {block: list(nodes) for block, nodes in schedule.items()}

    @cached_property
    def outcomes(self):
        """What the program does on each of `INPUTS` on which its run is conclusive."""
        outcomes = []
        for inputs in INPUTS:
            with suppress(Inconclusive):
                outcomes.append((inputs, evaluate(self.program, inputs, self.machine())))
        return outcomes

    def machine(self) -> Machine:
        return machine_for(self.program, fuel=30)

    def runs_differently(self, schedule, graph=None, *, counts_writes=True) -> bool:
        """A write that is overwritten unseen matters to a scheduler, and not to a phase."""
        for inputs, expected in self.outcomes:
            try:
                found = execute(graph or self.graph, schedule, inputs, self.machine(), self.lowered)
                if difference(expected, found if counts_writes else replace(found, effects=expected.effects)):
                    return True
            except Inconclusive:
                continue
            except Unrunnable:
                return True
        return False


@cache
def _pipeline(program, form, strategy):
    lowered = lower(program)
    floated = float_reads(lowered)
    prepared = in_form(clean_up(floated), form)
    return lowered.nodes, floated.nodes, prepared.nodes, reference.schedule(prepared, strategy)


@cache
def _programs(batch: str) -> list[tree.Program]:
    if batch == "handwritten":
        return [parse(source) for source in HANDWRITTEN]
    if batch == "features":
        return [parse(source) for source in WITH_FEATURES]
    programs = (generate(seeded(7, index)) for index in count())
    return list(islice((program for program in programs if tree.size(program) <= MAX_STATEMENTS), 60))


def samples(batch: str) -> Iterator[Sample]:
    for n, program in enumerate(_programs(batch)):
        form = FORMS[n // 3 % 3] if batch == "generated" else "closed"
        yield Sample(program, form, STRATEGIES[(n + 1) % 3])


# Mutation testing leaves out the generated batch, since every survivor pays for all the tests.
each_batch = pytest.mark.parametrize("batch", ["handwritten", "features", "generated"])


def sample(source: str, **options) -> Sample:
    return Sample(_parse(source), **options)


_parse = cache(parse)

_LISTS = ("inputs", "next", "ends", "kills", "replaces")


def written(text: str) -> Graph:
    """A graph with a node on each line, as in `3 write location=a inputs=1,2 next=4`."""
    nodes = []
    for line in text.strip().splitlines():
        id, op, *settings = line.split()
        fields = {}
        for name, listed in (setting.split("=") for setting in settings):
            values = [
                value if name in ("location", "kills", "type", "name", "source") else int(value)
                for value in listed.split(",")
            ]
            fields[name] = tuple(values) if name in _LISTS else values[0]
        nodes.append(Node(int(id), op, **fields))
    return Graph(nodes)


def edited(graph: Graph, node: int, **fields) -> Graph:
    return Graph({**graph.nodes, node: replace(graph.nodes[node], **fields)})


def extended(graph: Graph, text: str) -> Graph:
    """The graph with the written nodes added, or in place of those with their ids."""
    return Graph({**graph.nodes, **written(text).nodes})


def with_op(graph: Graph, *ops: str) -> list[Node]:
    return [node for node in graph.nodes.values() if node.op in ops]


def without(schedule, node):
    return {block: [other for other in listed if other != node] for block, listed in schedule.items()}


def inserted(schedule, node, block, position):
    return {**schedule, block: [*schedule[block][:position], node, *schedule[block][position:]]}


def place_of(schedule, node):
    return next((block, listed.index(node)) for block, listed in schedule.items() if node in listed)


def dropped(graph: Graph, *ids: int) -> Graph:
    return Graph({id: node for id, node in graph.nodes.items() if id not in ids})


def unwitnessed(violations):
    """Without the inputs on which execution confirmed a wrong check."""
    return [replace(v, inputs=None, outcome=None) if v.kind == "wrong-check" else v for v in violations]
