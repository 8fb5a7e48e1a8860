"""Runs a schedule in its listed order, to be compared with a run of the program.

This oracle uses no dominators, bounds or paths, so it checks the static ones as they check it. It sees only
the paths that its inputs take, and only faults that change a result, an effect or final memory.
"""

from collections.abc import Mapping
from itertools import zip_longest

from oracles.graph import Graph, Node, Schedule
from oracles.machine import ARITHMETIC, Inconclusive, Inputs, Machine, Outcome, wrap


class Unrunnable(Exception):
    """The schedule uses a value that it has not computed, or runs off the end of a block."""


class _Wiring:
    def __init__(self, graph: Graph) -> None:
        nodes = graph.nodes
        self.start = next(id for id, node in nodes.items() if node.op == "start")
        self.constants = {id: wrap(node.value) for id, node in nodes.items() if node.value is not None}
        self.target = {end: (id, n) for id, node in nodes.items() for n, end in enumerate(node.ends)}
        self.operands = {id: [_renamed(nodes, source) for source in node.inputs] for id, node in nodes.items()}
        self.phis: dict[int | None, list[int]] = {}
        for id, node in nodes.items():
            if node.op == "phi":
                self.phis.setdefault(node.merge, []).append(id)


def _renamed(nodes: Mapping[int, Node], id: int) -> int:
    while nodes[id].op == "proxy":
        id = nodes[id].inputs[0]
    return id


def execute(graph: Graph, schedule: Schedule, inputs: Inputs, machine: Machine, source: Graph) -> Outcome:
    """Calls kill what they kill in `source`, since the graph that was scheduled may overstate it."""
    nodes, wiring = graph.nodes, graph.derived(_Wiring)
    values = dict(wiring.constants)

    def state_of(owner: Node) -> tuple[int, ...]:
        kept = () if owner.state is None else wiring.operands[owner.state]
        return tuple([values[id] for id in kept if id != owner.id and nodes[id].op != "write"])

    block = wiring.start
    try:
        while True:
            following = None
            for id in schedule[block]:
                node = nodes[id]
                op, operands = node.op, wiring.operands[id]
                if op in ARITHMETIC:
                    values[id] = ARITHMETIC[op](values[operands[0]], values[operands[1]])
                elif op == "floating_read" or op == "read":
                    values[id] = machine.read(str(node.location), values[operands[0]])
                elif op == "param":
                    values[id] = inputs.get(node.index or 0, 0)
                elif op == "write":
                    machine.write(str(node.location), values[operands[0]], values[operands[1]], state_of(node))
                elif op == "call":
                    arguments = tuple([values[operand] for operand in operands])
                    values[id] = machine.call(source.nodes[id].kills, arguments, state_of(node))
                elif op == "guard" and not values[operands[0]]:
                    raise Inconclusive("a guard failed")
                elif op == "return":
                    return machine.finish(values[operands[0]])

                if op == "if":
                    following = node.next[0 if values[operands[0]] else 1]
                elif op == "switch":
                    chosen = values[operands[0]]
                    following = node.next[chosen if 0 <= chosen < len(node.next) else -1]
                elif node.next:
                    following = node.next[0]
                elif id in wiring.target:
                    if op == "loop_end":
                        machine.back_edge()
                    following, edge = wiring.target[id]
                    _enter_phis(wiring, values, following, edge)
            if following is None:
                raise Unrunnable(f"has no way out of B{block}")
            block = following
    except KeyError as missing:
        raise Unrunnable(f"needs node {missing} before it has run") from None


def _enter_phis(wiring: _Wiring, values: dict[int, int], merge: int, edge: int) -> None:
    # All at once, since one phi may feed another. A dead phi's input need not have been scheduled.
    entering = [(phi, values.get(wiring.operands[phi][edge])) for phi in wiring.phis.get(merge, ())]
    for phi, value in entering:
        if value is None:
            values.pop(phi, None)
        else:
            values[phi] = value


def difference(program: Outcome, schedule: Outcome) -> str | None:
    """How two runs differ, in words."""
    if program.result != schedule.result:
        return f"the program returns {program.result} and the schedule returns {schedule.result}"
    for step, (wanted, found) in enumerate(zip_longest(program.effects, schedule.effects), 1):
        if wanted != found:
            return f"as effect {step} the program {wanted or 'does nothing'} and the schedule {found or 'does nothing'}"
    if program.memory != schedule.memory:
        return f"the program leaves memory as {program.memory} and the schedule as {schedule.memory}"
    return None
