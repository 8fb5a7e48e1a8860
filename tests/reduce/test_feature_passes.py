"""Programs with features shed all that a failure does not need."""

import pytest

from harness.generate.choices import seeded
from harness.generate.grammar import generate
from harness.language import tree
from harness.language.evaluator import evaluate
from harness.language.features import ALL, FEATURES, features_of
from harness.language.syntax.parser import parse
from harness.language.syntax.printer import render_inline
from harness.reduce.problem import Problem
from harness.reduce.program_passes import reduce_program, sort_key, unroll
from harness.targets.pipeline.attribution import diagnose
from harness.targets.pipeline.compilation import Compilation
from harness.targets.pipeline.runner import Runner
from harness.targets.pipeline.setups import Setup
from tests.language.samples import SHAPES, TYPED_MEANINGS

PROGRAMS = [generate(seeded(3, index), ALL) for index in range(120)]


def fools_the_control(program):
    found = diagnose(Compilation(program, Runner()), Setup(scheduler="unaware"), executing=False)
    return bool(found) and found[0].kind == "stale-read"


def test_a_fault_that_needs_no_feature_ends_in_version_1():
    failing = [program for program in PROGRAMS[:40] if features_of(program) and fools_the_control(program)]
    assert len(failing) >= 8
    for program in failing[:8]:
        small = reduce_program(program, fools_the_control)
        assert (features_of(small), tree.size(small) <= 3) == (set(), True), render_inline(small)


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_that_is_needed_is_all_that_stays(feature):
    for program in [program for program in PROGRAMS if feature in features_of(program)][:2]:
        small = reduce_program(program, lambda case: feature in features_of(case))
        assert tree.size(small) <= 1, render_inline(small)


def test_accesses_that_must_meet_change_together_and_a_bound_becomes_round():
    def updates_in_a_long_loop(program):
        loops = [
            node for node in tree.nodes(program) if isinstance(node, tree.For) and isinstance(node.stop, tree.Const)
        ]
        return any(
            loop.stop.value > 70 and tree.LoadElement(store.array, store.index) in tree.terms(store)
            for loop in loops
            for store in loop.body
            if isinstance(store, tree.StoreElement)
        )

    program = parse(
        "length: 64; p5: byte[]?; function f(a: byte[], n) { for (k = 3; k < 977; k += 7) { "
        "a[(k + n) & 7] = a[(k + n) & 7] * 3; } return n; } x = f(p5, p1); return x;"
    )
    small = reduce_program(program, updates_in_a_long_loop)
    assert render_inline(small) == "for (i = 0; i < 100; i += 1) { int[]#0[0] = int[]#0[0]; }"


@pytest.mark.parametrize("text", [text for text, _, _ in TYPED_MEANINGS[::3]])
def test_types_classes_and_operations_go_where_nothing_needs_them(text):
    program = parse(f"@z = 1; {text}" if not text.startswith(SHAPES) else f"{SHAPES} @z = 1; {text[len(SHAPES) :]}")
    small = reduce_program(program, lambda case: any(isinstance(node, tree.Write) for node in case.body))
    assert render_inline(small) == "@a = 0;"


@pytest.mark.parametrize(
    "text",
    [
        "$s: long; $s = 5L; return to_int($s * 2L + to_long(to_float(32)));",
        f"{SHAPES} s = new Square(object#1, 41, 2L); c = s.size(1); return c;",
    ],
)
def test_a_result_that_needs_no_wide_type_or_class_loses_them(text):
    small = reduce_program(parse(text), lambda case: evaluate(case, {}).result == 42)
    assert features_of(small).isdisjoint({"wide", "classes"}), render_inline(small)


@pytest.mark.parametrize(
    "text",
    ["$s: int[]; $t: volatile int[]; $s[0] = $t[0];", "r = object[]#0[0]; call(); synchronized (r) { }"],
)
def test_a_reference_and_its_uses_become_ints_together(text):
    assert not features_of(reduce_program(parse(text), fools_the_control))


def test_a_loop_goes_if_the_failure_needs_only_what_two_of_its_trips_bring_together():
    def stores_after_a_hash(program):
        def in_order(body):
            for statement in body:
                inner = [each for arm in tree.bodies(statement) for each in in_order(arm)]
                yield from [statement, *inner, *inner * isinstance(statement, tree.Loop)]

        steps = [
            "store" if isinstance(each, tree.StoreElement) else "hash"
            for each in in_order(program.body)
            if isinstance(each, tree.StoreElement) or isinstance(getattr(each, "value", None), tree.Op)
            if not isinstance(each, tree.Return)
        ]
        return "hash store" in " ".join(steps)

    looping = parse("for (i = 0; i < 2; i += 1) { int[]#0[0] = i; x = hash(int[]#0); }")
    assert render_inline(reduce_program(looping, stores_after_a_hash)) == "x = hash(int[]#0); int[]#0[0] = 0;"


@pytest.mark.parametrize(
    ("counting", "first", "second"),
    [
        ("5; i > 0; i -= 2", 5, 3),
        ("2147483646; i < 2147483647; i += 2", 2**31 - 2, -(2**31)),
        ("p0; i < 9; i += 4", 0, 4),
    ],
)
def test_the_two_trips_of_an_unrolled_loop_have_its_counts(counting, first, second):
    wanted = parse(f"@a = {first}; @a = {second};")
    problem = Problem(parse(f"for (i = {counting}) {{ @a = i; }}"), lambda each: each == wanted, sort_key)
    assert problem.solve([unroll]) == wanted
