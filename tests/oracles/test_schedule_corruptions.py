"""Right schedules, spoilt in one named way at every place where that is possible."""

import random
from itertools import pairwise

import pytest

from oracles.checks import check_schedule
from oracles.ops import BEGINS, FIXED, PHIS, PROXIES, TERMINATORS
from oracles.violations import AfterBlockEnd, Doubled, InputAfterUse, Invented, Lost, Moved
from tests.oracles.brute_force import BruteForce
from tests.oracles.samples import each_batch, extended, inserted, place_of, sample, samples, with_op, without
from tests.oracles.worked_example import floated
from tests.oracles.worked_example import schedule as example_schedule

UNUSED_ID = 9999


def listed(schedule):
    return [(block, position, node) for block, nodes in schedule.items() for position, node in enumerate(nodes)]


def beside(schedule, node, other, offset):
    rest = without(schedule, node)
    block, position = place_of(rest, other)
    return inserted(rest, node, block, position + offset)


def drop_a_node(graph, schedule):
    for _, _, node in listed(schedule):
        if graph.nodes[node].op != "const":
            yield without(schedule, node), [Lost(node)]


def double_a_node_in_place(graph, schedule):
    for block, position, node in listed(schedule):
        yield inserted(schedule, node, block, position), [Doubled(node)]


def double_a_node_in_another_block(graph, schedule):
    blocks = list(schedule)
    for block, _, node in listed(schedule):
        yield inserted(schedule, node, blocks[blocks.index(block) - 1], 1), [Doubled(node)]


def swap_fixed_nodes(graph, schedule):
    for block, nodes in schedule.items():
        for first, second in pairwise(node for node in nodes if graph.nodes[node].op in FIXED):
            if graph.nodes[second].op not in TERMINATORS and nodes.index(second) == nodes.index(first) + 1:
                yield beside(schedule, first, second, 1), [Moved(first, block)]


def move_a_pinned_node_to_another_block(graph, schedule):
    blocks, model = list(schedule), BruteForce(graph)
    for node, home in model.block.items():
        other = blocks[blocks.index(home) - 1]
        yield inserted(without(schedule, node), node, other, 1), [Moved(node, other)]


def list_a_node_after_the_terminator(graph, schedule):
    for block, _, node in listed(schedule):
        last = schedule[block][-1]
        if graph.nodes[node].op not in FIXED and graph.nodes[last].op in TERMINATORS:
            yield beside(schedule, node, last, 1), [AfterBlockEnd(node, block)]


def invent_a_node(graph, schedule):
    for block in schedule:
        yield inserted(schedule, UNUSED_ID, block, 1), [Invented(UNUSED_ID, "node")]


def invent_a_block(graph, schedule):
    for block in (UNUSED_ID, with_op(graph, "return", "throw")[0].id):
        yield {block: [], **schedule}, [Invented(block, "block")]


def drop_a_block(graph, schedule):
    for block, nodes in schedule.items():
        rest = {other: schedule[other] for other in schedule if other != block}
        yield rest, [Lost(node) for node in nodes if graph.nodes[node].op != "const"]


@each_batch
@pytest.mark.parametrize(
    "corruption",
    [
        drop_a_node,
        double_a_node_in_place,
        double_a_node_in_another_block,
        swap_fixed_nodes,
        move_a_pinned_node_to_another_block,
        list_a_node_after_the_terminator,
        invent_a_node,
        invent_a_block,
        drop_a_block,
    ],
)
def test_a_misplaced_node_is_named(batch, corruption):
    branching = [right for right in samples(batch) if len(right.schedule) > 1]
    cases = [(right.graph, *case) for right in branching for case in corruption(right.graph, right.schedule)]
    assert cases
    for graph, schedule, expected in cases:
        violations = check_schedule(graph, schedule)
        assert {violation for violation in violations if violation.kind == "placement"} == set(expected)
        assert len({violation.node for violation in violations}) == len(violations)
        assert set(check_schedule(graph, dict(reversed(schedule.items())))) == set(violations)


def sink_a_read_past_a_kill(graph, schedule):
    model = BruteForce(graph)
    for read in model.reads:
        block, position = place_of(schedule, read)
        for node in schedule[block][position:]:
            if model.kills(node, graph.nodes[read].location):
                yield beside(schedule, read, node, 1), read, {"stale-read"}


def hoist_above(edge):
    def hoist(graph, schedule):
        for read in with_op(graph, "floating_read"):
            source = getattr(read, edge)
            if source is not None and graph.nodes[source].op in ("write", "call", "guard"):
                rest = without(schedule, read.id)
                same_block = place_of(rest, source)[0] == BruteForce(graph).earliest(read.id)
                kinds = {"order"} if same_block else {"order", "dominance-chain"}
                yield beside(schedule, read.id, source, 0), read.id, kinds

    return hoist


def hoist_a_guard_above_its_anchor(graph, schedule):
    for guard in with_op(graph, "guard"):
        if graph.nodes[guard.anchor].op == "check":
            yield beside(schedule, guard.id, guard.anchor, 0), guard.id, {"order"}
        elif above := BruteForce(graph).dominators[guard.anchor][:-1]:
            yield beside(schedule, guard.id, schedule[above[-1]][-1], 0), guard.id, {"order"}


def sink_a_guard_below_the_anchor_that_keeps_it(graph, schedule):
    for anchor in with_op(graph, "anchor"):
        yield beside(schedule, anchor.inputs[0], anchor.id, 1), anchor.id, {"order"}


def sink_a_kept_value_below_its_owner(graph, schedule):
    for owner in with_op(graph, "write", "call"):
        for kept in () if owner.state is None else graph.nodes[owner.state].inputs:
            if graph.nodes[kept].op in ("param", "add"):
                yield beside(schedule, kept, owner.id, 1), owner.id, {"order"}


@each_batch
@pytest.mark.parametrize(
    "corruption",
    [
        sink_a_read_past_a_kill,
        pytest.param(hoist_above("last_access"), id="hoist_above_last_access"),
        pytest.param(hoist_above("guard"), id="hoist_above_guard"),
        hoist_a_guard_above_its_anchor,
        sink_a_guard_below_the_anchor_that_keeps_it,
        sink_a_kept_value_below_its_owner,
    ],
)
def test_a_node_on_the_wrong_side_of_another_is_named(batch, corruption):
    rich = sample("x = @a + 1; if (p0 < 2) { @a = 2 state(x); y = @a guard (p1 < 9); call(); } return y;")
    cases = [(s.graph, *case) for s in (rich, *samples(batch)) for case in corruption(s.graph, s.schedule)]
    assert cases
    for graph, schedule, node, kinds in cases:
        (kind,) = (violation.kind for violation in check_schedule(graph, schedule) if violation.node == node)
        assert kind in kinds


def leave_out_constants(graph, schedule):
    return {block: [node for node in nodes if graph.nodes[node].op != "const"] for block, nodes in schedule.items()}


def list_phis_proxies_and_states_last(graph, schedule):
    model = BruteForce(graph)
    for node in with_op(graph, *PHIS, *PROXIES):
        schedule = inserted(schedule, node.id, model.block[node.id], len(graph.nodes))
    for node in with_op(graph, "frame_state"):
        schedule = inserted(schedule, node.id, model.start, 1)
    return schedule


def list_floating_nodes_ahead_of_the_beginning(graph, schedule):
    for block, nodes in schedule.items():
        second = next((node for node in nodes if graph.nodes[node].op in FIXED - BEGINS), None)
        schedule = beside(schedule, block, second, 0) if second else {**schedule, block: [*nodes[1:], block]}
    return schedule


def reverse_the_blocks(graph, schedule):
    return dict(reversed(schedule.items()))


@each_batch
@pytest.mark.parametrize(
    "change",
    [
        leave_out_constants,
        list_phis_proxies_and_states_last,
        list_floating_nodes_ahead_of_the_beginning,
        reverse_the_blocks,
    ],
)
def test_a_harmless_change_is_not_flagged(batch, change):
    for right in samples(batch):
        schedule = change(right.graph, right.schedule)
        assert check_schedule(right.graph, schedule) == []
        assert not right.runs_differently(schedule)


@each_batch
def test_a_shuffled_schedule_that_runs_differently_is_flagged(batch):
    rng, shown = random.Random(1), 0
    for right in samples(batch):
        for _ in range(25):
            schedule = right.schedule
            for block, _, node in rng.sample(listed(schedule), rng.randint(1, 3)):
                block = rng.choice([block, *schedule])
                schedule = without(schedule, node) if rng.random() < 0.9 else schedule
                schedule = inserted(schedule, node, block, rng.randint(0, len(schedule[block])))
            if right.runs_differently(schedule):
                shown += 1
                assert check_schedule(right.graph, schedule)
    assert shown > 50


UNUSED = """
    90 floating_read location=a inputs=91 last_access=0
    91 param index=3
    92 add inputs=90,90
    93 add inputs=93,93
"""


@pytest.mark.parametrize(
    ("ahead", "behind", "expected"),
    [
        ([], [], []),
        ([91, 90], [92], []),
        ([90], [], [("placement", 91)]),
        ([90, 90], [], [("placement", 90)]),
        ([93], [], [("order", 93)]),
        ([90, 91], [], [("order", 90)]),
        ([91], [90], [("stale-read", 90)]),
    ],
)
def test_an_unused_node_that_is_listed_must_still_be_in_order(ahead, behind, expected):
    right = sample("@a = 1; return 0;")
    *first, write, last = leave_out_constants(right.graph, right.schedule)[0]
    violations = check_schedule(extended(right.graph, UNUSED), {0: [*first, *ahead, write, *behind, last]})
    assert [(violation.kind, violation.node) for violation in violations] == expected


@pytest.mark.parametrize(("block", "expected"), [(19, []), (60, [InputAfterUse(39, 38)])])
def test_the_input_of_a_proxy_may_sink_to_the_exit_and_no_further(block, expected):
    graph = extended(floated(), "19 loop_exit loop=13 next=60\n60 begin next=21\n37 phi merge=13 inputs=11,15")
    schedule = {**without(example_schedule(), 38), 19: [19], 60: [60, 20, 40, 21]}
    assert check_schedule(graph, inserted(schedule, 38, block, 1)) == expected


def test_the_input_that_comes_late_is_named():
    right = sample("return p0 + p1;")
    (add,) = with_op(right.graph, "add")
    late = add.inputs[1]
    assert check_schedule(right.graph, beside(right.schedule, late, add.id, 1)) == [InputAfterUse(add.id, late)]
