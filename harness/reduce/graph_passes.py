"""Reduction of a graph that has no program. Each pass proposes an edit, and only well-formed results count."""

from collections.abc import Callable, Iterator, Mapping
from typing import Final

from msgspec.structs import replace

from harness.reduce.problem import Problem
from harness.subjects.analysis.cleanup import clean_up, redirected
from oracles.checks import check_graph
from oracles.graph import Graph, Node
from oracles.heap import default
from oracles.operations import OPERATIONS
from oracles.ops import ADDRESSES, FIXED, OPS, PHIS, PROXIES, yielding
from oracles.types import INT, OBJECT, TYPES, Type, element_of, is_array, is_int, is_reference, to_text

_Nodes = dict[int, Node]
# Hashable, so that the problem can tell what it has tried.
_Frozen = tuple[Node, ...]
_COMPUTED: Final = yielding("value") - FIXED - PROXIES


def sort_key(nodes: _Frozen) -> tuple[int, int, int]:
    """Fixed nodes are a graph's statements, so they count first. Then all nodes, then edges and kills."""
    edges = sum(len(node.inputs) + len(node.kills) + (node.guard is not None) for node in nodes)
    return sum(node.op in FIXED for node in nodes), len(nodes), edges


def reduce_graph(graph: Graph, keeps: Callable[[Graph], bool], deadline: float | None = None) -> Graph:
    def valid_and_keeps(nodes: _Frozen) -> bool:
        candidate = Graph(nodes)
        return not check_graph(candidate) and keeps(candidate)

    def as_pass(edits: Callable[[Mapping[int, Node]], Iterator[_Nodes]]) -> Callable[[Problem[_Frozen]], None]:
        return lambda problem: problem.offer_each(lambda best: _tidied(edits(Graph(best).nodes)))

    problem = Problem(tuple(graph.nodes.values()), valid_and_keeps, sort_key, deadline)
    passes = [as_pass(edits) for edits in (cut_branches, cut_jumps, delete_effects, simplify_values)]
    return Graph(problem.solve(passes))


def cut_branches(nodes: Mapping[int, Node]) -> Iterator[_Nodes]:
    """A split always goes one way, or a switch loses one. A call that could throw becomes a plain one."""
    for split in nodes.values():
        if len(split.next) > 1:
            for way in split.next:
                edited = {**nodes, split.id: Node(split.id, "anchor", next=(way,))}
                if split.op == "invoke":
                    edited[way] = replace(split, id=way, op="call", next=nodes[way].next)
                yield _pruned(edited, split.id)
                if len(split.next) > 2:
                    yield _pruned({**nodes, split.id: replace(split, next=tuple(n for n in split.next if n != way))})


def cut_jumps(nodes: Mapping[int, Node]) -> Iterator[_Nodes]:
    """An edge into a merge or back into a loop becomes a `return`."""
    for node in nodes.values():
        if len(node.next) == 1 and nodes[node.next[0]].op in ("end", "loop_end"):
            edited, zero = _with_constant(nodes, INT)
            leaving = Node(max(edited) + 1, "return", (zero,))
            yield _pruned({**edited, node.id: replace(node, next=(leaving.id,)), leaving.id: leaving})


def delete_effects(nodes: Mapping[int, Node]) -> Iterator[_Nodes]:
    """Deletes a fixed node or a write. Uses of its value get a constant, and uses of its state get another state."""
    for node in nodes.values():
        if node.op == "floating_write" and node.last_access is not None:
            yield {id: redirected(user, {node.id: node.last_access}) for id, user in nodes.items()}
        elif OPS[node.op].position == "within":
            earlier = [node.last_access] if node.last_access is not None else _states(nodes, but=node.id)
            named = any(node.id in _memory_edges(user) for user in nodes.values())
            for state in earlier if named else earlier[:1]:
                edited, plain = _with_constant(nodes, _type_of(nodes, node.id))
                _bypass(edited, node.id)
                yield {id: _moved(user, node.id, state, plain) for id, user in _unhooked(edited).items()}


def simplify_values(nodes: Mapping[int, Node]) -> Iterator[_Nodes]:
    """A value becomes a constant or one of its inputs, and optional edges and kills go."""
    for node in nodes.values():
        if node.op in _COMPUTED:
            type = _type_of(nodes, node.id)
            edited, plain = _with_constant(nodes, type)
            for substitute in dict.fromkeys((plain, *node.inputs)):
                is_value = edited[substitute].op not in ADDRESSES
                if substitute != node.id and is_value and _type_of(edited, substitute) == type:
                    yield {id: redirected(user, {node.id: substitute}) for id, user in edited.items()}
        elif node.inputs and node.op in ("call", "invoke"):
            yield {**nodes, node.id: replace(node, inputs=(), references=None)}
        elif node.inputs and OPS[node.op].takes == "value" and node.op not in ("frame_state", *PROXIES):
            edited, zero = _with_constant(nodes, INT)
            inputs = tuple(
                [zero if nodes[id].op not in ADDRESSES and is_int(_type_of(nodes, id)) else id for id in node.inputs]
            )
            yield {**edited, node.id: replace(node, inputs=inputs)}
        if node.guard is not None or node.state is not None:
            yield {**nodes, node.id: replace(node, guard=None, state=None)}
        for dropped in node.kills:
            yield {**nodes, node.id: replace(node, kills=tuple(name for name in node.kills if name != dropped))}


def _pruned(nodes: _Nodes, former_split: int | None = None) -> _Nodes:
    """Without the control flow that is now unreachable, and the merges, loops and begins that it leaves idle."""
    merge_of = {end: node.id for node in nodes.values() for end in node.ends}
    reached = {node.id for node in nodes.values() if node.op == "start"}
    frontier = list(reached)
    for id in frontier:
        following = set(nodes[id].next or ([merge_of[id]] if id in merge_of else [])) - reached
        reached |= following
        frontier += following

    idle = [] if former_split is None else [former_split, *nodes[former_split].next]
    idle = [id for id in idle if nodes[id].op not in ("loop_exit", "call")]
    renamed: dict[int, int] = {}
    for merge in [nodes[id] for id in sorted(reached) if nodes[id].ends]:
        edges = [edge for edge, end in enumerate(merge.ends) if end in reached]
        nodes[merge.id] = replace(merge, ends=tuple(merge.ends[edge] for edge in edges))
        for phi in [node for node in nodes.values() if node.op in PHIS and node.merge == merge.id]:
            nodes[phi.id] = replace(phi, inputs=tuple(phi.inputs[edge] for edge in edges))
        if len(edges) == 1:
            end = merge.ends[edges[0]]
            nodes[end] = replace(nodes[end], next=(merge.id,))
            idle += [end, merge.id, *(id for id in reached if nodes[id].loop == merge.id)]
    for node in nodes.values():
        if (node.op in PHIS and node.merge in idle) or (node.op in PROXIES and node.exit in idle):
            renamed[node.id] = node.inputs[0]

    nodes = {id: node for id, node in nodes.items() if id in reached or node.op not in FIXED}
    arms = {id for node in nodes.values() if len(node.next) > 1 for id in node.next}
    for id in idle:
        if id in arms:
            nodes[id] = Node(id, "begin", next=nodes[id].next)
        else:
            _bypass(nodes, id)
    # An exit that is now the only way on stays, and the graph is refused unless its loop has gone too.
    return {id: redirected(node, renamed) for id, node in _unhooked(nodes).items() if id not in renamed}


def _unhooked(nodes: _Nodes) -> _Nodes:
    """Drops each `guard` edge to a deleted branch or check, and moves each such `anchor` edge to `start`."""
    start = next(id for id, node in nodes.items() if node.op == "start")
    for id, node in nodes.items():
        if node.anchor is not None and (
            node.anchor not in nodes or (node.op, nodes[node.anchor].op) == ("guard", "call")
        ):
            nodes[id] = replace(node, anchor=start)
        elif node.guard is not None and (node.guard not in nodes or nodes[node.guard].op == "call"):
            nodes[id] = replace(node, guard=None)
    return nodes


def _bypass(nodes: _Nodes, id: int) -> None:
    gone = nodes.pop(id)
    for node in nodes.values():
        if id in node.next:
            nodes[node.id] = replace(node, next=tuple(gone.next[0] if n == id else n for n in node.next))
            for write in [each for each in nodes.values() if each.anchor == id and each.op == "floating_write"]:
                nodes[write.id] = replace(write, anchor=node.id)


def _states(nodes: Mapping[int, Node], but: int) -> list[int]:
    """The few memory states nearest by id that could take over from a deleted one, and `start`."""
    others = [id for id, node in nodes.items() if node.op != "start" and "memory" in OPS[node.op].yields]
    nearest = sorted((id for id in others if id != but), key=lambda id: abs(id - but))[:6]
    return [*(id for id, node in nodes.items() if node.op == "start"), *nearest]


def _memory_edges(node: Node) -> tuple[int | None, ...]:
    return node.inputs if OPS[node.op].takes == "memory" else (node.last_access,)


def _moved(user: Node, gone: int, state: int, value: int) -> Node:
    if user.last_access == gone:
        user = replace(user, last_access=state)
    return redirected(user, {gone: state if OPS[user.op].takes == "memory" else value})


def _type_of(nodes: Mapping[int, Node], id: int) -> Type:
    """The type of a node's value, or of what an address holds, so that a value gives way only to one like it."""
    node, seen, is_element = nodes[id], set(), False
    while node.inputs and node.id not in seen:
        if node.op not in ("phi", "proxy", "clone", "element_address") and not _reads_heap(nodes, node):
            break
        seen.add(node.id)
        is_element |= node.op == "element_address"
        node = nodes[node.inputs[0]]
    if node.op in ("operation", "operation_address", "new_array_from"):
        type = OPERATIONS[str(node.name)].result or INT
    elif node.op == "view_address":
        type = TYPES[str(node.name)].promoted
    else:
        type = OBJECT if node.op in ("new", "construct") else node.type or INT
    return element_of(type) if is_element and is_array(type) else type


def _reads_heap(nodes: Mapping[int, Node], node: Node) -> bool:
    return bool(OPS[node.op].addresses) and nodes[node.inputs[0]].op in ADDRESSES


def _with_constant(nodes: Mapping[int, Node], type: Type) -> tuple[_Nodes, int]:
    """With 0, or the first member of the type's pool."""
    plain = Node(-1, "const", value=0)
    if is_reference(type):
        plain = Node(-1, "const", value=1, type=type)
    elif not is_int(type):
        plain = Node(-1, "typed_const", type=type, text=to_text(type, default(type)))
    id = next(
        (id for id, node in nodes.items() if node.op == plain.op and replace(node, id=-1) == plain), max(nodes) + 1
    )
    return {**nodes, id: replace(plain, id=id)}, id


def _tidied(edited: Iterator[_Nodes]) -> Iterator[_Frozen]:
    for nodes in edited:
        try:
            yield tuple(clean_up(Graph(nodes)).nodes.values())
        except KeyError:
            continue  # Something live still uses a node that the edit removed.
