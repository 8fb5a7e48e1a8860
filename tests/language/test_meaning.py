"""The evaluator against values worked out by hand, and lowering against the evaluator."""

from collections import Counter

import pytest

from harness.language.evaluator import evaluate
from harness.language.lowering import lower
from harness.language.syntax.parser import parse
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.executions import STANDARD_INPUTS
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.bounds import Bounds
from oracles.checks import check_graph
from oracles.closed_form import missing_proxies
from oracles.graph import FORMS, STRATEGIES
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.machine import Inconclusive
from oracles.serialization import graph_from_json, graph_to_json
from oracles.values import OUT_OF_BOUNDS
from tests.support import compilation_of, conclusive_runs, generated


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("return x;", 0),
        ("x = 1;", 0),
        ("return 2147483647 + 1;", -2147483648),
        ("return 1 + 2 * 3 ^ 4;", 3),
        ("return @a[1] - @a[9];", 0),
        ("x = @a; call[b](); return @a - x;", 0),
        ("x = @a; call(); return @a - x;", 1000),
        ("x = @final; call(); return @final - x;", 0),
        ("return @a - call[a]() * 0 - @a;", -1000),
        ("repeat (p0) { x = x + 2; } return x;", 6),
        ("n = 2; repeat (n) { n = 9; x = x + 1; continue; } return x;", 2),
        ("repeat (-1) { return 5; } return 1;", 1),
        ("do { x = x + 1; continue; } while (x < p0); return x;", 3),
        ("o: while (true) { while (true) { x = x + 1; if (x >= 4) { break o; } continue o; } } return x;", 4),
        ("repeat (2) { l: { if (x > 0) { break l; } x = 5; } x = x + 1; } return x;", 7),
        ("repeat (2) { l: { break; } x = 5; } return x;", 0),
        ("switch (p0 - 2) { case 0 { return 1; } case 1 { return 2; } default { return 3; } }", 2),
        ("switch (-1) { case 0 { return 1; } default { return 3; } }", 3),
        ("while (p0 != x) { x = x + 1; } return x;", 3),
        ("x = 1; repeat (p0) { t = x; x = y; y = t; } return x * 10 + y;", 1),
    ],
)
def test_programs_mean_what_they_say_and_so_do_their_graphs(text, result):
    assert evaluate(parse(text), {0: 3}).result == result
    assert conclusive_runs(compilation_of(text), Setup(form="closed")) >= STANDARD_INPUTS - 1  # One row is negative.


def test_an_endless_loop_is_inconclusive():
    with pytest.raises(Inconclusive):
        evaluate(parse("while (true) { }"), {})


def test_a_failed_guard_throws():
    outcome = evaluate(parse("return @a guard (p0 < 0);"), {})
    assert (outcome.thrown, outcome.result) == (True, OUT_OF_BOUNDS)


def test_lowering_is_well_formed_loop_closed_and_survives_json():
    for program in generated(400):
        graph = lower(program)
        assert check_graph(graph) == []
        assert not any(missing_proxies(Bounds(view_of(graph)), Loops(graph)))
        assert all(len(node.ends) > 1 for node in graph.nodes.values() if node.op == "merge")
        assert graph_from_json(graph_to_json(graph)).nodes == graph.nodes


def test_the_reference_pipeline_computes_what_the_program_does():
    conclusive = 0
    for index, program in enumerate(generated(450, seed=1)):
        setup = Setup(strategy=STRATEGIES[index % 3], form=FORMS[index // 3 % 3], read_elimination=index % 2 == 1)
        conclusive += conclusive_runs(Compilation(program, Runner()), setup)
    assert conclusive > 0.9 * 450 * STANDARD_INPUTS


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("repeat (p0) { if (p1) { continue; } else { continue; } }", {"loop_end": 2, "merge": 0}),
        ("repeat (p0) { if (p1) { } }", {"loop_end": 1, "merge": 1}),
        ("repeat (p0) { break; }", {"loop_begin": 0, "loop_exit": 0}),
        ("o: repeat (p0) { repeat (p1) { if (p2) { break o; } } }", {"loop_exit": 4}),
        ("x = @a guard (p0 < 1); @a = x state(x);", {"guard": 1, "frame_state": 1}),
    ],
)
def test_shapes(text, counts):
    ops = Counter(node.op for node in lower(parse(text)).nodes.values())
    assert {op: ops[op] for op in counts} == counts


def test_a_loop_is_left_at_the_branch_and_not_at_the_break():
    nodes = lower(parse("repeat (p0) { if (p1) { @a = 1; break; } }")).nodes.values()
    (write,) = (node for node in nodes if node.op == "write")
    assert [node.op for node in nodes if write.id in node.next] == ["loop_exit"]
