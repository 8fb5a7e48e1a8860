"""Dominators against networkx, on graphs with irreducible loops, doubled edges and unreachable blocks."""

import random
from itertools import product

import networkx
import pytest

from oracles.flow import Flow


@pytest.mark.parametrize("seeds", [range(80), range(80, 1200)], ids=["few", "generated"])
def test_dominators_agree_with_networkx(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        blocks = rng.sample(range(-20, 20), rng.randint(1, 12))
        entry = blocks[0]
        successors = {block: rng.choices(blocks, k=rng.randint(1, 3)) for block in blocks}
        flow = Flow(entry, successors)

        digraph = networkx.DiGraph(successors)
        expected = {**networkx.immediate_dominators(digraph, entry), entry: entry}
        assert flow.dominator == expected
        assert sorted(flow.order) == sorted(expected)
        chains = {entry: [entry]}
        for block in flow.order[1:]:
            chains[block] = [*chains[expected[block]], block]
        assert flow.depth == {block: len(chain) - 1 for block, chain in chains.items()}
        for block, chain in chains.items():
            assert [flow.dominator_at(depth, block) for depth in range(len(chain))] == chain
        for one, other in product(flow.order, repeat=2):
            assert flow.dominates(one, other) == (one in chains[other])
            assert flow.common_dominator(one, other) == [block for block in chains[one] if block in chains[other]][-1]
            assert flow.predecessors[other].count(one) == successors[one].count(other)


def test_a_loop_with_two_entries_is_dominated_by_neither():
    flow = Flow(0, {0: [1, 2], 1: [3], 2: [4], 3: [4], 4: [3, 5], 5: [4]})
    assert flow.dominator == {0: 0, 1: 0, 2: 0, 3: 0, 4: 0, 5: 4}


def test_a_flow_is_reducible_unless_a_cycle_has_two_entries():
    assert Flow(0, {0: [1, 2], 1: [1, 3], 2: [3], 3: [0]}).is_reducible
    assert not Flow(0, {0: [1, 2], 1: [2], 2: [1]}).is_reducible
