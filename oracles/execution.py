"""Runs a schedule in its listed order, to be compared with a run of the program.

This oracle uses no dominators, bounds or paths, so it checks the static ones as they check it. It sees only
the paths that its inputs take, and only faults that change a result, an effect or final memory.
"""

from collections.abc import Mapping
from itertools import zip_longest
from typing import assert_never

from oracles.graph import Graph, Node, Schedule
from oracles.machine import ARITHMETIC, Inconclusive, Inputs, Machine, Outcome, wrap
from oracles.ops import BEGINS, FIXED, OPS


class Unrunnable(Exception):
    """The schedule uses a value that it has not computed, or does not follow the control flow."""


class _Wiring:
    def __init__(self, graph: Graph) -> None:
        nodes = graph.nodes
        self.start = next(id for id, node in nodes.items() if node.op == "start")
        self.constants = {id: wrap(node.value) for id, node in nodes.items() if node.value is not None}
        self.target = {end: (id, n) for id, node in nodes.items() for n, end in enumerate(node.ends)}
        self.operands = {id: [_renamed(nodes, source) for source in node.inputs] for id, node in nodes.items()}
        self.phis: dict[int, list[int]] = {}
        needed = _needed(nodes)
        # A phi of guards has no value to pass on.
        self.constants |= {id: 0 for id, node in nodes.items() if "guard" in OPS[node.op].yields}
        for id, node in nodes.items():
            if node.op != "phi":
                continue
            assert node.merge is not None
            if id not in needed:
                # Its inputs need be neither scheduled nor complete, and its value reaches nothing that shows.
                self.constants[id] = 0
            elif len(node.inputs) != len(nodes[node.merge].ends):
                raise Unrunnable(f"is for a graph whose phi {id} does not match its merge")
            else:
                self.phis.setdefault(node.merge, []).append(id)


def _needed(nodes: Mapping[int, Node]) -> set[int]:
    reached = [node for node in nodes.values() if node.op in FIXED]
    needed: set[int] = set()
    for node in reached:
        for source in (*node.inputs, node.guard, node.state):
            if source is not None and source not in needed:
                needed.add(source)
                reached.append(nodes[source])
    return needed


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

    # Holding fixed nodes to their order also ensures that every cycle passes a back edge, and so burns fuel.
    due = wiring.start
    try:
        while True:
            block, ran = due, None
            for id in schedule.get(block, ()):
                node = nodes[id]
                op, operands = node.op, wiring.operands[id]
                if op in FIXED:
                    if id != due:
                        raise Unrunnable(f"runs node {id} where node {due} is due")
                    ran = id
                    if node.next:
                        due = node.next[0]
                match op:
                    case "add" | "sub" | "mul" | "xor" | "less" | "equal":
                        values[id] = ARITHMETIC[op](values[operands[0]], values[operands[1]])
                    case "begin" | "merge" | "const" | "loop_begin" | "loop_exit" | "start" | "anchor":
                        pass
                    case "end" | "loop_end":
                        if op == "loop_end":
                            machine.back_edge()
                        due, edge = wiring.target[id]
                        # All at once, since one phi may feed another.
                        values.update({phi: values[wiring.operands[phi][edge]] for phi in wiring.phis.get(due, ())})
                    case "if":
                        due = node.next[0 if values[operands[0]] else 1]
                    case "floating_read" | "read":
                        values[id] = machine.read(str(node.location), values[operands[0]])
                    case "write":
                        machine.write(str(node.location), values[operands[0]], values[operands[1]], state_of(node))
                    case "param":
                        values[id] = inputs.get(node.index or 0, 0)
                    case "call":
                        arguments = tuple([values[operand] for operand in operands])
                        values[id] = machine.call(source.nodes[id].kills, arguments, state_of(node))
                    case "switch":
                        chosen = values[operands[0]]
                        due = node.next[chosen if 0 <= chosen < len(node.next) else -1]
                    case "guard" | "check":
                        if not values[operands[0]]:
                            raise Inconclusive("a guard failed")
                    case "return":
                        return machine.finish(values[operands[0]])
                    case "phi" | "proxy" | "memory_phi" | "memory_proxy" | "frame_state":
                        pass
                    case _:
                        assert_never(op)
            if ran is None or nodes[due].op not in BEGINS:
                raise Unrunnable(f"has no way out of B{block}")
    except KeyError as missing:
        raise Unrunnable(f"needs node {missing} before it has run") from None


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
