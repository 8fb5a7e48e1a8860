"""Running a schedule: the same as the program if it is right, and never a hang or a stray error if it is not."""

import pytest

from harness.language.evaluator import evaluate, machine_for
from harness.subjects.analysis.locations import with_calls_killing_any
from oracles.checks import check_schedule
from oracles.execution import Deoptimized, Unrunnable, difference, execute
from oracles.extremes import earliest_schedule
from oracles.machine import CallEffect, Inconclusive, Machine, Outcome, WriteEffect
from tests.oracles.samples import INPUTS, each_batch, edited, extended, sample, samples, written
from tests.oracles.worked_example import floated, schedule


def run(right, inputs, **options):
    machine = machine_for(right.program, **options)
    return execute(right.graph, right.schedule, inputs, machine, right.lowered)


def run_example(graph, listed, p0=5):
    """The example's guard would fail on the only inputs that end its loop, so here it always holds."""
    graph = extended(graph, "34 guard inputs=70 anchor=0\n70 equal inputs=30,30")
    listed = {**listed, 0: [70, *listed[0]]} if 0 in listed else listed
    return execute(graph, listed, {0: p0}, Machine("ab"), graph)


@each_batch
def test_a_right_schedule_does_what_its_program_does(batch):
    compared = 0
    for right in samples(batch):
        for inputs in INPUTS:
            try:
                expected = evaluate(right.program, inputs)
            except Inconclusive:
                continue
            assert difference(expected, run(right, inputs)) is None
            compared += 1
    assert compared > 15


@pytest.mark.parametrize(
    "source",
    [
        "x = 1; y = 2; repeat (p0) { t = x; x = y; y = t; } return x * 10 + y;",
        "switch (p0) { case 0 { return 5; } case 1 { return 6; } default { return 7; } }",
        "switch (p0 - p1) { case 0 { return 5; } case 1 { return 6; } default { return 7; } }",
        "repeat (p1) { x = x + 2; } if (p0 < 1) { y = 3; } @a[p0] = 1 state(y); call() state(x); return p2;",
        "repeat (p1) { x = x + 2; } return @a guard (x < 99);",
    ],
)
@pytest.mark.parametrize("p0", [0, 1, 3, 4])
def test_phis_switches_states_and_missing_parameters(source, p0):
    right = sample(source)
    assert run(right, {0: p0, 1: 2}) == evaluate(right.program, {0: p0, 1: 2})


def test_fixed_reads_run_too():
    right = sample("@a[1] = 4; return @a[1] + @a[2];")
    listed = {0: [node.id for node in right.lowered.nodes.values()]}
    assert execute(right.lowered, listed, {}, Machine("a"), right.lowered).result == 4 + 972


def test_a_call_kills_what_it_kills_in_the_source():
    right = sample("call[b](); return @a;")
    right.graph = with_calls_killing_any(right.graph)
    assert run(right, {}).result == 970


def test_a_state_shows_neither_its_owner_nor_a_write():
    graph = extended(floated(), "6 call kills=a inputs=1 state=60 next=7\n60 frame_state inputs=6,2,31")
    graph = extended(graph, "16 if inputs=61 next=17,19\n61 less inputs=30,30")
    outcome = run_example(graph, {**schedule(), 13: [13, 14, 15, 38, 61, 16]}, p0=0)
    assert outcome.effects[:2] == [WriteEffect("a", 0, 1, (970,)), CallEffect((970,), (1,))]


def test_a_failed_guard_deoptimizes():
    right = sample("return @a guard (p0 < 1);")
    assert run(right, {0: 0}).result == 970
    assert isinstance(run(right, {0: 1}), Deoptimized)
    assert difference(evaluate(right.program, {0: 1}), run(right, {0: 1})) is None
    assert difference(evaluate(right.program, {0: 0}), run(right, {0: 1})) == (
        "the program returns 970 and the schedule fails a guard"
    )


def test_running_out_of_fuel_is_inconclusive():
    right = sample("repeat (p0) { x = x + 1; } return x;")
    assert run(right, {0: 3}, fuel=3).result == 3
    with pytest.raises(Inconclusive, match="fuel"):
        run(right, {0: 4}, fuel=3)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({19: [19, 40, 20, 21]}, "needs node 20 before it has run"),
        ({10: [10, 12]}, "needs node 11 before it has run"),
        ({8: [8, 99, 9]}, "needs node 99 before it has run"),
        ({8: [8]}, "has no way out of B8"),
        ({8: []}, "has no way out of B8"),
        ({8: [33]}, "has no way out of B8"),
        ({8: [4]}, "runs node 4 where node 8 is due"),
        ({13: [13, 15, 38, 16, 14]}, "runs node 16 where node 14 is due"),
    ],
)
def test_a_schedule_that_cannot_run_says_why(blocks, message):
    with pytest.raises(Unrunnable, match=f"^{message}$"):
        run_example(floated(), {**schedule(), **blocks})


def test_a_missing_block_cannot_run():
    with pytest.raises(Unrunnable, match="no way out of B0"):
        run_example(floated(), {})


def test_a_needed_phi_must_match_its_merge():
    with pytest.raises(Unrunnable, match="phi 36 does not match its merge"):
        run_example(edited(floated(), 36, inputs=(1,)), schedule())


@pytest.mark.parametrize("inputs", ["62", "62,62"])
def test_an_unused_phi_needs_no_inputs_even_if_a_user_is_listed(inputs):
    graph = extended(floated(), f"60 phi merge=10 inputs={inputs}\n61 add inputs=60,60\n62 param index=1")
    listed = {**schedule(), 10: [10, 61, 11, 12]}
    assert check_schedule(graph, listed) == []
    assert run_example(graph, listed) == run_example(floated(), schedule())


WRITE, CALL = WriteEffect("a", 1, 2, (3, 4)), CallEffect((5, 6), ())


@pytest.mark.parametrize(
    ("program", "scheduled", "words"),
    [
        ((7, [CALL], {"a": [1]}), (7, [CALL], {"a": [1]}), None),
        ((7, [], {}), (1, [CALL], {}), "the program returns 7 and the schedule returns 1"),
        (
            (7, [CALL, WRITE], {}),
            (7, [CALL], {}),
            "as effect 2 the program writes 2 to @a[1] in state (3, 4) and the schedule does nothing",
        ),
        ((7, [], {}), (7, [CALL], {}), "as effect 1 the program does nothing and the schedule calls with (5, 6)"),
        (
            (7, [CallEffect((), (1,))], {}),
            (7, [CallEffect((), (2,))], {}),
            "as effect 1 the program calls with () in state (1) and the schedule calls with () in state (2)",
        ),
        (
            (7, [], {"a": [1]}),
            (7, [], {"a": [2]}),
            "the program leaves memory as {'a': [1]} and the schedule as {'a': [2]}",
        ),
    ],
)
def test_the_first_difference_is_put_into_words(program, scheduled, words):
    assert difference(Outcome(*program), Outcome(*scheduled)) == words


def run_written(text):
    graph = written(text)
    return execute(graph, earliest_schedule(graph), {}, Machine("a"), graph)


@pytest.mark.parametrize(
    ("x", "y", "is_below"), [(1, 2, True), (-2, -1, True), (-1, -2, False), (-1, -1, False), (1, -1, True)]
)
def test_below_is_unsigned_and_a_failed_check_throws_its_code(x, y, is_below):
    outcome = run_written(
        f"0 start next=1\n1 check throws=0 inputs=5 next=2\n2 return inputs=6\n"
        f"3 const value={x}\n4 const value={y}\n5 below inputs=3,4\n6 or inputs=3,4"
    )
    assert (outcome.result, outcome.thrown) == ((x | y, False) if is_below else (0, True))


def test_a_fault_names_its_node():
    with pytest.raises(Unrunnable, match=r"^runs node 3 on operands that make it fault$"):
        run_written("0 start next=1\n1 return inputs=3\n2 const value=0\n3 div inputs=2,2")


def test_a_run_that_deoptimizes_keeps_its_memory():
    outcome = run_written(
        "0 start next=1\n1 anchor inputs=5 next=2\n2 return inputs=3\n"
        "3 const value=0\n4 less inputs=3,3\n5 guard inputs=4 anchor=0"
    )
    assert outcome == Deoptimized(-2, [], {"a": list(range(970, 978))}, thrown=True)


def test_a_throw_is_told_from_a_return():
    assert (
        difference(Outcome(1, [], {}, thrown=True), Outcome(1, [], {}))
        == "the program throws 1 and the schedule returns 1"
    )
