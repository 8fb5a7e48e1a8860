"""The rules of the graph format about types, operations and classes.

Edges carry no types, so most operands of the wrong type show only when the graph runs, as a fault. Strings are held to
their uses here, since arithmetic on one could fill memory.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from oracles.classes import Class, Hierarchy
from oracles.errors import MAX_NESTING
from oracles.graph import Node
from oracles.heap import POOL
from oracles.operations import OPERATIONS
from oracles.types import STRING, from_text, is_array, is_int, is_reference
from oracles.violations import BadShape

# The effect of the rows that each op can name.
_EFFECTS: Final = {"operation": "pure", "operation_address": "reads", "new_array_from": "allocates"}
_VIEWS: Final = frozenset(row.access for row in OPERATIONS.values() if row.access)


def field_faults(node: Node, classes: Hierarchy) -> Iterator[str]:
    """Only the first is drawn."""
    type, name = node.type or "", node.name or ""
    if node.op == "new_array" and not is_array(type):
        yield "`type` is not that of an array"
    if node.op in ("param", "const") and not is_reference(type):
        yield "`type` and `nullable` are for references"
    if node.value is not None and not 0 <= node.value <= POOL:
        yield f"a constant reference is 0 for null, or 1 to {POOL}"
    if not 0 <= (node.references or 0) <= len(node.inputs):
        yield "`references` is not a number of its inputs"
    if node.text is not None and not _is_constant(type, node.text):
        yield f"`text` is no constant of a `typed_const` of the type {type}"
    if node.op in ("static_address", "field_address") and type == STRING:
        yield "no field holds a string"
    if node.op == "view_address" and name not in _VIEWS:
        yield "`name` is not the type of a view"
    if node.op in _EFFECTS:
        row = OPERATIONS.get(name)
        if row is None or row.effect != _EFFECTS[node.op] or row.access:
            yield f"`name` is no operation that `{node.op}` can have"
        elif len(node.inputs) != len(row.parameters):
            yield f"`{name}` takes {len(row.parameters)} inputs, not {len(node.inputs)}"
    if node.op in ("construct", "instance_of", "castable"):
        if not classes.declares(name):
            yield "`name` is not among the `classes` of `start`"
        if node.op == "construct" and len(node.inputs) != len(classes.fields(name)):
            yield f"`{name}` has {len(classes.fields(name))} fields, and takes an input for each"


def _is_constant(type: str, text: str) -> bool:
    try:
        from_text(type, text)
    except (ValueError, KeyError):
        return False
    return not is_int(type) and not is_reference(type)


def class_faults(declared: Sequence[Class]) -> Iterator[str]:
    depth: dict[str | None, int] = {None: 0}
    names: set[str] = set()
    for each in declared:
        if each.name in depth or each.parent not in depth:
            yield f"the class {each.name!r} must be declared once, and after its parent"
        depth[each.name] = depth[each.parent] + 1
        if depth[each.name] > MAX_NESTING:
            yield f"classes nest more than {MAX_NESTING} deep, which is the limit"
        for field in each.fields:
            if field.name in names or field.type == STRING:
                yield f"the field {field.name!r} must be declared once, and be no string"
            names.add(field.name)


def string_faults(nodes: Mapping[int, Node]) -> Iterator[BadShape]:
    """Each node's fields and edges must have been checked."""
    reached = [id for id, node in nodes.items() if node.type == STRING or _result_of(node) == STRING]
    if not reached:
        return
    uses: dict[int, list[tuple[Node, int]]] = {}
    for node in nodes.values():
        for position, source in enumerate(node.inputs):
            uses.setdefault(source, []).append((node, position))
    for id in reached:
        for user, position in uses.pop(id, ()):
            if user.op in ("phi", "proxy") or nodes[id].op == "operation_address":
                reached.append(user.id)
            elif user.op not in _EFFECTS or OPERATIONS[str(user.name)].parameters[position] != STRING:
                yield BadShape(user.id, f"its input {id} is a string")


def _result_of(node: Node) -> str | None:
    return OPERATIONS[str(node.name)].result if node.op in _EFFECTS else None
