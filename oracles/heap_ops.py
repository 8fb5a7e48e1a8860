"""What the nodes of a graph do to the heap, and which heap a graph needs."""

from collections.abc import Sequence
from typing import Literal, assert_never

from oracles.graph import Graph, Node
from oracles.heap import ARRAY_TYPES, NULL, REFERENCE_TYPES, Field, Layout, shared
from oracles.machine import NO_HEAP, Machine
from oracles.ops import ADDRESSES, OPS
from oracles.types import Value
from oracles.values import wrap

# The node that computes an address, and the values of its inputs.
Address = tuple[Node, Sequence[int]]
Action = Literal["new", "new_array", "clone", "copy", "fill", "monitor_enter", "monitor_exit"]


class IllTyped(Exception):
    """Edges carry no types, so a graph can take an int for a reference, or an object for an array."""


def cell_locations(graph: Graph) -> set[str]:
    """The locations that are arrays of cells, and no part of the heap."""
    nodes = graph.nodes
    accesses = (node for node in nodes.values() if OPS[node.op].addresses)
    return {str(node.location) for node in accesses if nodes[node.inputs[0]].op not in ADDRESSES}


def layout_of(*graphs: Graph) -> Layout:
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    types = {"object" if node.op == "new" else node.type for node in nodes}
    if types == {None}:
        return NO_HEAP
    fields = {_field(node) for node in nodes if node.op == "field_address"}
    statics = {_field(node) for node in nodes if node.op == "static_address"}
    pools = tuple([type for type in REFERENCE_TYPES if type in types])
    return Layout(pools, tuple(sorted(fields)), tuple(sorted(statics)))


def constant(node: Node) -> int:
    value = wrap(node.value or 0)
    return value if node.type is None or node.type == "int" or value == NULL else shared(node.type, value - 1)


def load(machine: Machine, address: Address, volatile: bool) -> Value:
    node, operands = address
    try:
        if node.op == "length_address":
            return machine.length(*operands)
        if node.op == "element_address":
            return machine.load_element(*operands)
        return machine.load_field(operands[0] if operands else None, _field(node, volatile))
    except KeyError:
        raise IllTyped from None


def store(machine: Machine, address: Address, value: int, volatile: bool) -> None:
    node, operands = address
    try:
        if node.op == "element_address":
            machine.store_element(operands[0], operands[1], value)
        else:
            machine.store_field(operands[0] if operands else None, _field(node, volatile), value)
    except KeyError:
        raise IllTyped from None


def act(machine: Machine, action: Action, node: Node, operands: Sequence[int]) -> int:
    """Returns the reference that it allocates, if any."""
    try:
        match action:
            case "new":
                return machine.heap.new()
            case "new_array":
                return machine.heap.new_array(next(type for type in ARRAY_TYPES if type == node.type), *operands)
            case "clone":
                return machine.heap.clone(*operands)
            case "copy":
                machine.copy(*operands)
            case "fill":
                machine.fill(*operands)
            case "monitor_enter":
                machine.lock(*operands)
            case "monitor_exit":
                machine.unlock(*operands)
            case _:
                assert_never(action)
    except KeyError:
        raise IllTyped from None
    return NULL


def _field(address: Node, volatile: bool = False) -> Field:
    return Field(str(address.name), address.type or "int", volatile)
