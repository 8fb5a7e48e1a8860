"""Programs with features as graphs: well-formed, of the right version, and of the same meaning."""

from collections import Counter

import pytest

from harness.language.features import ALL, NONE, features_of
from harness.language.graph_features import lacking
from harness.language.lowering import lower, ssa
from harness.language.syntax.parser import parse
from harness.pictures.labels import labels_of
from harness.reduce.graph_passes import reduce_graph
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.executions import STANDARD_INPUTS
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from oracles.bounds import Bounds
from oracles.checks import check_graph
from oracles.closed_form import missing_proxies
from oracles.errors import InputError
from oracles.graph import FORMS, STRATEGIES, killed_by
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.ops import FIXED, OPS
from oracles.serialization import graph_from_json, graph_to_json
from tests.language.samples import TYPED_MEANINGS
from tests.oracles.samples import WITH_FEATURES
from tests.support import compilation_of, conclusive_runs, generated

CORNERS = (
    "p0: object?; while (true) { try { x = p0.f; break; } catch { y = y + 1; if (y > 2) { return y; } } } return x;",
    "try { repeat (p0) { repeat (p1) { x = x + throwing call(x); } } } catch (e) { return e * 10 + x; } return x;",
    "repeat (3) { try { try { continue; } finally { repeat (2) { @a = @a + 1; } } } finally { x = x + 1; } } return x;",
    "function f(n) { x = x + n; return x; } try { x = 5; return x; } finally { x = f(1); repeat (2) { @a = f; } }",
    "function f(n) { repeat (n) { s = s + 1; } return s; } repeat (p0) { x = f(2); s = s + x; } return s;",
    "try { try { throw(1); } finally { x = 1 / p0; } } catch (e) { return e; }",
    "try { synchronized (object#1) { x = @a guard (p0 < 1); } } catch (e) { return e; } return x;",
    "p0: short[]; p1: char[]; p0[1] = 40000; p1[1] = -1; return (p0[1] << 1) + (p1[1] >>> 1) + (p2 | 1);",
    "p0: int[]?; copy(p0, 2147483647, p0, p1, 1); fill(p0, p1, -2147483648, 1);",
    "p0: int[]; try { fill(p0, 0, -2147483648, 1); } catch { copy(p0, -2147483648, p0, 0, p1); }",
    "if (p0 < 1) { x = 1 / @b; } else { x = 2 % @b; } return x;",
    "for (i = 9; i > p0; i -= 2) { if (i == 5) { continue; } s = s + i; } return s + i;",
)


def agrees(program, index):
    compilation = Compilation(program, Runner())
    graph = compilation.graph
    assert check_graph(graph) == []
    assert not any(missing_proxies(Bounds(graph.derived(view_of)), Loops(graph)))
    value = graph_to_json(graph)
    assert graph_from_json(value).nodes == graph.nodes
    assert (value["version"] > 1) == bool(lacking(graph, NONE))
    assert not lacking(graph, features_of(program))
    setup = Setup(strategy=STRATEGIES[index % 3], form=FORMS[index // 3 % 3], read_elimination=index % 2 == 1)
    return compilation, conclusive_runs(compilation, setup)


TYPED = [text for text, _, _ in TYPED_MEANINGS]


@pytest.mark.parametrize("text", [*WITH_FEATURES, *CORNERS, *TYPED])
def test_a_program_and_its_graph_agree(text):
    for index in (0, 7):
        assert agrees(parse(text), index)[1] == STANDARD_INPUTS


def test_generated_programs_agree_with_their_graphs_and_reach_every_op():
    programs = [program for feature in sorted(ALL) for program in generated(3, 3, frozenset([feature]))]
    programs += generated(30, 3, ALL) + [parse(text) for text in (*WITH_FEATURES, *CORNERS, *TYPED)]
    ops, conclusive = set(), 0
    for index, program in enumerate(programs):
        compilation, runs = agrees(program, index)
        conclusive += runs
        floated = compilation.floated("reference").graph
        for graph in (compilation.graph, floated, compilation.prepared(floated, "floating-writes")):
            ops.update(node.op for node in graph.nodes.values())
            assert all(labels_of(graph).values())
    assert ops == set(OPS)
    assert conclusive > 0.8 * STANDARD_INPUTS * len(programs)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("p0: object; p0.f = p0.g;", {"check": 0, "field_address": 2}),
        ("p0: object?; p0.f = 1;", {"check": 1, "if": 0}),
        ("p0: int[]?; try { x = p0[p1]; } catch { }", {"check": 0, "if": 2, "read": 2}),
        ("synchronized (object#0) { if (p0) { return 1; } throwing call(); }", {"monitor_exit": 3, "throw": 1}),
        ("function f() { @a = 1; } f(); f();", {"write": 2, "call": 0}),
        ("x = @a; while (true) { @a = x; }", {"return": 0, "loop_exit": 0, "loop_end": 1}),
    ],
)
def test_shapes(text, counts):
    compilation = compilation_of(text)
    ops = Counter(node.op for node in compilation.graph.nodes.values())
    assert {op: ops[op] for op in counts} == counts
    assert compilation.run(Setup(form="closed")).violations == []


def test_a_constant_index_overlaps_all_the_elements():
    graph = lower(parse("p0: int[]; p0[1] = p0[2]; p0[p1 & 7] = p0[1]; fill(p0, 0, 1, 0);"))
    kills = [killed_by(node) for node in graph.nodes.values() if node.op in ("write", "fill")]
    assert kills == [("int[1]", "int[]"), *[("int[]", "int[1]", "int[2]")] * 2]


@pytest.mark.parametrize(
    "text",
    [
        "x = @a; while (true) { @b = x; @a = 1; }",
        "p0, p1: object; x = p0.f; p1.f = 1; return x;",
        "p0: int[]; x = p0[1]; p0[p1 & 7] = 1; return x;",
        "p0: int[]; x = p0[1]; copy(p0, 0, p0, 1, 1); return x;",
        "$v: volatile int; x = $f; y = $v; return x;",
        "x = $f; synchronized (object#0) { } return x;",
        "x = $f; try { throwing call(); } catch { return x; } return 0;",
    ],
)
def test_the_control_fails_past_each_sort_of_kill(text):
    violations = compilation_of(text).run(Setup(scheduler="unaware", strategy="latest")).violations
    assert [violation.kind for violation in violations] == ["stale-read"]


@pytest.mark.parametrize("floated", [False, True])
def test_graphs_with_features_are_reduced(floated):
    def fails(graph):
        return bool(Compilation(graph, Runner()).run(setup).violations)

    setup = Setup(scheduler="unaware", strategy="latest", form="closed")
    compilations = [compilation_of(text) for text in WITH_FEATURES]
    graphs = [each.run(setup).graph if floated else each.graph for each in compilations if each.run(setup).violations]
    assert len(graphs) > 4
    for graph in graphs:
        small = reduce_graph(graph, fails)
        assert fails(small)
        assert sum(node.op in FIXED for node in small.nodes.values()) <= 9


def test_the_node_limit_holds_for_a_lowered_graph(monkeypatch):
    monkeypatch.setattr(ssa, "MAX_NODES", 20)
    lower(parse("@a = @a + 1;" * 5))
    with pytest.raises(InputError, match="more than 20 nodes"):
        lower(parse("@a = @a + 1;" * 6))


@pytest.mark.parametrize("scheduler", ["modern", "splitting"])
def test_the_models_of_graal_take_the_newest_features(scheduler):
    for text in TYPED:
        assert conclusive_runs(compilation_of(text), Setup("modern", scheduler))
