"""Whatever loads, with whatever schedule, gets a verdict: no oracle raises, loops or runs out of stack."""

import random
from collections import Counter

import pytest

from harness.subjects.schedulers import reference
from oracles import equivalence
from oracles.checks import check_graph, check_phase, check_schedule
from oracles.errors import InputError
from oracles.execution import Unrunnable, execute
from oracles.graph import STRATEGIES, Graph, Node
from oracles.heap_ops import cell_locations, layout_of
from oracles.machine import Inconclusive, Machine
from oracles.quality import best_blocks
from oracles.serialization import graph_from_json, graph_to_json
from tests.oracles.samples import INPUTS, each_batch, edited, samples
from tests.oracles.worked_example import floated

EDGES = ("inputs", "next", "ends", "last_access", "guard", "state", "anchor", "merge", "exit", "loop", "from")


@pytest.fixture(autouse=True)
def brief_search(monkeypatch):
    """These tests ask only that nothing raises, which a few inputs show as well as many."""
    monkeypatch.setattr(equivalence, "MAX_INPUTS", 4)


def tamper(rng, nodes):
    """Rewires one edge, mostly to a node of the same op so that the graph still loads, or adds an unused copy."""
    node = rng.choice(nodes)
    if "next" not in node and rng.random() < 0.3:
        nodes.append(node := {**node, "id": max(other["id"] for other in nodes) + 1})
    if not (names := [name for name in EDGES if node.get(name) not in (None, [])]):
        return
    name = rng.choice(names)
    targets = list(node[name]) if isinstance(node[name], list) else [node[name]]
    position = rng.randrange(len(targets))
    op = next(other["op"] for other in nodes if other["id"] == targets[position]) if name != "from" else None
    alike = [other["id"] for other in nodes if other["op"] == op] + [node["id"]]
    target = rng.choice(alike if rng.random() < 0.5 else [other["id"] for other in nodes])
    if isinstance(node[name], list):
        targets[position : position + 1] = rng.choice([[target]] * 4 + [[], [target, target]])
        node[name] = targets[::-1] if rng.random() < 0.1 else targets
    else:
        node[name] = target


def scrambled(rng, graph, schedule):
    schedule = {block: list(nodes) for block, nodes in schedule.items()}
    unlisted = sorted(graph.nodes.keys() - {node for nodes in schedule.values() for node in nodes})
    for node in rng.sample(unlisted, len(unlisted) // 2) + rng.choices([*graph.nodes, -1], k=rng.randrange(2)):
        listed = rng.choice(list(schedule.values()))
        listed.insert(rng.randint(0, len(listed)), node)
    return schedule


def runs(graph, schedule):
    machine = Machine(cell_locations(graph), 20, layout_of(graph))
    try:
        execute(graph, schedule, INPUTS[0], machine, graph)
    except Unrunnable:
        return False
    except Inconclusive:
        pass
    return True


@each_batch
def test_tampered_graphs_are_refused_or_judged(batch):
    rng, met = random.Random(5), Counter()
    for right in samples(batch):
        for original in (right.lowered, right.floated, right.graph) * 10:
            value = graph_to_json(original)
            for _ in range(rng.randint(1, 3)):
                tamper(rng, value["nodes"])
            try:
                graph = graph_from_json(value)
            except InputError:
                met["refused"] += 1
                continue
            faults = check_graph(graph)
            met["malformed" if faults else "well-formed"] += 1
            schedule = scrambled(rng, graph, right.schedule)
            violations = check_schedule(graph, schedule)
            assert violations[: len(faults)] == faults
            assert runs(graph, schedule) or violations
            assert not faults or check_phase(graph, graph) == faults
            for violation in violations + check_phase(right.lowered, graph) + check_phase(graph, right.floated):
                assert violation.to_json()["message"] in violation.explanation
            best = [best_blocks(graph, strategy) for strategy in STRATEGIES]
            if any(fault.kind == "malformed" for fault in faults):
                assert best == [{}, {}, {}]
    assert min(met[outcome] for outcome in ("refused", "malformed", "well-formed")) > 5


def test_a_graph_whose_read_is_used_above_its_inputs_has_no_best_blocks():
    assert best_blocks(edited(floated(), 3, last_access=6), "latest") == {}


@pytest.mark.parametrize("diamonds", [1500], ids=["generated"])
def test_depth_needs_no_recursion(diamonds):
    nodes = [Node(0, "start", next=(10,)), Node(1, "param", index=0), Node(2, "less", (1, 1))]
    nodes.append(Node(3, "floating_read", (1,), location="a", last_access=0))
    value, state = 3, 0
    for n in range(10, 10 + 10 * diamonds, 10):
        nodes += [
            Node(n, "if", (2,), (n + 1, n + 2)),
            Node(n + 1, "begin", next=(n + 3,)),
            Node(n + 2, "begin", next=(n + 5,)),
            Node(n + 3, "write", (1, 1), (n + 4,), location="b"),
            Node(n + 4, "end"),
            Node(n + 5, "end"),
            Node(n + 6, "merge", next=(n + 10,), ends=(n + 4, n + 5)),
            Node(n + 7, "memory_phi", (n + 3, state), merge=n + 6, location="b"),
            Node(n + 8, "add", (value, 1)),
        ]
        value, state = n + 8, n + 7
    nodes += [Node(4, "floating_read", (value,), location="b", last_access=state), Node(n + 10, "return", (4,))]
    graph = graph_from_json(graph_to_json(Graph(nodes)))
    schedule = reference.schedule(graph, "latest")
    assert check_schedule(graph, schedule) == check_phase(graph, graph) == []
    assert best_blocks(graph, "latest") == {3: n + 6, 4: n + 6}
    assert runs(graph, schedule)
