"""Runs a schedule in its listed order, to be compared with a run of the program.

This oracle uses no dominators, bounds or paths, so it checks the static ones as they check it. It sees only
the paths that its inputs take, and only faults that change a result, an effect or final memory.

A failed `check` throws, as the program does. A failed `guard` deoptimizes, perhaps early: the program must then
fail a guard too, and must begin with the effects that the schedule has had.

Where writes float, only those to one place are held to their order.
"""

import struct
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Final, assert_never

from msgspec.structs import replace

from oracles import heap
from oracles.graph import Graph, Node, Schedule
from oracles.heap_ops import CONSTANTS, Address, IllTyped, act, compute, constant, load, store
from oracles.machine import Inputs, Machine, Outcome, SideEffect, StoreEffect, WriteEffect
from oracles.operations import ARITHMETIC
from oracles.ops import BEGINS, FIXED, MERE_GUARDS
from oracles.types import INT, Value
from oracles.values import OUT_OF_BOUNDS, Thrown
from oracles.violations import source_name

# What Python raises for an operand of another type, such as a float for an index.
_TYPE_ERRORS: Final = (TypeError, ValueError, OverflowError, struct.error)


class Unrunnable(Exception):
    """The schedule uses a value that it has not computed, or does not follow the control flow."""


class Fault(Unrunnable):
    """The schedule runs a node on operands that some check should have kept from it."""

    def __init__(self, node: int) -> None:
        super().__init__(f"runs node {node} on operands that make it fault")
        self.node = node


class Deoptimized(Outcome, frozen=True):
    """A run that a guard cut short."""


class _Wiring:
    def __init__(self, graph: Graph) -> None:
        nodes = graph.nodes
        self.start = next(id for id, node in nodes.items() if node.op == "start")
        self.is_irreducible = nodes[self.start].irreducible
        self.constants = {id: constant(node) for id, node in nodes.items() if node.op in CONSTANTS}
        self.target = {end: (id, n) for id, node in nodes.items() for n, end in enumerate(node.ends)}
        self.operands = {id: [_renamed(nodes, source) for source in node.inputs] for id, node in nodes.items()}
        self.phis: dict[int, list[int]] = {}
        needed = _needed(nodes)
        # A phi of guards has no value to pass on.
        self.constants |= {id: 0 for id, node in nodes.items() if node.op in MERE_GUARDS}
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
        for source in (*node.inputs, node.guard, node.state, node.last_access):
            if source is not None and source not in needed:
                needed.add(source)
                reached.append(nodes[source])
    return needed


def _renamed(nodes: Mapping[int, Node], id: int) -> int:
    while nodes[id].op == "proxy":
        id = nodes[id].inputs[0]
    return id


def execute(
    graph: Graph,
    schedule: Schedule,
    inputs: Inputs,
    machine: Machine,
    source: Graph,
    values: dict[int, Value] | None = None,
) -> Outcome:
    """Calls kill what they kill in `source`, since the graph that was scheduled may overstate it.

    `values`, if given, receives the last value of each node.
    """
    nodes, wiring = graph.nodes, graph.derived(_Wiring)
    values = {} if values is None else values
    values |= wiring.constants
    addresses: dict[int, Address] = {}

    def state_of(owner: Node) -> tuple[int, ...]:
        kept = () if owner.state is None else wiring.operands[owner.state]
        return tuple([values[id] for id in kept if id != owner.id and nodes[id].op != "write"])

    def call(node: Node, operands: Sequence[int]) -> int:
        passed, ints = tuple([values[operand] for operand in operands]), len(operands) - (node.references or 0)
        kills = source.nodes[node.id].kills
        return machine.call(kills, passed[:ints], state_of(node), passed[ints:], throws=node.op == "invoke")

    # Holding fixed nodes to their order also ensures that every cycle passes a back edge, and so burns fuel.
    due = wiring.start
    # The merges that an irreducible graph has entered since its last back edge. To enter one again is to take another.
    entered: set[int] = set()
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
                    case "begin" | "merge" | "const" | "typed_const" | "loop_begin" | "loop_exit" | "start" | "anchor":
                        pass
                    case "end" | "loop_end":
                        due, edge = wiring.target[id]
                        if op == "loop_end" or due in entered:
                            machine.back_edge()
                            entered.clear()
                        if wiring.is_irreducible:
                            entered.add(due)
                        # All at once, since one phi may feed another.
                        values.update({phi: values[wiring.operands[phi][edge]] for phi in wiring.phis.get(due, ())})
                    case "if":
                        due = node.next[0 if values[operands[0]] else 1]
                    case "floating_read" | "read" | "volatile_read":
                        if operands[0] in addresses:
                            values[id] = load(machine, addresses[operands[0]], volatile=op == "volatile_read")
                        else:
                            address = values[operands[0]]
                            values[id] = machine.read(str(node.location), address)
                    case "write" | "volatile_write" | "floating_write":
                        if operands[0] in addresses:
                            store(machine, addresses[operands[0]], values[operands[1]], op == "volatile_write")
                        else:
                            machine.write(str(node.location), values[operands[0]], values[operands[1]], state_of(node))
                    case "param":
                        values[id] = heap.argument(
                            node.type or INT, bool(node.nullable), inputs.get(node.index or 0, 0)
                        )
                    case "call":
                        values[id] = call(node, operands)
                    case "switch":
                        chosen = values[operands[0]]
                        due = node.next[chosen if 0 <= chosen < len(node.next) else -1]
                    case "guard":
                        if not values[operands[0]]:
                            return Deoptimized(OUT_OF_BOUNDS, machine.effects, machine.memory, thrown=True)
                    case "return" | "throw":
                        return machine.finish(values[operands[0]], thrown=op == "throw")
                    case "phi" | "proxy" | "memory_phi" | "memory_proxy" | "frame_state" | "returned" | "caught":
                        pass
                    case "memory_use":
                        pass
                    case "static_address" | "field_address" | "element_address" | "length_address":
                        addresses[id] = node, [values[operand] for operand in operands]
                    case "view_address" | "operation_address":
                        addresses[id] = node, [values[operand] for operand in operands]
                    case "operation" | "new_array_from" | "construct" | "instance_of" | "castable":
                        values[id] = compute(machine, op, node, [values[operand] for operand in operands])
                    case "check":
                        if not values[operands[0]]:
                            return machine.finish(node.throws or 0, thrown=True)
                    case "and" | "or" | "shl" | "shr" | "ushr" | "div" | "rem":
                        values[id] = ARITHMETIC[op](values[operands[0]], values[operands[1]])
                    case "below":
                        values[id] = values[operands[0]] % 2**32 < values[operands[1]] % 2**32
                    case "nonzero":
                        values[id] = values[operands[0]] != 0
                    case "invoke":
                        try:
                            values[due] = call(node, operands)
                        except Thrown as thrown:
                            due = node.next[1]
                            values[due] = thrown.code
                    case "new" | "new_array" | "clone" | "copy" | "fill" | "monitor_enter" | "monitor_exit":
                        values[id] = act(machine, op, node, [values[operand] for operand in operands])
                    case _:
                        assert_never(op)
            if ran is None or nodes[due].op not in BEGINS:
                raise Unrunnable(f"has no way out of B{block}")
    except KeyError as missing:
        raise Unrunnable(f"needs node {missing} before it has run") from None
    except (Thrown, IllTyped, *_TYPE_ERRORS):
        raise Fault(id) from None


def difference(program: Outcome, schedule: Outcome) -> str | None:
    """How two runs differ, in words."""
    if program.result != schedule.result or program.thrown != schedule.thrown:
        return f"the program {_ending(program)} and the schedule {_ending(schedule)}"
    is_early = isinstance(schedule, Deoptimized)
    effects = program.effects[: len(schedule.effects)] if is_early else program.effects
    for step, (wanted, found) in enumerate(zip_longest(effects, schedule.effects), 1):
        if wanted != found:
            return f"as effect {step} the program {wanted or 'does nothing'} and the schedule {found or 'does nothing'}"
    if program.memory != schedule.memory and not is_early:
        return f"the program leaves memory as {program.memory} and the schedule as {schedule.memory}"
    return None


def with_writes_last(outcome: Outcome) -> Outcome:
    """The same for two runs whose plain writes keep their order only within each location of cells, field or array.

    A run that a guard cut short loses its writes, since any of them may have been put off.
    """
    writes = sorted(filter(_place_written, outcome.effects), key=_place_written)
    others = [effect for effect in outcome.effects if not _place_written(effect)]
    return replace(outcome, effects=others if isinstance(outcome, Deoptimized) else others + writes)


def _place_written(effect: SideEffect) -> str:
    """Empty unless it is a plain write."""
    if isinstance(effect, StoreEffect) and not effect.volatile:
        part = effect.field_or_index
        return f"{effect.reference}.{part}" if isinstance(part, str) else str(effect.reference)
    return source_name(effect.location) if isinstance(effect, WriteEffect) else ""


def _ending(outcome: Outcome) -> str:
    if isinstance(outcome, Deoptimized):
        return "fails a guard"
    return f"{'throws' if outcome.thrown else 'returns'} {outcome.result}"
