"""The oracles' view of one of our own graphs, which must have passed `shape`."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from oracles.flow import Flow
from oracles.graph import ANY, FINAL, Graph, Node, killed_by
from oracles.locations import extent_of, has_byte_ranges, is_killed, share_bytes
from oracles.ops import BEGINS, FIELDS, KILLERS, PHIS, PROXIES
from oracles.view import Effect, FloatingRead, FloatingStore, Location, View


def view_of(graph: Graph) -> View:
    nodes = graph.nodes
    inputs: dict[int, Sequence[int]] = {}
    begins, phis, proxies, optional = [], [], {}, set()
    reads: dict[int, FloatingRead] = {}
    stores: dict[int, FloatingStore] = {}
    observers: dict[Location, list[tuple[int, int]]] = {}
    kills: dict[int, tuple[str, ...]] = {}
    target: dict[int, int] = {}
    for id, node in nodes.items():
        op = node.op
        inputs[id] = node.inputs
        if op in KILLERS:
            kills[id] = killed_by(node)
        if op in BEGINS:
            begins.append(node)
            for end in node.ends:
                target[end] = id
            if op == "start":
                entry = id
        elif op == "const" or op == "frame_state":
            optional.add(id)
            if op == "frame_state":
                inputs[id] = ()
        elif op in PHIS:
            phis.append(node)
        elif op in PROXIES:
            assert node.exit is not None
            proxies[id] = node.exit
        elif op in _WITH_MORE_EDGES:
            inputs[id] = _all_inputs(node, nodes)
            if op == "floating_read":
                reads[id] = FloatingRead(node.location, None if node.location == FINAL else node.last_access)
            elif op == "floating_write":
                stores[id] = FloatingStore(node.location, node.last_access)
        elif op == "memory_use":
            observers.setdefault(node.location, []).append((id, node.inputs[0]))

    fixed: dict[int, list[int]] = {}
    edges = []
    block_of_last, terminators = {}, set()
    for node in begins:
        block = node.id
        fixed[block] = listed = [block]
        while node.next and (following := nodes[node.next[0]]).op not in BEGINS:
            node = following
            listed.append(node.id)
        block_of_last[node.id] = block
        if len(node.next) != 1:
            terminators.add(node.id)
        edges.append((block, (target[node.id],) if node.id in target else node.next))
    sources = {node.id: [block_of_last[end] for end in node.ends] for node in begins if node.ends}

    has_ranges = graph.derived(has_byte_ranges)

    def effect(node: int, location: Location) -> Effect:
        if is_killed(location, kills[node]) or (has_ranges and share_bytes(str(nodes[node].location), str(location))):
            return Effect.KILLS
        return Effect.SPARES

    killers: dict[Location, list[int]] = {}
    for id, names in kills.items():
        for name in names:
            killers.setdefault(name, []).append(id)

    def candidates(location: Location) -> Collection[int]:
        if location == ANY or (has_ranges and extent_of(str(location))):
            return kills
        return {*killers.get(location, ()), *killers[ANY]}

    return View(
        _flow(entry, tuple(edges)),
        fixed=fixed,
        inputs=inputs,
        phis={phi.id: (phi.merge, sources[phi.merge]) for phi in phis if phi.merge is not None},
        proxies=proxies,
        reads=reads,
        accesses=kills,
        effect=effect,
        terminators=terminators,
        optional=optional,
        candidates=candidates,
        stores=stores,
        observed=lambda location: observers.get(location, ()),
    )


_WITH_MORE_EDGES = frozenset(
    op for op, names in FIELDS.items() if {"last_access", "guard", "anchor", "state"} & {*names}
)


def _all_inputs(node: Node, nodes: Mapping[int, Node]) -> list[int]:
    found = list(node.inputs)
    for edge in (node.last_access, node.guard, node.anchor):
        if edge is not None:
            found.append(edge)
    if node.state is not None:
        found += [kept for kept in nodes[node.state].inputs if kept != node.id]
    return found


# Phases and clean-up leave control flow alone, so all the graphs of one program share their dominators.
@lru_cache(maxsize=2)
def _flow(entry: int, edges: tuple[tuple[int, tuple[int, ...]], ...]) -> Flow:
    return Flow(entry, dict(edges))
