"""Execution convicts a phase that changes what can be observed, and passes one that does not.

A phase's result is written here as a second program, lowered and floated.
"""

from itertools import islice

import pytest

from benchmarks.phases import corruptions, shows_on_random_inputs
from harness.subjects.analysis.cleanup import redirected
from oracles import equivalence
from oracles.checks import check_schedule, judge_phase
from oracles.extremes import earliest_schedule, latest_schedule
from oracles.graph import Graph
from tests.oracles.samples import dropped, each_batch, edited, extended, sample, samples, with_op, written

ALIKE = {
    "folded constants": ("return p0 + 1 + 2;", "return p0 + 3;"),
    "a dead write": ("@a = 1; @a = 2; return 0;", "@a = 2; return 0;"),
    "writes exchanged": ("@a = 1; @b = 2; call(); return 0;", "@b = 2; @a = 1; call(); return 0;"),
    "an unrolled loop": ("repeat (2) { @a = @a + p0; } return 0;", "@a = @a + p0; @a = @a + p0; return 0;"),
    "an object that does not escape": (
        "$o: object; r = new object; r.f = p0; synchronized (r) { $o = new object; } call(); return r.f;",
        "$o: object; $o = new object; call(); return p0;",
    ),
    "a check that another implies": (
        "if (0 < p0) { return 7 / p0; } return 0;",
        "if (p0 < 1) { return 0; } return 7 / p0;",
    ),
    "a reference that is never null": (
        ".n: object; p0: object; repeat (p1) { s = s + p0.n.f; } return s;",
        ".n: object; p0: object; x = p0.n.f; repeat (p1) { s = s + x; } return s;",
    ),
    "an int beside a long": ("$l: long; $l = 4294967297L; return p0 + 0;", "$l: long; $l = 4294967297L; return p0;"),
    "a guard that fails early": (
        "@b = 1; @b = 2; return @a guard (p0 < 1);",
        "x = @a guard (p0 < 1); @b = 2; return x;",
    ),
}
DIFFERENT = {
    "one value of a parameter": ("if (p0 + 77 == 4000) { @a = 1; } return 0;", "if (p0 + 77 == 4000) { } return 0;"),
    "one value in memory": ("if (@a == 5) { return 1; } return 0;", "if (@a == 5) { return 2; } return 0;"),
    "one value of a narrow element": ("if (char[]#0[0] == 77) { return 1; } return 0;", "return 0;"),
    "one value after a call": (
        "call(); if ($s == 5) { return 1; } return 0;",
        "call(); if ($s == 5) { return 2; } return 0;",
    ),
    "one result of a call": ("if (call() == 99) { return 1; } return 0;", "call(); return 0;"),
    "a boundary": ("if (p0 - p1 < 1000) { return 1; } return 0;", "if (p0 - p1 < 1001) { return 1; } return 0;"),
    "overflow": ("if (p0 < p0 + 1) { return 1; } return 0;", "return 1;"),
    "aliasing": ("p0, p1: object; p0.f = 1; p1.f = 2; return 0;", "p0, p1: object; p1.f = 2; p0.f = 1; return 0;"),
    "memory at a call": ("@a = 1; call[b](); @a = 2; return 0;", "call[b](); @a = 2; return 0;"),
    "memory at an exception": ("@a = 1; x = 1 / p0; @a = 2; return x;", "x = 1 / p0; @a = 2; return x;"),
    "memory at a failed guard": ("x = @a guard (p0 < 1); @b = 1; return x;", "@b = 1; return @a guard (p0 < 1);"),
    "memory at a volatile write": ("$v: volatile int; $s = 1; $v = 1; $s = 2;", "$v: volatile int; $v = 1; $s = 2;"),
    "two checks at once": ("p0: int[]; return p0[p1] + 1 / p2;", "p0: int[]; return 1 / p2 + p0[p1];"),
    "a stricter guard": ("return @a guard (p0 < 9);", "return @a guard (p0 < 8);"),
    "a long loop behind an early return": (
        "if (p0 == 2) { return 0; } repeat (300) { x = x + 1; } return x;",
        "if (p0 == 2) { return 0; } repeat (300) { x = x + 2; } return x;",
    ),
    "a lock": ("synchronized (object#0) { } return 0;", "return 0;"),
    "an escaped object": (
        "$o: object; r = new object; $o = r; r.f = 1; call(); return r.f;",
        "$o: object; r = new object; $o = r; r.f = 1; call(); return 1;",
    ),
    "a reference across a call": (
        "$o: object; $o = object#1; call(); return $o.f;",
        "$o: object; $o = object#1; call(); return object#1.f;",
    ),
    "one value of a long": ("$l: long; if ($l == 81985529216486895L) { return 1; } return 0;", "return 0;"),
    "null in a field": (".n: object; p0: object; if (p0.n == object#null) { return 1; } return 0;", "return 0;"),
    "null in an element": ("p0: object[]; if (p0[1] == object#null) { return 1; } return 0;", "return 0;"),
    "null after a call": (
        "$o: object; if ($o == object#null) { return 1; } call(); if ($o == object#null) { return 2; } return 0;",
        "$o: object; if ($o == object#null) { return 1; } call(); return 0;",
    ),
    "a call ahead of an endless loop": ("call(); while (0 < 1) { } return 0;", "while (0 < 1) { } return 0;"),
}


def verdict(before, after):
    return judge_phase(sample(before).lowered, sample(after).floated)


@pytest.mark.parametrize(("before", "after"), ALIKE.values(), ids=ALIKE)
def test_a_legal_optimisation_is_tested_and_not_proven(before, after):
    assert "tested and not proven" in verdict(before, after).note


@pytest.mark.parametrize(("before", "after"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_difference_is_found_with_its_inputs(before, after):
    first, *_ = verdict(before, after).violations
    assert all(f"{name}={value}" in first.outcome for name, value in first.inputs.items())
    assert "before the phase" in first.message


def test_only_the_inputs_that_matter_are_named():
    (violation,) = verdict(*(f"x = @b; {text}" for text in DIFFERENT["one value in memory"])).violations
    assert violation.inputs == {"@a": 5}


def test_a_lost_null_check_of_a_loaded_reference_is_convicted():
    before = ".n: object; p0: object?; x = p0.f; return x + object#0.n.f;"
    (violation,) = verdict(before, ".n: object; p0: object?; x = p0.f; return x + object#1.f;").violations
    assert "throws -1 before the phase" in violation.message


def test_a_message_names_references_as_the_language_does():
    (violation,) = verdict("$o: object; object#2.f = 1;", "$o: object; object#2.f = 2;").violations
    assert "object#2.f is 1 before the phase" in violation.message
    (violation,) = verdict("$o: byte[]; $o = byte[]#1;", "$o: byte[]; $o = new byte[1];").violations
    assert "$o is byte[]#1 before the phase, and new#0 after it" in violation.message


def test_a_graph_that_never_ends_is_not_called_tested(monkeypatch):
    monkeypatch.setattr(equivalence, "MAX_INPUTS", 3)
    found = verdict("while (0 < 1) { @a = 1; } return 0;", "while (0 < 1) { @a = 2; } return 0;")
    assert "neither proven nor tested" in found.note


def test_a_write_that_hides_from_a_read_of_the_heap_is_convicted():
    right = sample("x = $s; $s = 1; return x;")
    (write,) = with_op(right.floated, "write")
    (violation,) = judge_phase(right.lowered, edited(right.floated, write.id, location="$t")).violations
    assert "as late as they may" in violation.message


def test_a_guard_ahead_of_a_loop_may_speculate_but_not_always_fail():
    before = "repeat (p0) { s = s + @a guard (p1 < 4); } return s;"
    assert verdict(before, "x = @a guard (p1 < 4); repeat (p0) { s = s + x; } return s;").tested > 0
    assert verdict(before, "x = @a guard (p1 < p1); repeat (p0) { s = s + x; } return s;").violations


@each_batch
def test_the_extreme_schedules_are_legal(batch):
    for right in samples(batch):
        for graph in (right.lowered, right.floated, right.graph):
            assert (
                check_schedule(graph, earliest_schedule(graph)) == check_schedule(graph, latest_schedule(graph)) == []
            )


def test_generated_corruptions_are_convicted_unless_they_change_nothing():
    convicted = 0
    for _, program, before, after in islice(corruptions(seed=1), 15):
        if judge_phase(before, after).violations:
            convicted += 1
        else:
            assert not shows_on_random_inputs(program, before, after, runs=20)
    assert convicted >= 5


# return p0 == 0 ? 0 : 6 / p0, with nothing to hold the division below its branch.
DIVISION = written("""
0 start next=1
1 if inputs=22 next=2,4
2 begin next=3
3 return inputs=21
4 begin next=5
5 return inputs=24
20 param index=0
21 const value=0
22 equal inputs=20,21
23 const value=6
24 div inputs=23,20
""")


def test_a_node_may_fault_early_only_if_nothing_held_it_before():
    assert equivalence.find_counterexample(DIVISION, DIVISION) > 5
    found = equivalence.find_counterexample(edited(DIVISION, 24, guard=4), DIVISION)
    assert found.outcome == (
        "with p0=0 the graph returns 0 before the phase, and faults at node 24 after it, "
        "when floating nodes run as early as they may"
    )
    assert "faults at node 24" in equivalence.find_counterexample(DIVISION, edited(DIVISION, 3, inputs=(24,))).outcome


def test_a_read_may_fault_early_if_nothing_held_the_read_that_it_replaces():
    right = sample("p0: object?; if (p0 == object#null) { return 0; } return p0.f;")
    (read,), (floating,) = with_op(right.lowered, "read"), with_op(right.floated, "floating_read")
    after = dropped(
        extended(right.floated, f"99 floating_read location=.f last_access=0 replaces={read.id}"), floating.id
    )
    after = Graph(
        redirected(node, {floating.id: 99}) for node in edited(after, 99, inputs=floating.inputs).nodes.values()
    )
    assert equivalence.find_counterexample(edited(right.lowered, read.id, guard=None), after) > 1


def test_inputs_on_which_the_graph_faults_say_nothing():
    before = edited(DIVISION, 3, inputs=(24,))
    assert equivalence.find_counterexample(before, DIVISION) > 10
    assert equivalence.find_counterexample(before, edited(DIVISION, 5, inputs=(21,))).inputs == {"p0": 1}


def test_the_latest_schedule_computes_the_input_of_a_phi_in_its_own_branch():
    graph = sample("if (p0 < 1) { x = p1 * 3; } return x;").graph
    (product,), (split,) = with_op(graph, "mul"), with_op(graph, "if")
    assert product.id in latest_schedule(graph)[split.next[0]]
