"""The fast oracles against `brute_force`, for every place of every node and every choice of a memory edge."""

from collections import Counter

import pytest

from harness.subjects.schedulers import reference
from oracles.checks import check_graph, check_phase, check_schedule, judge_of
from oracles.graph import STRATEGIES, Graph
from oracles.ops import TERMINATORS
from oracles.quality import best_blocks, block_cost
from oracles.violations import BrokenChain
from tests.oracles.brute_force import STATES, BruteForce
from tests.oracles.samples import each_batch, edited, inserted, place_of, samples, with_op, without
from tests.oracles.samples import sample as sample_of


def every_place(graph, schedule, node):
    rest = without(schedule, node)
    for block, listed in rest.items():
        for position in range(1, len(listed) + (graph.nodes[listed[-1]].op not in TERMINATORS)):
            yield block, inserted(rest, node, block, position)


def assert_is_true(witness, model, read_block):
    assert model.kills(witness.killer, witness.location)
    assert witness.path[0] == model.block[witness.last_access]
    assert model.block[witness.killer] in witness.path
    assert witness.path[-1] == read_block
    assert model.is_walk(witness.path)


@each_batch
def test_a_read_anywhere_gets_the_verdict_that_all_paths_give(batch):
    met = Counter()
    for sample in samples(batch):
        graph, model = sample.graph, BruteForce(sample.graph)
        for read in model.reads:
            node, earliest, latest = graph.nodes[read], model.earliest(read), model.latest(read)
            for block, schedule in every_place(graph, sample.schedule, read):
                violations = check_schedule(graph, schedule)
                if earliest not in model.dominators[block] or block not in model.dominators[latest]:
                    upperbound = model.start if node.last_access is None else model.block[node.last_access]
                    assert violations == [BrokenChain(read, upperbound, earliest, block, latest)]
                    met["dominance-chain"] += 1
                    continue
                expected = dict.fromkeys(model.out_of_order(schedule), "order")
                if read not in expected and model.is_stale(read, schedule):
                    expected[read] = "stale-read"
                    (witness,) = (violation.witness for violation in violations if violation.kind == "stale-read")
                    assert (witness.read, witness.location) == (read, node.location)
                    assert witness.last_access == node.last_access
                    assert_is_true(witness, model, block)
                assert sorted((violation.node, violation.kind) for violation in violations) == sorted(expected.items())
                met[expected.get(read, "order") if expected else "right"] += 1
                if not expected:
                    assert not sample.runs_differently(schedule)
                elif expected == {read: "stale-read"}:
                    met["stale and shown by running"] += sample.runs_differently(schedule)
    assert min(met[kind] for kind in ("right", "order", "dominance-chain", "stale-read")) > 10
    assert met["stale and shown by running"] > met["stale-read"] / 4


@each_batch
def test_other_floating_nodes_anywhere_are_in_order_exactly_if_they_are_on_all_paths(batch):
    met = Counter()
    for sample in samples(batch):
        graph, model = sample.graph, BruteForce(sample.graph)
        for node in [node for node in model.floating if node not in model.reads][::3]:
            for _, schedule in every_place(graph, sample.schedule, node):
                expected = model.out_of_order(schedule)
                violations = check_schedule(graph, schedule)
                assert {(violation.node, violation.kind) for violation in violations} == {
                    (user, "order") for user in expected
                }
                assert expected or not sample.runs_differently(schedule)
                met[bool(expected)] += 1
    assert min(met[True], met[False]) > 10


@each_batch
def test_bounds_agree_with_all_paths(batch):
    for sample in samples(batch):
        bounds, model = judge_of(sample.floated).bounds, BruteForce(sample.floated)
        assert sorted(bounds.floating) == sorted(model.floating)
        assert {node: bounds.earliest(node) for node in model.floating} == {
            node: model.earliest(node) for node in model.floating
        }
        assert bounds.latest == {node: model.latest(node) for node in model.floating}


@each_batch
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_best_block_is_the_cheapest_legal_one_and_reference_takes_it(batch, strategy):
    for sample in samples(batch):
        graph, model = sample.graph, BruteForce(sample.graph)
        best = best_blocks(graph, strategy)
        assert best == {read: model.best(read, strategy) for read in model.reads}
        schedule = reference.schedule(graph, strategy)
        for read, block in best.items():
            assert place_of(schedule, read)[0] == block
            others = set(model.legal_blocks(read, strategy)) - {block}
            assert all(block_cost(graph, strategy, block) < block_cost(graph, strategy, other) for other in others)


def other_memory_edges(graph):
    states = [node.id for node in with_op(graph, *STATES, "memory_phi", "memory_proxy")]
    for read in with_op(graph, "floating_read"):
        yield from (edited(graph, read.id, last_access=state) for state in states)
    for join in with_op(graph, "memory_phi", "memory_proxy"):
        for edge in range(len(join.inputs)):
            for state in states:
                yield edited(graph, join.id, inputs=(*join.inputs[:edge], state, *join.inputs[edge + 1 :]))


def wrongly_named(sample, after):
    """The fixed reads at which, on some path, the last access of their floating read is out of date."""
    memory = {node.id: node for node in with_op(after, "memory_phi", "memory_proxy")}
    model = BruteForce(Graph({**sample.lowered.nodes, **memory}))
    return model, {
        origin
        for read in with_op(after, "floating_read")
        for origin in read.replaces
        if read.location != "final" and read.last_access not in model.current_before(read.location, False)[origin]
    }


@each_batch
def test_any_memory_edge_is_refuted_exactly_if_some_path_refutes_it(batch):
    met = Counter()
    for sample in list(samples(batch))[:30]:
        for after in other_memory_edges(sample.floated):
            violations = check_phase(sample.lowered, after)
            if any(violation.kind == "malformed" for violation in violations):
                continue
            model, wrong = wrongly_named(sample, after)
            witnesses = [violation.witness for violation in violations if violation.kind == "wrong-last-access"]
            # Of several reads behind one faulty phi, only the first is blamed.
            assert bool(witnesses) == bool(wrong)
            assert {witness.read for witness in witnesses} <= wrong
            for witness in witnesses:
                assert_is_true(witness, model, model.block[witness.read])
            assert wrong or not check_graph(after)
            met[bool(wrong)] += 1
    assert min(met[True], met[False]) > 10


@pytest.mark.parametrize("killed_at", range(5))
def test_the_lowest_legal_block_of_a_long_chain(killed_at):
    steps = ["@a = 1;" * (n == killed_at) + f"if (p0 < {n}) {{ return 0; }}" for n in range(5)]
    graph = sample_of(f"x = @a; {' '.join(steps)} return x;").graph
    model = BruteForce(graph)
    assert best_blocks(graph, "latest") == {read: model.best(read, "latest") for read in model.reads}
