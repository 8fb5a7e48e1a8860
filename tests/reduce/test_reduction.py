import pytest

from harness.language import edits, tree
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render, render_inline
from harness.language.validity import is_valid
from harness.reduce.problem import InBatches
from harness.reduce.program_passes import reduce_program
from harness.reduce.reduction import reduce
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.divergence import Comparer
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup, sides_of
from harness.targets.pipeline.target import Pipeline
from oracles.checks import check_graph
from oracles.ops import FIXED
from tests.support import generated, reduced

SETUPS = [Setup(scheduler="killset"), Setup(scheduler="iterative"), Setup("nodewise"), Setup("blockwise")]


def failure_of(source, setup):
    found = diagnose(Compilation(source, Runner()), setup, executing=False)
    return found and found[0]


def setup_of(result):
    return sides_of(result.observation.variant)[0]


def failing(setup, count):
    cases = ((program, failure_of(program, setup)) for program in generated(1500, seed=5))
    return [next(case for case in cases if case[1] and len(case[1].defects) == 1) for _ in range(count)]


@pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: setup.name)
def test_reduction_keeps_the_cause_and_is_small_deterministic_and_1_minimal(setup):
    for program, failure in failing(setup, 6):
        result = reduced(program, setup)
        small = result.source
        assert failure_of(small, setup_of(result)) == failure
        assert tree.size(small) <= 8, render(small)
        assert reduced(program, setup).source == small
        for less in edits.program_variants(
            small, edits.each_statement(lambda statement: ((), *tree.bodies(statement)))
        ):
            assert not is_valid(less) or failure_of(less, setup_of(result)) != failure


def test_a_large_case_collapses_in_few_steps():
    noise = "y = @b + y; if (p1 < y) { @b = y; } else { repeat (p2) { @c = @c + 1; } } " * 20
    program, tried = parse(f"x = @a; {noise} if (p0) {{ call(); }} {noise} return x + y;"), []
    failure = failure_of(program, SETUPS[0])
    small = reduce_program(program, lambda case: tried.append(case) or failure_of(case, SETUPS[0]) == failure)
    assert (tree.size(program), tree.size(small)) == (204, 4)
    assert len(tried) < 200


def test_while_becomes_repeat_and_the_witness_gets_inputs():
    setup = Setup(scheduler="killmap")
    program = parse("x = @a; while (p0 < 0) { @a = 5; } return x;")
    result = reduced(program, setup)
    assert render_inline(result.source) == "x = @a; repeat (p0) { @a = 0; } return x;"
    assert result.observation.witness["inputs"] == {"p0": 1}


def test_a_divergence_keeps_its_class():
    old, new = Setup(scheduler="killmap"), Setup(scheduler="killset")
    program = parse("@b = 2; @a = 1; x = @a; if (p0) { @c = @b; } repeat (p1) { } return x;")
    small = reduced(program, old, new).source
    assert tree.size(small) == 3
    assert Comparer(Compilation(small, Runner())).diverge(old, new).cls == "quality"


@pytest.mark.parametrize("floated", [True, False])
def test_bare_graphs_are_reduced(floated):
    setup = Setup(scheduler="killset", form="closed")
    for program, failure in failing(setup, 8):
        graph = Compilation(program, Runner()).run(setup).graph if floated else lower(program)
        result = reduced(graph, setup)
        small = result.source
        assert check_graph(small) == []
        assert failure_of(small, setup_of(result)) == failure
        assert sum(node.op in FIXED for node in small.nodes.values()) <= 16, render(program)


def test_a_case_that_does_not_fail_is_not_reduced():
    seen = reduced(parse("x = @a; @a = 1; return x;"), Setup(scheduler="unaware")).observation
    assert reduce(parse("return @a;"), seen, Pipeline(), Pipeline().open().run) is None


@pytest.mark.parametrize("size", [1, 7, 64])
def test_the_size_of_a_batch_changes_no_result(size):
    ((program, failure),) = failing(SETUPS[0], 1)

    def keeps(case):
        return failure_of(case, SETUPS[0]) == failure

    assert reduce_program(program, InBatches(lambda batch: map(keeps, batch), size)) == reduce_program(program, keeps)


@pytest.mark.parametrize(
    "text",
    [
        "$s: long; x = $s * 3L + to_long(p0); call(); $s = x + 1L;",
        "p0: object[]; r = p0[1]; n = hash(byte[]#0) + get_short(int[]#1, 2); call(); r.f = n;",
    ],
)
def test_a_graph_keeps_its_types_while_it_is_reduced(text):
    graph, setup = lower(parse(text)), Setup(scheduler="unaware")
    small = reduced(graph, setup).source
    assert check_graph(small) == []
    assert len(small.nodes) < len(graph.nodes) - 2
    assert failure_of(small, setup).kind == "stale-read"
