"""All that the static oracles know about a graph. Our graphs supply it, and so do the dumps of Graal and C2.

Fixed nodes are numbered along `flow.order`. Such a number is a *point*: the moment just after that node.
Phis and proxies share the point of their block's beginning node. Along a chain of dominators points only
grow, so the lowest of some points that all dominate one use is their maximum.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from enum import Enum

from msgspec import Struct

from oracles.flow import Flow

# Whatever names a location. `str` of it is shown to users.
Location = Hashable


class Effect(Enum):
    KILLS = "kills"
    SPARES = "spares"
    UNKNOWN = "unknown"


class FloatingAccess(Struct, frozen=True):
    location: Location
    #: The state of memory that it must find. None if nothing can kill it.
    last_access: int | None
    #: Its control and address inputs, if it may name a state that is older than some kills above them (`pinning`).
    after: Sequence[int] = ()


class FloatingRead(FloatingAccess, frozen=True):
    pass


class FloatingStore(FloatingAccess, frozen=True):
    """It is also a kill, and the state of memory that later accesses name."""


class View:
    def __init__(
        self,
        flow: Flow,
        *,
        fixed: Mapping[int, Sequence[int]],
        inputs: Mapping[int, Sequence[int]],
        phis: Mapping[int, tuple[int, Sequence[int]]],
        proxies: Mapping[int, int],
        reads: Mapping[int, FloatingRead],
        accesses: Collection[int],
        effect: Callable[[int, Location], Effect],
        terminators: Collection[int],
        optional: Collection[int],
        candidates: Callable[[Location], Collection[int]] | None = None,
        stores: Mapping[int, FloatingStore] | None = None,
        observed: Callable[[Location], Iterable[tuple[int, int]]] = lambda location: (),
        state_of: Callable[[int, Location], int] = lambda state, location: state,
    ) -> None:
        self.flow = flow
        #: For every node, the nodes that must run before it. A frame state stands for its leaves.
        self.inputs = inputs
        #: Each phi's block, and the predecessor block from which each of its inputs comes.
        self.phis = phis
        #: Each proxy's block. Its one input is the node that it renames.
        self.proxies = proxies
        self.reads = reads
        self.stores = stores or {}
        #: Each fixed node that observes a location, with the state in which it must find it.
        self.observed = observed
        #: The state of one location within an input of a memory phi, which may bundle several as C2's MergeMem does.
        self.state_of = state_of
        #: The fixed nodes and stores whose `effect` can be other than sparing.
        self.accesses = accesses
        self.effect = effect
        #: The accesses that need not spare a location. A view that can name fewer than all saves time.
        self.candidates = candidates or (lambda location: accesses)
        #: The fixed nodes after which nothing of their block runs.
        self.terminators = terminators
        #: The floating nodes that a schedule may leave out though they are used.
        self.optional = optional
        self._number(fixed)

    def _number(self, fixed: Mapping[int, Sequence[int]]) -> None:
        #: Each block's fixed nodes in control order, its beginning node first.
        self.fixed = fixed
        self.node_at: list[int] = []
        self.block_at: list[int] = []
        self.top: dict[int, int] = {}
        self.bottom: dict[int, int] = {}
        for block in self.flow.order:
            self.top[block] = len(self.node_at)
            self.node_at += fixed[block]
            self.block_at += [block] * len(fixed[block])
            self.bottom[block] = len(self.node_at) - 1
        #: The point of every node that cannot move.
        self.point = {node: point for point, node in enumerate(self.node_at)}
        for phi, (block, _) in self.phis.items():
            self.point[phi] = self.top[block]
        for proxy, block in self.proxies.items():
            self.point[proxy] = self.top[block]

    def with_fixed(self, places: Mapping[int, tuple[int, int]]) -> "View":
        """The view in which these floating nodes are fixed, each after its point and in the order of their ranks."""
        fixed: dict[int, list[int]] = {block: [] for block in self.fixed}
        every = {node: (point, -1) for point, node in enumerate(self.node_at)} | dict(places)
        for node in sorted(every, key=every.__getitem__):
            fixed[self.block_at[every[node][0]]].append(node)
        view = copy(self)
        view._number(fixed)
        return view

    def precedes(self, upper: int, lower: int) -> bool:
        """Whether every path to the point `lower` passes the point `upper`."""
        return upper <= lower and self.flow.dominates(self.block_at[upper], self.block_at[lower])
