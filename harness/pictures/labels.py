"""Our own nodes in the words of the program. `v7` is the value of node 7, and `#7` is memory as node 7 left it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Final, assert_never

from oracles.bounds import Bounds
from oracles.graph import ANY, Graph, Node
from oracles.graph_view import view_of
from oracles.operations import INT_OPERATORS
from oracles.ops import ADDRESSES
from oracles.types import STRING, TYPES
from oracles.violations import source_name

# Conditions and addresses are written out in the labels of their users.
_INLINE: Final = {
    "less": "{} < {}",
    "equal": "{} == {}",
    "below": "0 <= {} < {}",
    "nonzero": "{} != 0",
    "static_address": "${name}",
    "field_address": "{}.{name}",
    "element_address": "{}[{}]",
    "length_address": "{}.length",
    "view_address": "{name} at byte {1} of {0}",
    "operation_address": "{name}({all})",
    "castable": "{} is null or a {name}",
}
_LEAVES: Final = frozenset({"const", "typed_const", "param"})
# The blocks and their edges say all that there is to say about these.
_PLUMBING: Final = frozenset({"begin", "end", "merge", "frame_state"})


def labels_of(graph: Graph) -> dict[int, str]:
    """The graph must have passed `shape`."""
    used = {source for node in graph.nodes.values() if not node.op.startswith("memory") for source in node.inputs}
    return {id: _label(graph, node, id in used) for id, node in graph.nodes.items()}


def branches_of(graph: Graph) -> dict[tuple[int, int], str]:
    view = graph.derived(view_of)
    branches = {}
    for block in view.flow.order:
        split = graph.nodes[view.fixed[block][-1]]
        if split.op in ("if", "switch"):
            cases = [*(f"case {way}" for way in range(len(split.next) - 1)), "default"]
            for target, name in zip(split.next, ("true", "false") if split.op == "if" else cases, strict=True):
                branches[block, target] = name
    return branches


def worth_showing(graph: Graph, schedule: Mapping[int, Sequence[int]], keep: Collection[int]) -> dict[int, list[int]]:
    """The schedule without the nodes that other labels include, except for those to `keep`."""
    nodes = graph.nodes

    def is_implied(node: Node, used_in_block: Collection[int]) -> bool:
        if node.op in _INLINE:
            return node.id in used_in_block or all(nodes[source].op in _LEAVES for source in node.inputs)
        return node.op in _LEAVES or node.op in _PLUMBING

    shown = {}
    for block, listed in _with_joins(graph, schedule).items():
        used = {source for id in listed if id in nodes for source in nodes[id].inputs}
        shown[block] = [id for id in listed if id in keep or id not in nodes or not is_implied(nodes[id], used)]
    return shown


def _with_joins(graph: Graph, schedule: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """A schedule may leave out phis and proxies, but labels refer to them."""
    view, listed = graph.derived(view_of), {id for nodes in schedule.values() for id in nodes}
    complete = {block: list(nodes) for block, nodes in schedule.items()}
    for join in sorted(set(Bounds(view).joins) - listed, reverse=True):
        complete.setdefault(view.block_at[view.point[join]], []).insert(1, join)
    return complete


def _label(graph: Graph, node: Node, is_used: bool) -> str:
    operands = [_operand(graph, source) for source in node.inputs]
    listed, result = ", ".join(operands), f"v{node.id} = "
    memory = f"memory {source_name(node.location)}" if node.location else "memory"
    guard = "" if node.guard is None else f" guard #{node.guard}"
    match node.op:
        case "read" | "floating_read" | "volatile_read":
            return f"{result}{_target(graph, node)}{guard}"
        case "write" | "volatile_write":
            return f"{_target(graph, node)} = {operands[1]}{_state(graph, node)}"
        case "floating_write":
            return f"{_target(graph, node)} = {operands[1]} after #{node.anchor}"
        case "memory_use":
            return f"{memory} must be #{node.inputs[0]}"
        case "call" | "invoke":
            kills = "" if node.kills == (ANY,) else f"[{', '.join(node.kills)}]"
            return f"{result if is_used else ''}call{kills}({listed}){_state(graph, node)}"
        case "returned" | "caught":
            return f"{result}what the call {'returned' if node.op == 'returned' else 'threw'}"
        case "add" | "sub" | "mul" | "xor" | "and" | "or" | "shl" | "shr" | "ushr" | "div" | "rem":
            return result + f" {INT_OPERATORS[node.op].sign} ".join(operands) + guard
        case "const" | "typed_const" | "param" | "less" | "equal" | "below" | "nonzero" | "castable":
            return _operand(graph, node.id)
        case "static_address" | "field_address" | "element_address" | "length_address" | "view_address":
            return f"address of {_operand(graph, node.id)}"
        case "new" | "new_array":
            return f"{result}new {node.type[:-1]}{listed}]" if node.type else f"{result}new"
        case "operation_address":
            return f"operands of {_operand(graph, node.id)}"
        case "operation" | "new_array_from":
            return f"{result}{node.name}({listed}){guard}"
        case "construct":
            return f"{result}new {node.name}({listed})"
        case "instance_of":
            return f"{result}{listed} instanceof {node.name}"
        case "clone":
            return f"{result}clone({listed})"
        case "copy" | "fill":
            return f"{node.op}({listed})"
        case "monitor_enter" | "monitor_exit":
            return f"{'lock' if node.op == 'monitor_enter' else 'unlock'} {listed}"
        case "if" | "switch" | "return" | "guard" | "throw":
            return f"{node.op} {listed}"
        case "check":
            return f"check {listed}, or throw {node.throws}"
        case "phi":
            return f"{result}phi({_by_edge(graph, node, operands)})"
        case "memory_phi":
            return f"{memory} = phi({_by_edge(graph, node, [f'#{source}' for source in node.inputs])})"
        case "proxy":
            return f"{result}proxy({listed})"
        case "memory_proxy":
            return f"{memory} = proxy(#{node.inputs[0]})"
        case "anchor":
            return " ".join(["anchor", *(f"#{guard}" for guard in node.inputs)])
        case "frame_state":
            return f"state({listed})"
        case "loop_exit":
            return f"leave loop B{node.loop}"
        case "loop_begin" | "loop_end":
            return "loop header" if node.op == "loop_begin" else "next iteration"
        case "start" | "begin" | "merge" | "end":
            return node.op
        case _:
            assert_never(node.op)


def _operand(graph: Graph, id: int) -> str:
    node = graph.nodes[id]
    if node.op in _INLINE:
        operands = [_operand(graph, source) for source in node.inputs]
        return _INLINE[node.op].format(*operands, name=node.name, all=", ".join(operands))
    if node.text is not None:
        return repr(node.text) if node.type == STRING else node.text + TYPES[str(node.type)].suffix
    if node.op == "const" and node.type:
        return f"shared {node.type} {node.value - 1}" if node.value else "null"
    return {"const": str(node.value), "param": f"p{node.index}"}.get(node.op, f"v{id}")


def _target(graph: Graph, access: Node) -> str:
    address = _operand(graph, access.inputs[0])
    if graph.nodes[access.inputs[0]].op not in ADDRESSES:
        return f"@{access.location}[{address}]"
    return f"volatile {address}" if access.op in ("volatile_read", "volatile_write") else address


def _state(graph: Graph, node: Node) -> str:
    if node.state is None:
        return ""
    return f" state({', '.join(_operand(graph, kept) for kept in graph.nodes[node.state].inputs if kept != node.id)})"


def _by_edge(graph: Graph, phi: Node, operands: list[str]) -> str:
    # A malformed phi has more inputs than its merge has ends, or fewer.
    blocks = [f"B{block}" for block in graph.derived(view_of).phis[phi.id][1]] + ["no edge"] * len(operands)
    return ", ".join(f"{block}: {operand}" for operand, block in zip(operands, blocks, strict=False))
