"""The oracles' view of a graph from a dump.

Control flow is taken from the nodes' edges, not from the dump's blocks, which belong to the schedule under
test and may be out of date. As everywhere else, a block is named by the id of its beginning node.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from msgspec.structs import replace

from harness.dumps.graal.bgv import NO_NODE, DumpGraph, DumpNode
from harness.dumps.graal.kills import SINGLE_KILL, DumpLocation, effect_on, killed_by, location_of
from harness.dumps.judgement import UnusableGraph
from oracles.bounds import Bounds
from oracles.flow import Flow
from oracles.view import Effect, FloatingRead, Location, View

FLOATING_READ: Final = "FloatingReadNode"
_BEGINS: Final = ("begin", "merge")
_FIXED: Final = (*_BEGINS, "end", "fixed", "controlSplit", "controlSink")

Nodes = Mapping[int, DumpNode]


def is_fixed(node: DumpNode) -> bool:
    return node.category in _FIXED


def sources(node: DumpNode) -> list[int]:
    return [source for edge in node.inputs.values() for source in edge if source != NO_NODE]


def chain(nodes: Nodes, begin: int) -> list[int]:
    """The fixed nodes of the block that `begin` begins."""
    found, node = [begin], nodes[begin]
    while node.category != "controlSplit" and (following := node.successors.get("next")):
        if following[0] not in nodes or not is_fixed(nodes[following[0]]) or len(found) > len(nodes):
            raise UnusableGraph(f"control flow breaks off after node {node.id}")
        node = nodes[following[0]]
        if node.category in _BEGINS:
            break
        found.append(node.id)
    return found


def fixed_nodes(nodes: Nodes) -> dict[int, list[int]]:
    """Each block's fixed nodes, in control order."""
    fixed, seen = {}, set[int]()
    for id, node in nodes.items():
        if node.category in _BEGINS:
            fixed[id] = chain(nodes, id)
            if not seen.isdisjoint(fixed[id]):
                raise UnusableGraph(f"control flow from node {id} runs into another block")
            seen.update(fixed[id])
    return fixed


def view_of_dump(graph: DumpGraph) -> View:
    """Raises `UnusableGraph`."""
    nodes = graph.nodes
    for id, node in nodes.items():
        if any(source not in nodes for source in sources(node)):
            raise UnusableGraph(f"an input of node {id} is no node")
    fixed = fixed_nodes(nodes)
    start = next((id for id in fixed if nodes[id].kind.endswith("StartNode")), None)
    if start is None:
        raise UnusableGraph("it has no start node")
    ends = ends_of_merges(nodes)
    flow = Flow(start, _successors(nodes, fixed, ends))
    if len(flow.order) < len(fixed) or sum(map(len, fixed.values())) < sum(map(is_fixed, nodes.values())):
        raise UnusableGraph("control cannot reach some of its fixed nodes")
    block_of = {node: block for block, listed in fixed.items() for node in listed}

    leaves = _StateLeaves(nodes)
    inputs: dict[int, Sequence[int]] = {}
    phis, proxies, reads = {}, {}, {}
    for id, node in nodes.items():
        match node.category:
            case "phi":
                merge = _only(node, "merge")
                # A guard phi has no input on an edge that needs no guard.
                inputs[id] = [start if source == NO_NODE else source for source in node.inputs.get("values", ())]
                if merge not in ends or len(inputs[id]) != len(ends[merge]):
                    raise UnusableGraph(f"phi {id} does not match its merge")
                phis[id] = (merge, [block_of[end] for end in ends[merge]])
            case "proxy":
                proxies[id] = _only(node, "loopExit")
                inputs[id] = node.inputs.get("value", ())[:1] or (start,)
                if proxies[id] not in fixed or inputs[id][0] == NO_NODE:
                    raise UnusableGraph(f"proxy {id} has no loop exit or no value")
            case "state":
                inputs[id] = ()
            case _:
                # The start node's state holds the parameters, which come after it.
                inputs[id] = () if id == start else list(leaves.inputs_of(node))
                if node.kind == FLOATING_READ:
                    reads[id] = _read(node, graph)

    self_describing = SINGLE_KILL in nodes[start].properties
    kills: dict[int, list[DumpLocation] | None] = {}
    for id in block_of:
        if (texts := killed_by(nodes[id], self_describing)) is None:
            kills[id] = None
        elif texts:
            locations = (location_of(text, nodes[id], graph) for text in texts)
            kills[id] = [location for location in locations if location.is_mutable]

    def effect(node: int, location: Location) -> Effect:
        assert isinstance(location, DumpLocation)
        return effect_on(kills[node], location)

    view = View(
        flow,
        fixed=fixed,
        inputs=inputs,
        phis=phis,
        proxies=proxies,
        reads=reads,
        accesses=kills,
        effect=effect,
        terminators={id for id in block_of if nodes[id].category in ("end", "controlSplit", "controlSink")},
        optional={id for id, node in nodes.items() if node.category == "state"},
    )
    _refuse_impossible_edges(view)
    return view


def _only(node: DumpNode, edge: str) -> int:
    return (node.inputs.get(edge) or (NO_NODE,))[0]


def _read(node: DumpNode, graph: DumpGraph) -> FloatingRead:
    """A read that nothing can kill still waits for the last access that it names, which stays among its inputs."""
    location, access = location_of(node.properties.get("location"), node, graph), _only(node, "lastLocationAccess")
    if node.properties.get("noAntiDependency") is True:
        location = replace(location, trusted=True)
    return FloatingRead(location, access if location.is_mutable and access != NO_NODE else None)


def ends_of_merges(nodes: Nodes) -> dict[int, list[int]]:
    """In the order of phi inputs: the forward ends as listed, then the back edges by their index."""
    ends = {id: list(node.inputs.get("ends", ())) for id, node in nodes.items() if node.category == "merge"}
    back_edges = [node for node in nodes.values() if node.category == "end" and "loopBegin" in node.inputs]
    for node in back_edges:
        if _only(node, "loopBegin") not in ends or not isinstance(node.properties.get("endIndex"), int):
            raise UnusableGraph(f"the back edge {node.id} has no place in a loop")
    for node in sorted(back_edges, key=lambda node: int(node.properties["endIndex"])):
        ends[_only(node, "loopBegin")].append(node.id)
    for merge, listed in ends.items():
        if any(end == NO_NODE or nodes[end].category != "end" for end in listed):
            raise UnusableGraph(f"merge {merge} lists something other than an end")
    return ends


def _successors(
    nodes: Nodes, fixed: Mapping[int, Sequence[int]], ends: Mapping[int, Sequence[int]]
) -> dict[int, list[int]]:
    merge_of = {end: merge for merge, listed in ends.items() for end in listed}
    successors = {}
    for block, (*_, last) in fixed.items():
        following = [target for edge in nodes[last].successors.values() for target in edge]
        successors[block] = [merge_of[last]] if last in merge_of else following
        if any(target not in fixed for target in successors[block]):
            raise UnusableGraph(f"a successor of node {last} begins no block")
    return successors


class _StateLeaves:
    """A frame state computes nothing and may name its own owner, so only its leaves need come first."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._leaves: dict[int, list[int]] = {}

    def inputs_of(self, node: DumpNode) -> Iterator[int]:
        for name, edge in node.inputs.items():
            if name == "ends" and node.category == "merge":
                continue
            for source in edge:
                if source == NO_NODE:
                    continue
                if self._nodes[source].category == "state":
                    yield from (leaf for leaf in self._of(source) if leaf != node.id)
                else:
                    yield source

    def _of(self, state: int) -> list[int]:
        if state not in self._leaves:
            leaves = self._leaves[state] = list[int]()
            seen, pending = {state}, [state]
            for inner in pending:
                for source in sources(self._nodes[inner]):
                    if source not in seen:
                        seen.add(source)
                        (pending if self._nodes[source].category == "state" else leaves).append(source)
        return self._leaves[state]


def _refuse_impossible_edges(view: View) -> None:
    if pinned := view.reads.keys() & view.point.keys():
        raise UnusableGraph(f"the floating read {min(pinned)} does not float")
    states = list({read.last_access for read in view.reads.values() if read.last_access is not None})
    seen = set(states)
    for state in states:
        if state not in view.point:
            raise UnusableGraph(f"the floating node {state} is used as a state of memory")
        if state in view.phis or state in view.proxies:
            states += set(view.inputs[state]) - seen
            seen.update(view.inputs[state])
    if cycles := Bounds(view, also_live=view.reads).cycles:
        raise UnusableGraph(f"node {cycles[0]} depends on itself other than through a phi")
    grounded: set[int] = set()
    for proxy in view.proxies:
        passed = set()
        while proxy in view.proxies and proxy not in grounded:
            if proxy in passed:
                raise UnusableGraph(f"proxy {proxy} stands for itself")
            passed.add(proxy)
            proxy = view.inputs[proxy][0]
        grounded |= passed
