"""The order within blocks that is made for a scheduler that only chooses blocks."""

from oracles.checks import check_schedule, judge_of
from oracles.ordering import ordered
from oracles.violations import InputAfterUse, Invented, Moved
from tests.oracles.samples import each_batch, extended, samples, written

# The input of proxy 23 may stand in the block of the exit.
LOOP = written("""
0 start next=1
1 end
2 loop_begin ends=1,5 next=3
3 if inputs=21 next=4,6
4 begin next=5
5 loop_end
6 loop_exit loop=2 next=7
7 return inputs=24
20 const value=0
21 less inputs=20,20
22 add inputs=20,20
23 proxy exit=6 inputs=22
24 add inputs=23,23
""")


@each_batch
def test_right_blocks_get_a_right_order(batch):
    for right in samples(batch):
        backwards = {block: listed[::-1] for block, listed in right.schedule.items()}
        assert check_schedule(right.graph, ordered(judge_of(right.graph).bounds, backwards)) == []


def test_the_input_of_a_proxy_comes_before_the_users_of_the_proxy():
    for listed in ([22, 24], [24, 22]):
        assert ordered(judge_of(LOOP).bounds, {0: [21], 6: listed})[6] == [6, 22, 24, 7]


def test_what_is_out_of_place_stays_for_the_oracles_to_name():
    schedule = ordered(judge_of(LOOP).bounds, {0: [21, 98], 4: [23], 6: [22, 24], 99: [20, 24, 22]})
    assert check_schedule(LOOP, schedule) == [Invented(98, "node"), Moved(23, 4), Invented(99, "block")]


def test_a_node_that_nothing_uses_is_left_out():
    graph = written("0 start next=1\n1 return inputs=2\n2 const value=0\n3 add inputs=2,2")
    assert ordered(judge_of(graph).bounds, {0: [3, 2]}) == {0: [0, 2, 1]}


def test_a_fixed_user_of_a_proxy_needs_its_input_too():
    graph = extended(LOOP, "6 loop_exit loop=2 next=8\n8 call inputs=23 next=7")
    schedule = ordered(judge_of(graph).bounds, {0: [21]}) | {6: [6, 8, 22, 24, 7]}
    assert check_schedule(graph, schedule) == [InputAfterUse(8, 22)]
