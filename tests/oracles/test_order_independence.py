"""Neither the ids of a graph's nodes nor their order in the file means anything."""

import random

import pytest
from msgspec.structs import replace

from harness.subjects.schedulers import reference, unaware
from oracles.checks import check_graph, check_phase, check_schedule
from oracles.graph import STRATEGIES, Graph
from oracles.quality import best_blocks
from oracles.violations import BadShape
from tests.oracles.samples import each_batch, edited, inserted, sample, samples, with_op, without

EDGES = ("id", "last_access", "guard", "state", "anchor", "merge", "exit", "loop")
EDGE_LISTS = ("inputs", "next", "ends", "replaces")


class Renumbering:
    """New ids, of which some are negative and one is 0, and a new order of nodes and blocks."""

    def __init__(self, rng, *graphs):
        self.rng = rng
        old = sorted({id for graph in graphs for id in graph.nodes})
        self.new = dict(zip(old, rng.sample(range(-5, len(old) - 5), len(old)), strict=True))
        self.old = {new: id for id, new in self.new.items()}

    def graph(self, graph):
        return Graph([self.node(node) for node in self.rng.sample(list(graph.nodes.values()), len(graph.nodes))])

    def node(self, node):
        fields = {name: self.new.get(getattr(node, name)) for name in EDGES}
        return replace(node, **fields, **{name: tuple(map(self.new.get, getattr(node, name))) for name in EDGE_LISTS})

    def schedule(self, schedule):
        blocks = self.rng.sample(list(schedule), len(schedule))
        return {self.new[block]: [self.new[node] for node in schedule[block]] for block in blocks}


def verdict(violations, name=lambda id: id):
    def witnessed(violation):
        witness = getattr(violation, "witness", None)
        return [*map(name, (witness.last_access, witness.killer, *witness.path))] if witness else []

    def blamed(violation):
        # Loading stops at the first broken rule in the file, so of several such nodes any may be named.
        return None if isinstance(violation, BadShape) else name(violation.node)

    return sorted((violation.kind, blamed(violation), witnessed(violation)) for violation in violations)


def blocks_of(schedule, name=lambda id: id):
    return {name(node): name(block) for block, nodes in schedule.items() for node in nodes}


@each_batch
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_reference_and_the_best_blocks_do_not_depend_on_ids(batch, strategy):
    rng = random.Random(2)
    for right in samples(batch):
        ids = Renumbering(rng, right.graph)
        graph = ids.graph(right.graph)
        schedule = reference.schedule(graph, strategy)
        assert check_schedule(graph, schedule) == []
        assert blocks_of(schedule, ids.old.get) == blocks_of(reference.schedule(right.graph, strategy))
        best = {ids.old[read]: ids.old[block] for read, block in best_blocks(graph, strategy).items()}
        assert best == best_blocks(right.graph, strategy)


@each_batch
def test_the_verdict_on_a_schedule_does_not_depend_on_ids(batch):
    rng, kinds = random.Random(3), set()
    for right in samples(batch):
        ids = Renumbering(rng, right.graph)
        graph = ids.graph(right.graph)
        careless = unaware.schedule(right.graph, "latest", frozenset())
        for node in rng.choices(list(blocks_of(careless)), k=20):
            block = rng.choice(list(careless))
            rest = careless if rng.random() < 0.2 else without(careless, node)
            schedule = inserted(rest, node, block, rng.randint(0, len(rest[block])))
            expected = verdict(check_schedule(right.graph, schedule))
            assert verdict(check_schedule(graph, ids.schedule(schedule)), ids.old.get) == expected
            kinds |= {kind for kind, _, _ in expected}
    assert kinds == {"placement", "dominance-chain", "order", "stale-read"}


@each_batch
def test_the_verdict_on_a_phase_does_not_depend_on_ids(batch):
    rng, kinds = random.Random(4), set()
    for right in samples(batch):
        states = [node.id for node in with_op(right.floated, "start", "write", "call", "memory_phi", "memory_proxy")]
        for node in with_op(right.floated, "floating_read", "memory_phi", "memory_proxy") * 2:
            if node.op == "floating_read":
                after = edited(right.floated, node.id, last_access=rng.choice(states))
            else:
                after = edited(right.floated, node.id, inputs=(*node.inputs[:-1], rng.choice([states[0], *states])))
            ids = Renumbering(rng, right.lowered, after)
            renumbered = ids.graph(after)
            expected = verdict(check_phase(right.lowered, after))
            assert verdict(check_phase(ids.graph(right.lowered), renumbered), ids.old.get) == expected
            assert verdict(check_graph(renumbered), ids.old.get) == verdict(check_graph(after))
            kinds |= {kind for kind, _, _ in expected}
    assert kinds == {"malformed", "wrong-last-access", "not-loop-closed"}


def test_of_the_reads_behind_one_false_phi_the_first_in_control_order_is_blamed():
    right = sample("if (p0 < 2) { @a = 1; } return @a[0] + @a[1] + @a[2];")
    (phi,) = with_op(right.floated, "memory_phi")
    nodes = list(edited(right.floated, phi.id, inputs=(0, 0)).nodes.values())
    first = with_op(right.lowered, "read")[0].id
    for order in (nodes, nodes[::-1]):
        assert [violation.node for violation in check_phase(right.lowered, Graph(order))] == [first]
