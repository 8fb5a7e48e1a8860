"""Which features a subject must have to be given a graph that comes without a program."""

from collections.abc import Iterator, Mapping
from typing import Final, assert_never

from harness.language.features import FEATURES, Feature
from oracles.graph import Graph, Node
from oracles.operations import OPERATIONS
from oracles.types import TYPES, is_array, is_reference

# Any one of the features meets the need, and the first is the one to ask for.
_Need = tuple[Feature, ...]
_OBJECTS: Final[_Need] = ("objects", "allocation", "references", "classes")
_ARRAYS: Final[_Need] = ("arrays", "copy", "references", "views", "intrinsics")
_THROWING: Final[_Need] = ("exceptions", "checks")


def lacking(graph: Graph, features: frozenset[Feature]) -> frozenset[Feature]:
    """What the graph needs beyond these features. A program's graph needs none beyond the program's own."""
    met = set(features)
    for need in graph.derived(_needs_of):
        if met.isdisjoint(need):
            met.add(need[0])
    return frozenset(met - features)


def _needs_of(graph: Graph) -> list[_Need]:
    needs = {need for node in graph.nodes.values() for need in _needs(node, graph.nodes)}
    return sorted(needs, key=lambda need: (len(need), need))


def _needs(node: Node, nodes: Mapping[int, Node]) -> Iterator[_Need]:
    if node.references:
        yield (*_OBJECTS, *FEATURES)
    for type in (node.type, *(field.type for each in node.classes for field in each.fields)):
        if type and (feature := TYPES[type].feature):
            yield (feature,)
        elif type and is_reference(type):
            yield _ARRAYS if is_array(type) else (*_OBJECTS, *FEATURES)
    if node.classes:
        yield ("classes",)
    held = node.inputs if node.op == "anchor" else () if node.guard is None else (node.guard,)
    if any(nodes[id].op != "guard" for id in held):
        yield "checks", "exceptions", "classes"
    if node.op == "write" and node.kills:
        yield "copy", "views"
    match node.op:
        case "start" | "begin" | "if" | "switch" | "end" | "merge" | "loop_begin" | "loop_end" | "loop_exit":
            pass
        case "read" | "write" | "call" | "anchor" | "return" | "floating_read" | "guard" | "frame_state":
            pass
        case "param" | "const" | "add" | "sub" | "mul" | "xor" | "less" | "equal":
            pass
        case "phi" | "proxy" | "memory_phi" | "memory_proxy" | "floating_write" | "memory_use":
            pass
        case "check" | "below" | "nonzero":
            yield ("checks",)
        case "throw":
            yield _THROWING
        case "invoke" | "returned" | "caught":
            yield ("exceptions",)
        case "new" | "new_array":
            yield ("allocation",)
        case "clone" | "copy" | "fill":
            yield ("copy",)
        case "volatile_read" | "volatile_write":
            yield ("volatile",)
        case "monitor_enter" | "monitor_exit":
            yield ("monitors",)
        case "and" | "or" | "shl" | "shr" | "ushr" | "div" | "rem":
            yield "counted", "checks", *_ARRAYS
        case "static_address" | "field_address":
            yield *_OBJECTS, "volatile"
        case "element_address" | "length_address":
            yield _ARRAYS
        case "typed_const":
            pass
        case "operation" | "operation_address" | "new_array_from":
            yield from ((feature,) for feature in OPERATIONS[str(node.name)].features)
        case "view_address":
            yield ("views",)
            yield from ((feature,) for feature in [TYPES[str(node.name)].feature] if feature)
        case "construct" | "instance_of" | "castable":
            yield ("classes",)
        case _:
            assert_never(node.op)
