"""The edits that a floating-read phase makes, gathered so that its input graph stays as it is."""

from collections.abc import Iterable

from msgspec.structs import replace

from harness.subjects.analysis.cleanup import redirected
from oracles.errors import MAX_BLOCKS_TIMES_LOCATIONS, MAX_NODES, TooLarge
from oracles.graph import ANY, FINAL, Graph, Node
from oracles.ops import BEGINS, FIXED


class Rewrite:
    def __init__(self, graph: Graph) -> None:
        if len(graph.nodes) ** 2 > MAX_BLOCKS_TIMES_LOCATIONS:
            _check_breadth(graph)
        self._nodes = dict(graph.nodes)
        self._last_id = max(graph.nodes)
        self._highest_id = self._last_id + MAX_NODES - len(graph.nodes)
        self._unique: dict[tuple[object, ...], int] = {}
        #: The floating read that stands for each fixed read whose own id it does not carry.
        self._merged: dict[int, int] = {}
        #: For each floated read, the fixed node that now takes its place in the control flow.
        self._bypass: dict[int, int] = {}
        self._phis: dict[int, tuple[int, str | None]] = {}
        #: Each new memory phi's inputs so far.
        self.inputs: dict[int, list[int]] = {}

    def phi(self, merge: int, inputs: list[int], location: str | None = None) -> int:
        id = self._new_id()
        self._phis[id] = merge, location
        self.inputs[id] = inputs
        return id

    def is_phi_at(self, state: int, merge: int) -> bool:
        return state in self._phis and self._phis[state][0] == merge

    def proxy(self, exit: int, state: int, location: str | None = None) -> int:
        key = exit, state, location
        if key not in self._unique:
            id = self._unique[key] = self._new_id()
            self._nodes[id] = Node(id, "memory_proxy", (state,), exit=exit, location=location)
        return self._unique[key]

    def float_read(self, read: Node, last_access: int | None) -> None:
        """Equal reads become one, which takes the id of the first. A floating guard stays anchored where it was."""
        address = self._merged.get(read.inputs[0], read.inputs[0])
        id = self._unique.setdefault((address, read.location, last_access, read.guard), read.id)
        if id == read.id:
            self._nodes[id] = replace(read, op="floating_read", next=(), last_access=last_access, replaces=(id,))
        else:
            self._nodes[id] = replace(self._nodes[id], replaces=(*self._nodes[id].replaces, read.id))
            self._merged[read.id] = id
            del self._nodes[read.id]
        if read.guard is None or self._is_fixed(read.guard):
            self._bypass[read.id] = read.next[0]
        else:
            anchor = self._bypass[read.id] = self._new_id()
            self._nodes[anchor] = Node(anchor, "anchor", (read.guard,), read.next)

    def set_last_access(self, write: Node, last_access: int) -> None:
        self._nodes[write.id] = replace(write, last_access=last_access)

    def finish(self) -> Graph:
        nodes, bypass, merged = self._nodes, self._bypass, self._merged
        for id, node in nodes.items():
            if node.next and (following := node.next[0]) in bypass:
                while following in bypass:
                    following = bypass[following]
                node = nodes[id] = replace(node, next=(following,))
            if merged:
                nodes[id] = redirected(node, merged)
        for id, (merge, location) in self._phis.items():
            nodes[id] = Node(id, "memory_phi", tuple(self.inputs[id]), merge=merge, location=location)
        return Graph(nodes)

    def _is_fixed(self, guard: int) -> bool:
        return self._nodes[guard].op in FIXED

    def _new_id(self) -> int:
        self._last_id += 1
        if self._last_id > self._highest_id:
            raise TooLarge(
                f"with its memory phis and proxies, the graph has more nodes than the limit of {MAX_NODES:,}"
            )
        return self._last_id


def _check_breadth(graph: Graph) -> None:
    blocks = sum(node.op in BEGINS for node in graph.nodes.values())
    locations = len({name for node in graph.nodes.values() for name in (node.location, *node.kills)} - {None})
    if blocks * locations > MAX_BLOCKS_TIMES_LOCATIONS:
        raise TooLarge(
            f"the graph has {blocks:,} blocks and {locations:,} locations, and the limit for their product is "
            f"{MAX_BLOCKS_TIMES_LOCATIONS:,}"
        )


def mutable_locations(graph: Graph) -> list[str]:
    """Every location that is read or written and can be killed."""
    return sorted({node.location for node in graph.nodes.values() if node.location is not None} - {FINAL})


def any_first(locations: Iterable[str]) -> list[str]:
    """The originals walked hash tables in no set order. This is the order in which their defects show."""
    return sorted(locations, key=lambda location: (location != ANY, location))
