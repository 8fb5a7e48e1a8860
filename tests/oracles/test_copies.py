"""Schedules that split a read: right ones pass and run, and every way of spoiling one is convicted."""

from collections import Counter

import pytest

from oracles.checks import check_schedule, judge_of
from oracles.graph import SplitSchedule
from oracles.serialization import schedule_from_json, schedule_to_json
from oracles.violations import Doubled, InputAfterUse, ReadRepeated, StaleRead
from tests.oracles.samples import each_batch, edited, inserted, place_of, sample, samples, with_op, without, written

ARMS = "x = @a; switch (p0) { case 0 { @a = x + 1; } case 1 { call(x); } default { } } return 0;"


def with_copies(schedule, read, *places):
    schedule = without(schedule, read)
    for block, position in sorted(places, reverse=True):
        schedule = inserted(schedule, read, block, position)
    return SplitSchedule(schedule)


@pytest.fixture
def arms():
    right = sample(ARMS)
    return right, with_op(right.graph, "floating_read")[0].id, with_op(right.graph, "switch")[0].next


def test_a_copy_in_each_arm_that_uses_the_read_is_right_only_in_version_2(arms):
    right, read, (first, second, _) = arms
    split = with_copies(right.schedule, read, (first, 1), (second, 1))
    assert check_schedule(right.graph, split) == []
    assert not right.runs_differently(split)
    value = schedule_to_json(split)
    assert (value["version"], schedule_from_json(value)) == (2, split)
    assert check_schedule(right.graph, schedule_from_json({**value, "version": 1})) == [Doubled(read)]
    assert schedule_to_json(SplitSchedule(right.schedule))["version"] == 1


def test_each_way_of_being_wrong_is_named(arms):
    right, read, (first, second, third) = arms
    (call,) = with_op(right.graph, "call")

    def faults(*places):
        return check_schedule(right.graph, with_copies(right.schedule, read, *places))

    assert faults((first, 1), (third, 1)) == [InputAfterUse(call.id, read)]
    assert [type(fault) for fault in faults((first, 1), (second, 2))] == [InputAfterUse, StaleRead]
    assert faults(place_of(right.schedule, read), (second, 1)) == [ReadRepeated(read, 0, second)]
    assert faults((first, 1), (second, 1), (second, 1)) == [ReadRepeated(read, second, second)]
    (merge,) = with_op(right.graph, "merge")
    assert faults((first, 1), (second, 1), (merge.id, 1)) == [ReadRepeated(read, first, merge.id)]


def test_each_copy_must_be_fresh():
    right = sample("x = @a; if (p0 < 1) { return x; } @a = 1; return x;")
    (read,), (split,), (write,) = (with_op(right.graph, op) for op in ("floating_read", "if", "write"))
    block, position = place_of(without(right.schedule, read.id), write.id)
    assert (
        check_schedule(right.graph, with_copies(right.schedule, read.id, (split.next[0], 1), (block, position))) == []
    )
    stale = with_copies(right.schedule, read.id, (split.next[0], 1), (block, position + 1))
    assert [type(fault) for fault in check_schedule(right.graph, stale)] == [StaleRead]
    assert right.runs_differently(stale)


def test_a_back_edge_may_lie_between_two_copies():
    right = sample("x = @a; repeat (p0) { @b = x; } return x;")
    (read,), (split,) = (with_op(right.graph, op) for op in ("floating_read", "if"))
    schedule = with_copies(right.schedule, read.id, *((block, 1) for block in split.next))
    assert check_schedule(right.graph, schedule) == []
    assert not right.runs_differently(schedule)


def runs_twice(view, one, other):
    """By walking every path that takes no back edge, which is one to a dominator."""
    successors = (to for to in view.flow.successors[one] if not view.flow.dominates(to, one))
    return one == other or any(runs_twice(view, to, other) for to in successors)


@each_batch
def test_two_copies_anywhere_pass_only_if_they_run_rightly_and_once(batch):
    met = Counter()
    for right in (*samples(batch), sample(ARMS)):
        view = right.graph.derived(judge_of).view
        for read in with_op(right.graph, "floating_read")[:2]:
            rest = without(right.schedule, read.id)
            places = [(block, at) for block, listed in rest.items() for at in {1, max(1, len(listed) - 1)}][:10]
            for one, other in ((one, other) for one in places for other in places if one < other):
                schedule = with_copies(rest, read.id, one, other)
                faults = check_schedule(right.graph, schedule)
                is_repeated = runs_twice(view, one[0], other[0]) or runs_twice(view, other[0], one[0])
                assert any(isinstance(fault, ReadRepeated) for fault in faults) == is_repeated
                assert faults or not right.runs_differently(schedule)
                met[type(faults[0]) if faults else None] += 1
    assert {None, ReadRepeated, InputAfterUse} <= met.keys()


def test_copies_are_taken_in_the_order_of_control_whatever_their_blocks_are_called():
    graph = written("""
    9 start next=8
    8 begin next=7
    7 begin next=6
    6 return inputs=1
    0 const value=0
    1 floating_read location=a inputs=0 last_access=9
    """)
    assert check_schedule(graph, SplitSchedule({9: [9], 8: [8, 1], 7: [7, 1, 6]})) == [ReadRepeated(1, 8, 7)]


def test_a_split_read_is_reported_at_its_first_copy(arms):
    right, read, (first, second, _) = arms
    judge = judge_of(right.graph)
    verdict = judge.judge(with_copies(right.schedule, read, (second, 1), (first, 1)))
    assert verdict.reads[read] == min(judge.view.top[first], judge.view.top[second])


def test_a_split_schedule_equals_no_plain_one():
    split, plain, other = SplitSchedule({0: [1, 1]}), {0: [1, 1]}, SplitSchedule({0: [1]})
    assert [(split == each, split != each) for each in (SplitSchedule(plain), plain, other)] == [
        (True, False),
        (False, True),
        (False, True),
    ]
    assert schedule_to_json(plain)["version"] == 1


def test_each_copy_needs_its_own_inputs():
    right = sample("if (p0 < 1) { x = call(); call(); return x + 1; } return 0;")
    (add,), (split,) = with_op(right.graph, "add"), with_op(right.graph, "if")
    for arms in (split.next, split.next[::-1]):
        schedule = SplitSchedule(inserted(right.schedule, add.id, split.next[1], 1))
        assert check_schedule(edited(right.graph, split.id, next=arms), schedule) == [
            InputAfterUse(add.id, add.inputs[0])
        ]
