"""Graphs with floating writes and with irreducible flow: their rules, their order within blocks, and their runs."""

import random
from collections import Counter

import pytest

from harness.targets.pipeline.irreducible import with_side_entries
from harness.targets.pipeline.memory_ssa import with_floating_writes
from oracles.checks import check_graph, check_phase, check_schedule, judge_of
from oracles.errors import InputError
from oracles.execution import Deoptimized, Unrunnable, difference, execute, with_writes_last
from oracles.extremes import earliest_schedule
from oracles.graph import Graph, SplitSchedule, forms_needed
from oracles.machine import CallEffect, Inconclusive, Machine, Outcome, StoreEffect, WriteEffect
from oracles.ordering import ordered
from oracles.quality import best_blocks
from oracles.serialization import graph_from_json, graph_to_json
from oracles.violations import (
    BadShape,
    InputAfterUse,
    ReadRepeated,
    StaleRead,
    StoreMissed,
    StoreRepeated,
    Witness,
    WrongAnchor,
    WrongLastAccess,
)
from tests.oracles.samples import each_batch, edited, extended, inserted, place_of, samples, with_op, without, written

# x = @a; @a = 5; if (p0 < 5) { return x; } else { return @a; }, of which only the first exit observes memory.
BRANCH = written("""
0 start next=1
1 if inputs=22 next=2,5
2 begin next=3
3 memory_use location=a inputs=31 next=4
4 return inputs=30
5 begin next=6
6 return inputs=32
20 param index=0
21 const value=5
22 less inputs=20,21
30 floating_read location=a inputs=21 last_access=0
31 floating_write location=a inputs=21,21 last_access=0 anchor=0
32 floating_read location=a inputs=21 last_access=31
""")
# @a = 5, and a cycle of B7 and B9 that p0 enters at either. It is left once p0 is at least 5, or never.
CYCLE = written("""
0 start irreducible=1 next=1
1 if inputs=22 next=2,4
2 begin next=3
3 end
4 begin next=5
5 end
7 merge ends=3,12 next=8
8 end
9 merge ends=5,8 next=10
10 if inputs=22 next=11,13
11 begin next=12
12 end
13 begin next=14
14 memory_use location=a inputs=31 next=15
15 return inputs=30
20 param index=0
21 const value=5
22 less inputs=20,21
30 floating_read location=b inputs=21 last_access=0
31 floating_write location=a inputs=21,21 last_access=0 anchor=0
""")
CYCLE = edited(CYCLE, 0, irreducible=True)
PLAIN = written("0 start next=1\n1 return inputs=2\n2 const value=0")


def moved(graph, node, block, position=1):
    return inserted(without(earliest_schedule(graph), node), node, block, position)


def test_each_is_of_version_4_and_survives_a_file():
    only_flag, only_use = edited(PLAIN, 0, irreducible=True), edited(BRANCH, 3, inputs=(0,))
    only_use = Graph(node for node in edited(only_use, 32, last_access=0).nodes.values() if node.id != 31)
    only_write = extended(PLAIN, "3 floating_write location=a inputs=2,2 last_access=0 anchor=0")
    for graph, needed in [
        (only_flag, {"irreducible"}),
        (only_use, {"floating-writes"}),
        (only_write, {"floating-writes"}),
        (CYCLE, {"floating-writes", "irreducible"}),
    ]:
        stored = graph_to_json(graph)
        assert (stored["version"], forms_needed(graph), check_graph(graph)) == (4, needed, [])
        assert graph_from_json(stored).nodes == graph.nodes


def test_an_older_file_may_use_the_key_for_something_of_its_own():
    stored = graph_to_json(edited(PLAIN, 0, irreducible=True)) | {"version": 3}
    assert graph_from_json(stored).nodes == PLAIN.nodes


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            edited(CYCLE, 0, irreducible=None),
            "the graph is irreducible: a cycle through this node has more than one way in. "
            "Such a cycle takes a `merge`, and `irreducible` on the `start` of a graph of version 4$",
        ),
        (extended(CYCLE, "7 loop_begin ends=3,12 next=8\n12 loop_end"), "node 9: its end in B7 lies in another loop"),
        (
            edited(extended(CYCLE, "7 loop_begin ends=3,12 next=8\n12 loop_end"), 1, next=(4, 2)),
            "node 7: the graph is irreducible",
        ),
        (edited(BRANCH, 31, anchor=None), "node 31: `floating_write` needs the field `anchor`"),
        (edited(BRANCH, 31, last_access=None), "needs the field `last_access`"),
        (edited(BRANCH, 31, anchor=1), "whose op is `if`, not a fixed node that does not end its block"),
        (edited(BRANCH, 31, location="final"), "'final' is never written"),
        (edited(BRANCH, 3, inputs=(30,)), "not a memory state"),
        (edited(BRANCH, 30, location="any"), "node 31: a write floats only if no access overlaps .* 'any' does"),
        (edited(edited(BRANCH, 31, location="int[]"), 30, location="int[0:2]"), r"one of 'int\[0:2\]' does"),
    ],
)
def test_a_broken_rule_is_named(graph, message):
    with pytest.raises(InputError, match=message):
        graph_from_json(graph_to_json(graph))


def test_a_write_may_float_beside_locations_that_it_does_not_overlap():
    graph = extended(
        PLAIN,
        """3 floating_write location=int[0:2] inputs=2,2 last_access=0 anchor=0
        4 floating_read location=int[2:4] inputs=2 last_access=0
        0 start next=5
        5 memory_use location=any inputs=0 next=1""",
    )
    assert check_graph(graph) == []


def test_a_graph_must_be_right_with_each_write_at_its_anchor():
    cause = "node 32 needs store 31, but can be reached without it"
    late = extended(BRANCH, "0 start next=7\n7 call inputs=32 next=1\n6 return inputs=21")
    assert check_graph(late) == []
    early = edited(edited(BRANCH, 3, inputs=(0,)), 4, inputs=(21,))
    assert [(type(fault), fault.node) for fault in check_graph(early)] == [(WrongAnchor, 31)]
    assert "node 3 must find @a as node 0 left it" in check_graph(early)[0].message
    assert check_schedule(early, moved(early, 31, 5)) == check_graph(early)
    assert [fault.message for fault in check_schedule(BRANCH, moved(BRANCH, 31, 2))] == [cause]


def test_a_phi_may_not_name_a_write_that_a_call_has_killed():
    graph = written("""
    0 start next=1
    1 call kills=a next=2
    2 end
    3 merge ends=2 next=4
    4 return inputs=8
    5 const value=0
    6 floating_write location=a inputs=5,5 last_access=0 anchor=0
    7 memory_phi merge=3 inputs=6
    8 floating_read location=a inputs=5 last_access=7
    """)
    assert check_graph(graph) == [WrongLastAccess(8, Witness(8, "a", 6, 1, (0, 3)))]


def test_no_phase_is_judged_and_no_block_is_best():
    refusal = [BadShape(None, "only a scheduler's graph may have floating writes or be irreducible")]
    assert check_phase(PLAIN, BRANCH) == check_phase(CYCLE, PLAIN) == refusal
    assert best_blocks(CYCLE, "latest") == {}


def test_where_a_write_may_go():
    assert check_schedule(CYCLE, moved(CYCLE, 31, 13)) == []
    assert check_schedule(CYCLE, moved(CYCLE, 31, 9)) == [
        StoreRepeated(31, Witness(31, "a", 0, 31, (0, 4, 9, 11, 7, 9)))
    ]
    assert check_schedule(CYCLE, moved(CYCLE, 31, 7)) == [StoreMissed(31, 14)]
    anchored = edited(CYCLE, 31, anchor=13)
    assert check_schedule(anchored, moved(anchored, 31, 0, 3)) == [InputAfterUse(31, 13)]
    assert check_schedule(BRANCH, moved(BRANCH, 30, 2)) == [StaleRead(30, Witness(30, "a", 0, 31, (0, 2)))]


def test_within_a_block_a_write_waits_for_the_reads_of_the_state_that_it_ends():
    graph = extended(
        BRANCH,
        """33 floating_write location=a inputs=21,21 last_access=31 anchor=0
        3 memory_use location=a inputs=33 next=4
        34 floating_read location=b inputs=32 last_access=0""",
    )
    bounds = judge_of(edited(graph, 6, inputs=(34,))).bounds
    for seed in range(20):
        listed = ordered(bounds, {0: random.Random(seed).sample([20, 21, 22, 30, 31, 32, 33, 34], 8)})[0]
        assert [node for node in listed if node in (30, 31, 32, 33)] == [30, 31, 32, 33]


def test_states_from_other_blocks_are_one_state_for_the_order_within_a_block():
    graph = extended(
        BRANCH,
        "0 start next=7\n7 call kills=b next=1\n31 floating_write location=a inputs=21,21 last_access=7 anchor=7",
    )
    assert ordered(judge_of(graph).bounds, {2: [31, 30]})[2] == [2, 30, 31, 3, 4]
    graph = extended(
        BRANCH, "2 begin next=7\n7 call kills=a next=3\n30 floating_read location=a inputs=21 last_access=7"
    )
    assert ordered(judge_of(graph).bounds, {2: [31, 30]})[2] == [2, 31, 7, 30, 3, 4]


def test_blocks_that_have_no_right_order_still_get_one():
    graph = edited(BRANCH, 30, inputs=(32,))
    assert ordered(judge_of(graph).bounds, {0: [30, 31, 32]})[0] == [0, 31, 32, 30, 1]
    assert [type(fault) for fault in check_graph(graph)] == [WrongAnchor]


def test_copies_may_meet_round_a_cycle_with_two_entries_but_not_within_one_trip():
    def faults(*blocks):
        schedule = without(earliest_schedule(CYCLE), 30)
        for block in blocks:
            schedule = inserted(schedule, 30, block, 1)
        return check_schedule(CYCLE, SplitSchedule(schedule))

    assert faults(7, 9) == []
    assert faults(9, 13) == [ReadRepeated(30, 9, 13)]
    assert faults(9, 11) == [ReadRepeated(30, 9, 11)]
    assert faults(4, 9) == [ReadRepeated(30, 4, 9)]


def test_a_cycle_without_a_loop_end_burns_fuel_once_a_trip():
    schedule, machine = earliest_schedule(CYCLE), Machine("ab", fuel=0)
    assert execute(CYCLE, schedule, {0: 5}, machine, CYCLE).memory["a"][5] == 5
    counting = extended(
        CYCLE,
        """10 if inputs=42 next=11,13
        40 phi merge=9 inputs=21,41
        41 sub inputs=40,43
        42 less inputs=43,40
        43 const value=1
        44 phi merge=7 inputs=21,41
        40 phi merge=9 inputs=21,44""",
    )
    execute(counting, earliest_schedule(counting), {0: 5}, machine := Machine("ab", fuel=9), counting)
    assert machine.fuel == 9 - 4
    with pytest.raises(Inconclusive):
        execute(CYCLE, schedule, {0: 0}, Machine("ab", fuel=9), CYCLE)


def test_only_writes_to_one_place_keep_their_order():
    def cell(location, cell=0):
        return WriteEffect(location, cell, 0, ())

    def is_same(one, other):
        return with_writes_last(Outcome(0, [one, other], {})) == with_writes_last(Outcome(0, [other, one], {}))

    call, volatile = CallEffect((), ()), StoreEffect(1, "v", (0,), volatile=True)
    apart = [
        cell("a"),
        cell("b"),
        *(StoreEffect(*place, (0,)) for place in [(1, "f"), (1, "g"), (2, "f"), (4, 0), (5, 0)]),
    ]
    assert all(is_same(one, other) for one in apart for other in [*apart, call])
    assert not is_same(cell("a"), cell("a", 1))
    assert not is_same(StoreEffect(4, 0, (0,)), StoreEffect(4, 1, (0,)))
    assert not is_same(call, volatile)
    assert with_writes_last(Outcome(0, [cell("a"), call], {})).effects == [call, cell("a")]
    assert with_writes_last(Deoptimized(0, [cell("a"), call], {})).effects == [call]


def runs_differently(sample, graph, schedule):
    for inputs, expected in sample.outcomes:
        try:
            found = execute(graph, schedule, inputs, sample.machine(), graph)
        except Inconclusive:
            continue
        except Unrunnable:
            return True
        if difference(with_writes_last(expected), with_writes_last(found)):
            return True
    return False


@each_batch
def test_no_place_that_passes_changes_what_the_program_does(batch):
    met, draw = Counter(), random.Random(0)
    for sample in samples(batch):
        opened = type(sample)(sample.program, "open").graph
        for graph in dict.fromkeys([with_floating_writes(opened), with_floating_writes(with_side_entries(opened))]):
            right = earliest_schedule(graph)
            assert check_schedule(graph, right) == []
            assert not runs_differently(sample, graph, right)
            for node in [each.id for each in with_op(graph, "floating_write", "floating_read")]:
                rest = without(right, node)
                for block in {place_of(right, node)[0], *draw.choices(list(rest), k=2)}:
                    schedule = inserted(
                        rest, node, block, draw.randrange(1, len(rest[block]) + (len(rest[block]) == 1))
                    )
                    is_wrong = bool(check_schedule(graph, schedule))
                    assert is_wrong or not runs_differently(sample, graph, schedule)
                    met[is_wrong] += 1
    assert min(met[True], met[False]) > 5
