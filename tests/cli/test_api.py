from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis.strategies import sampled_from

import schedfuzz
from examples import python_scheduler
from tests.support import ANY_KILL_MISSED


def test_the_public_names():
    assert all(getattr(schedfuzz, name) for name in schedfuzz.__all__)
    with pytest.raises(AttributeError):
        _ = schedfuzz.Compilation


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(schedfuzz.programs())
def test_the_pieces_fit_together(program):
    assert schedfuzz.parse(schedfuzz.render(program)) == program
    graph = schedfuzz.float_reads(schedfuzz.lower(program), form="closed")
    assert schedfuzz.check_schedule(graph, schedfuzz.schedule(graph, "latest")) == []
    schedfuzz.assert_correct(program, scheduler="killset+all", phase="nodewise+all")


def test_the_assertion_explains_a_reduced_failure():
    text = "y = @b; x = @a; repeat (p1) { @c = y; @a = 1; } return x;"
    with pytest.raises(AssertionError) as failure:
        schedfuzz.assert_correct(text, scheduler=python_scheduler.schedule)
    assert "examples.python_scheduler:schedule: stale-read" in str(failure.value)
    assert "x = @a;\nrepeat (p0) {\n    @a = 0;\n}\nreturn x;" in str(failure.value)
    assert "with p0=1 the program returns 970 and the schedule returns 0" in str(failure.value)


def test_a_careless_subject_cannot_change_the_graph():
    def careless(graph, strategy):
        blocks = schedfuzz.schedule(graph, strategy, "unaware")
        graph.nodes.clear()
        return blocks

    with pytest.raises(AssertionError, match="stale-read"):
        schedfuzz.assert_correct(ANY_KILL_MISSED, scheduler=careless)


def test_a_phase_that_floats_nothing_is_right():
    graph = schedfuzz.lower(schedfuzz.parse(ANY_KILL_MISSED))
    assert schedfuzz.check_phase(graph, graph) == []
    schedfuzz.assert_correct(graph, phase=lambda graph: graph)


def test_bad_arguments():
    with pytest.raises(schedfuzz.InputError, match="did you mean 'latest'"):
        schedfuzz.assert_correct("return 1;", strategies=["latests"])
    with pytest.raises(schedfuzz.InputError, match="node 0"):
        schedfuzz.schedule(schedfuzz.Graph([schedfuzz.Node(0, "start", next=(1,))]))


@pytest.mark.parametrize("use", [schedfuzz.lower, schedfuzz.spelt_out, schedfuzz.evaluate, schedfuzz.digest])
def test_a_tree_that_is_no_program_is_refused(use):
    with pytest.raises(schedfuzz.InputError, match="not inside a loop"):
        use(schedfuzz.Program((schedfuzz.tree.Break(),)))


def test_features_may_be_a_collection():
    assert schedfuzz.generate(1, 2, {"arrays", "objects"}) == schedfuzz.generate(1, 2, "objects,arrays")
    assert schedfuzz.generate(1, 2, []) == schedfuzz.generate(1, 2)


def test_a_compiler_writer_can_generate_walk_and_evaluate_programs():
    program = schedfuzz.generate(3, 14, features="all,-checks")
    assert program == schedfuzz.generate(3, 14, features="-checks") != schedfuzz.generate(3, 15, features="-checks")
    assert "checks" not in schedfuzz.features_of(program)
    assert schedfuzz.program_from_json(schedfuzz.program_to_json(program)) == program
    assert schedfuzz.evaluate(schedfuzz.spelt_out(program), [1, 2]).result == schedfuzz.digest(program, {0: 1, 1: 2})

    tree = schedfuzz.tree
    assert {kind.__name__ for kind in get_args(tree.Statement | tree.Term)} < set(tree.__all__)
    assert schedfuzz.evaluate(tree.Program((tree.Return(tree.Param(1)),)), [0, 2**32 + 7]).result == 7
    with pytest.raises(schedfuzz.InputError, match="not inside a loop"):
        schedfuzz.evaluate(tree.Program((tree.Break(),)))
    with pytest.raises(schedfuzz.Inconclusive):
        schedfuzz.digest(schedfuzz.parse("while (true) { }"))


def test_a_function_gets_the_newest_features_only_if_it_declares_them():
    versions = []

    def mine(graph, strategy):
        versions.append(schedfuzz.graph_to_json(graph)["version"])
        return schedfuzz.schedule(graph, strategy)

    @settings(database=None, deadline=None)
    @given(sampled_from(["return @a;", "return to_int(5L);"]))
    def try_both(text):
        schedfuzz.assert_correct(text, scheduler=mine)

    try_both()
    assert set(versions) == {1}
    with pytest.raises(schedfuzz.InputError, match="unsupported"):
        schedfuzz.assert_correct("return to_int(5L);", scheduler=mine)
    mine.supports = {"features": ["wide"]}
    try_both()
    assert set(versions) == {1, 3}
