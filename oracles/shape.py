"""The rules of the graph format that every other module takes for granted.

They are checked in rounds, each of which relies on those before: each node's fields and edges, that every
proxy renames something, that control edges form one connected flow, that each cycle is a marked loop unless the
graph says that it is irreducible, and that marked loops nest. Only the first fault is ever drawn from a round, so
the code after a `yield` may assume that it did not happen.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import Final

from oracles.classes import Hierarchy
from oracles.errors import MAX_NESTING
from oracles.graph import ANY, FINAL, Graph, Node
from oracles.graph_view import view_of
from oracles.locations import extent_of, share_bytes
from oracles.ops import BEGINS, FIELDS, FIXED, MERE_GUARDS, OPS, PROXIES, REQUIRED, TERMINATORS, yielding
from oracles.typing_rules import class_faults, field_faults, string_faults
from oracles.violations import BadShape

_FOLLOWER = FIXED - {"start", "merge", "loop_begin"}
_BRANCHES: Final = {"if": {"begin", "loop_exit"}, "switch": {"begin", "loop_exit"}, "invoke": {"returned", "caught"}}
_STRAIGHT_ON = _FOLLOWER - _BRANCHES["invoke"]
_MERGE = frozenset({"merge", "loop_begin"})
_TARGETS: Final[dict[str, Collection[str]]] = {
    "last_access": yielding("memory"),
    "guard": yielding("guard"),
    "state": yielding("state"),
    "anchor": BEGINS | {"check"},
    "merge": _MERGE,
    "exit": {"loop_exit"},
    "loop": {"loop_begin"},
}
_TARGETS_OF_FLOATING_WRITE: Final = _TARGETS | {"anchor": FIXED - TERMINATORS}

# A state may name the write that owns it.
_TAKES: Final = {op: yielding(row.takes) | ({"write"} if op == "frame_state" else set()) for op, row in OPS.items()}
_FAMILIES: Final = {
    "one that can follow a fixed node": _STRAIGHT_ON,
    "a fixed node that does not end its block": FIXED - TERMINATORS,
    "a value": yielding("value"),
    "a condition": yielding("condition"),
    "a memory state": yielding("memory"),
    "a guard, a check or the beginning of a block": yielding("guard"),
    "a check or the beginning of a block": BEGINS,
}
_FIELDS = [name for name in Node.__struct_encode_fields__ if name not in ("id", "op", "inputs", "next")]
_FOREIGN = {op: [name for name in _FIELDS if name not in own] for op, own in FIELDS.items()}


def field_of(node: Node, name: str) -> object:
    """The field that files call `name`."""
    return getattr(node, "replaces" if name == "from" else name)


def shape_fault(graph: Graph) -> BadShape | None:
    nodes = graph.nodes
    if fault := _nesting_fault(nodes):
        return fault
    of_guards = _joins_of_guards(nodes)
    declared = next((node.classes for node in nodes.values() if node.op == "start"), ())
    for cause in class_faults(declared):
        return BadShape(None, cause)
    classes = Hierarchy(declared)
    for id, node in nodes.items():
        if id != node.id:
            return BadShape(id, f"the node under this key has the id {node.id}")
        for cause in _node_faults(node, nodes, of_guards, classes):
            return BadShape(id, cause)
    rounds = (
        string_faults(nodes),
        _overlap_faults(nodes),
        _proxy_faults(nodes),
        _flow_faults(nodes),
        _cycle_faults(graph),
        _loop_faults(graph),
    )
    return next(chain(*rounds), None)


def _nesting_fault(nodes: Mapping[int, Node]) -> BadShape | None:
    """It comes first, since dominators can take quadratic time in a deep nest. So it takes any edges at all."""
    if sum(node.op == "loop_begin" for node in nodes.values()) <= MAX_NESTING:
        return None
    merge_of = {end: id for id, node in nodes.items() for end in node.ends}
    depth = {id: 0 for id, node in nodes.items() if node.op == "start"}
    frontier = list(depth)
    for id in frontier:
        if depth[id] > MAX_NESTING:
            return BadShape(id, f"loops nest more than {MAX_NESTING} deep, which is the limit")
        for following in (merge_of[id],) if id in merge_of else nodes[id].next:
            if following in nodes and following not in depth:
                op = nodes[following].op
                depth[following] = depth[id] + (op == "loop_begin") - (op == "loop_exit")
                frontier.append(following)
    return None


def _joins_of_guards(nodes: Mapping[int, Node]) -> set[int]:
    """The phis and proxies that pass on guards rather than values. One such input makes them so."""
    users: dict[int, list[int]] = {}
    for id, node in nodes.items():
        if node.op in ("phi", "proxy"):
            for source in node.inputs:
                users.setdefault(source, []).append(id)
    reached = [id for id in users if id in nodes and nodes[id].op in MERE_GUARDS]
    joins: set[int] = set()
    for id in reached:
        reached += set(users.get(id, ())) - joins
        joins.update(users.get(id, ()))
    return joins


def _node_faults(
    node: Node, nodes: Mapping[int, Node], of_guards: Collection[int], classes: Hierarchy
) -> Iterator[str]:
    if node.op not in OPS:
        yield f"there is no op {node.op!r}"
    arity = OPS[node.op].arity
    for name in _FOREIGN[node.op]:
        if field_of(node, name) not in (None, ()):
            yield f"`{node.op}` has no field `{name}`"
    for name in REQUIRED[node.op]:
        if getattr(node, name) is None:
            yield f"`{node.op}` needs the field `{name}`"
    if arity is not None and len(node.inputs) != arity:
        yield f"`{node.op}` takes {arity} inputs, not {len(node.inputs)}"
    if node.op == "floating_read" and node.location != FINAL and node.last_access is None:
        yield f"a read of {node.location!r} needs a `last_access`"
    if OPS[node.op].kills != "nothing" and node.location == FINAL:
        yield f"{FINAL!r} is never written"
    if node.type or node.nullable or node.references or node.name is not None:
        yield from field_faults(node, classes)
    if node.index is not None and node.index < 0:
        yield "`index` is negative"

    successors = 2 if node.op in _BRANCHES else int("next" in REQUIRED[node.op])
    if len(node.next) != successors and not (node.op == "switch" and len(node.next) > 2):
        yield f"`{node.op}` needs {successors} nodes in `next`, not {len(node.next)}"
    forward = len(node.ends) if node.op == "merge" else 1
    if node.op in _MERGE and len(node.ends) < (1 if node.op == "merge" else 2):
        yield "`ends` is too short"

    takes = _TARGETS["guard"] if node.id in of_guards else _TAKES[node.op]
    edges = [("inputs", target, takes) for target in node.inputs]
    if addresses := OPS[node.op].addresses:
        # Only a plain access may name a cell of its location instead.
        edges[0] = "inputs", node.inputs[0], {*addresses, *(() if OPS[node.op].kills == "any" else takes)}
    edges += [("next", to, _BRANCHES.get(node.op, _STRAIGHT_ON)) for to in node.next]
    edges += [("ends", end, {"end" if n < forward else "loop_end"}) for n, end in enumerate(node.ends)]
    targets = _TARGETS_OF_FLOATING_WRITE if node.op == "floating_write" else _TARGETS
    edges += [(name, to, ops) for name, ops in targets.items() if (to := getattr(node, name)) is not None]
    for name, target, ops in edges:
        if target not in nodes:
            yield f"`{name}` names {target}, which is no node"
        elif target in of_guards:
            if "guard" not in ops:
                yield f"`{name}` names {target}, which is a {nodes[target].op} of guards"
        elif nodes[target].op not in ops:
            yield f"`{name}` names {target}, whose op is `{nodes[target].op}`, not {_in_words(ops)}"
    if node.op == "invoke":
        wanted = [("returned", node.kills), ("caught", node.kills)]
        if [(nodes[to].op, nodes[to].kills) for to in node.next] != wanted:
            yield "`next` must be a `returned` and then a `caught`, each with the `kills` of this node"


def _in_words(ops: Collection[str]) -> str:
    """Long lists of ops are put by what they have in common."""
    for words, family in _FAMILIES.items():
        if family.issubset(ops):
            return words
    return ", ".join(sorted(ops))


def _overlap_faults(nodes: Mapping[int, Node]) -> Iterator[BadShape]:
    """A floating write names one state of memory, so nothing would order it among the accesses of another location."""
    floating = {str(node.location): id for id, node in nodes.items() if node.op == "floating_write"}
    accessed = {str(node.location) for node in nodes.values() if OPS[node.op].takes != "memory"}
    names = sorted(name for name in accessed if name == ANY or extent_of(name))
    for location, id in floating.items():
        for other in names:
            if other == ANY or (other != location and share_bytes(location, other)):
                yield BadShape(id, f"a write floats only if no access overlaps its location, and one of {other!r} does")


def _proxy_faults(nodes: Mapping[int, Node]) -> Iterator[BadShape]:
    """Even an unused circle is refused, since a schedule may list a user of it."""
    first_met_from: dict[int, int] = {}
    for origin in nodes:
        id = origin
        while nodes[id].op in PROXIES and id not in first_met_from:
            first_met_from[id] = origin
            (id,) = nodes[id].inputs
        if first_met_from.get(id) == origin:
            yield BadShape(id, "this proxy stands for itself")


def _flow_faults(nodes: Mapping[int, Node]) -> Iterator[BadShape]:
    starts = [node for node in nodes.values() if node.op == "start"]
    if len(starts) != 1:
        yield BadShape(starts[1].id if starts else None, f"a graph has one `start`, not {len(starts)}")
    entered = Counter(successor for node in nodes.values() for successor in node.next)
    listed = Counter(end for node in nodes.values() for end in node.ends)
    for node in nodes.values():
        if node.op in _FOLLOWER and entered[node.id] != 1:
            yield BadShape(node.id, f"it is in {entered[node.id]} `next` lists, and must be in one")
        if node.op in ("end", "loop_end") and listed[node.id] != 1:
            yield BadShape(node.id, f"it is in {listed[node.id]} `ends` lists, and must be in one")

    merge_of = {end: node.id for node in nodes.values() for end in node.ends}
    reached, frontier = {starts[0].id}, [starts[0].id]
    for id in frontier:
        following = set((merge_of[id],) if id in merge_of else nodes[id].next) - reached
        reached |= following
        frontier += following
    for id in sorted({node.id for node in nodes.values() if node.op in FIXED} - reached):
        yield BadShape(id, "it cannot be reached from `start`")


def _cycle_faults(graph: Graph) -> Iterator[BadShape]:
    view = graph.derived(view_of)
    flow = view.flow
    upwards = [(at, to) for at in flow.order for to in flow.successors[at] if view.top[to] <= view.top[at]]
    if graph.nodes[flow.entry].irreducible:
        upwards = [(source, target) for source, target in upwards if graph.nodes[target].op != "merge"]
    for source, target in upwards:
        if not flow.dominates(target, source):
            yield BadShape(
                target,
                "the graph is irreducible: a cycle through this node has more than one way in. "
                "Such a cycle takes a `merge`, and `irreducible` on the `start` of a graph of version 4",
            )
    for source, target in upwards:
        if graph.nodes[last := view.fixed[source][-1]].op != "loop_end":
            yield BadShape(target, f"its end {last} closes a cycle, which takes a `loop_end` and a `loop_begin`")


def _loop_faults(graph: Graph) -> Iterator[BadShape]:
    flow = graph.derived(view_of).flow
    innermost: dict[int, int | None] = {flow.entry: None}
    parent: dict[int | None, int | None] = {}
    for block in flow.order[1:]:
        node = graph.nodes[block]
        loop = innermost[flow.predecessors[block][0]]
        if node.op == "loop_begin":
            parent[block], loop = loop, block
        elif node.op == "loop_exit":
            if node.loop != loop:
                yield BadShape(block, f"it leaves loop {node.loop}, which is not the innermost loop here")
            loop = parent[loop]
        innermost[block] = loop
    for block in flow.order:
        for source in flow.predecessors[block][1:]:
            if innermost[source] != innermost[block]:
                yield BadShape(block, f"its end in B{source} lies in another loop; is a `loop_exit` missing?")
