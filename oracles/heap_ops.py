"""What the nodes of a graph do to the heap, and which heap a graph needs."""

from collections.abc import Sequence
from typing import Final, Literal, assert_never

from oracles.classes import Hierarchy
from oracles.graph import Graph, Node
from oracles.heap import NULL, Field, Layout, shared
from oracles.machine import NO_HEAP, Machine
from oracles.operations import OPERATIONS, operation
from oracles.ops import ADDRESSES, OPS
from oracles.types import ELEMENTS, INT, OBJECT, REFERENCE_TYPES, Value, from_text
from oracles.values import wrap

# The node that computes an address, and the values of its inputs.
Address = tuple[Node, Sequence[Value]]
Action = Literal["new", "new_array", "clone", "copy", "fill", "monitor_enter", "monitor_exit"]
Computation = Literal["operation", "new_array_from", "construct", "instance_of", "castable"]
CONSTANTS: Final = ("const", "typed_const")


class IllTyped(Exception):
    """Edges carry no types, so a graph can take an int for a reference, or an object for an array."""


def cell_locations(graph: Graph) -> set[str]:
    """The locations that are arrays of cells, and no part of the heap."""
    nodes = graph.nodes
    accesses = (node for node in nodes.values() if OPS[node.op].addresses)
    return {str(node.location) for node in accesses if nodes[node.inputs[0]].op not in ADDRESSES}


def layout_of(*graphs: Graph) -> Layout:
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    classes = Hierarchy(next((node.classes for node in nodes if node.classes), ()))
    types = {node.type for node in nodes} | {field.type for each in classes.declared for field in each.fields}
    types.update(OPERATIONS[str(node.name)].result for node in nodes if node.op == "new_array_from")
    types.update([ELEMENTS[type].name for type in types if type in ELEMENTS])
    if classes.declared or any(node.op == "new" for node in nodes):
        types.add(OBJECT)
    if types == {None}:
        return NO_HEAP
    fields = {_field(node) for node in nodes if node.op == "field_address" and node.name not in classes.owners}
    statics = {_field(node) for node in nodes if node.op == "static_address"}
    pools = tuple([type for type in REFERENCE_TYPES if type in types])
    return Layout(pools, tuple(sorted(fields)), tuple(sorted(statics)), classes=classes)


def constant(node: Node) -> Value:
    if node.text is not None:
        return from_text(str(node.type), node.text)
    value = wrap(node.value or 0)
    return value if node.type is None or value == NULL else shared(node.type, value - 1)


def load(machine: Machine, address: Address, volatile: bool) -> Value:
    node, operands = address
    try:
        if node.op == "length_address":
            return machine.length(*operands)
        if node.op == "view_address":
            return machine.operate(operation(machine.heap.types[operands[0]], f"get_{node.name}"), *operands)
        if node.op == "operation_address":
            return machine.operate(OPERATIONS[str(node.name)], *operands)
        if node.op == "element_address":
            return machine.load_element(*operands)
        return machine.load_field(operands[0] if operands else None, _field(node, volatile))
    except KeyError:
        raise IllTyped from None


def store(machine: Machine, address: Address, value: Value, volatile: bool) -> None:
    node, operands = address
    try:
        if node.op == "element_address":
            machine.store_element(operands[0], operands[1], value)
        elif node.op == "view_address":
            machine.operate(operation(machine.heap.types[operands[0]], f"put_{node.name}"), *operands, value)
        else:
            machine.store_field(operands[0] if operands else None, _field(node, volatile), value)
    except KeyError:
        raise IllTyped from None


def act(machine: Machine, action: Action, node: Node, operands: Sequence[Value]) -> int:
    """Returns the reference that it allocates, if any."""
    try:
        match action:
            case "new":
                return machine.heap.new()
            case "new_array":
                return machine.heap.new_array(str(node.type), *operands)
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


def compute(machine: Machine, op: Computation, node: Node, operands: Sequence[Value]) -> Value:
    heap, name = machine.heap, str(node.name)
    try:
        match op:
            case "operation" | "new_array_from":
                return machine.operate(OPERATIONS[name], *operands)
            case "construct":
                return heap.new(name, *operands)
            case "instance_of":
                return int(heap.is_instance(operands[0], name))
            case "castable":
                return operands[0] == NULL or heap.is_instance(operands[0], name)
    except KeyError:
        raise IllTyped from None


def _field(address: Node, volatile: bool = False) -> Field:
    return Field(str(address.name), address.type or INT, volatile)
