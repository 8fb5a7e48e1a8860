"""All that the static oracles know about a graph. Our graphs supply it, and so do Graal's dumps.

Fixed nodes are numbered along `flow.order`. Such a number is a *point*: the moment just after that node.
Phis and proxies share the point of their block's beginning node. Along a chain of dominators points only
grow, so the lowest of some points that all dominate one use is their maximum.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from enum import Enum

from msgspec import Struct

from oracles.flow import Flow

# Whatever names a location. `str` of it is shown to users.
Location = Hashable


class Effect(Enum):
    KILLS = "kills"
    SPARES = "spares"
    UNKNOWN = "unknown"


class FloatingRead(Struct, frozen=True):
    """A floating read. One that nothing can kill has no last access."""

    location: Location
    last_access: int | None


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
    ) -> None:
        self.flow = flow
        #: Each block's fixed nodes in control order, its beginning node first.
        self.fixed = fixed
        #: For every node, the nodes that must run before it. A frame state stands for its leaves.
        self.inputs = inputs
        #: Each phi's block, and the predecessor block from which each of its inputs comes.
        self.phis = phis
        #: Each proxy's block. Its one input is the node that it renames.
        self.proxies = proxies
        self.reads = reads
        #: The fixed nodes whose `effect` can be other than sparing.
        self.accesses = accesses
        self.effect = effect
        #: The accesses that need not spare a location. A view that can name fewer than all saves time.
        self.candidates = candidates or (lambda location: accesses)
        #: The fixed nodes after which nothing of their block runs.
        self.terminators = terminators
        #: The floating nodes that a schedule may leave out though they are used.
        self.optional = optional

        self.node_at: list[int] = []
        self.block_at: list[int] = []
        self.top: dict[int, int] = {}
        self.bottom: dict[int, int] = {}
        for block in flow.order:
            self.top[block] = len(self.node_at)
            self.node_at += fixed[block]
            self.block_at += [block] * len(fixed[block])
            self.bottom[block] = len(self.node_at) - 1
        #: The point of every node that cannot move.
        self.point = {node: point for point, node in enumerate(self.node_at)}
        for phi, (block, _) in phis.items():
            self.point[phi] = self.top[block]
        for proxy, block in proxies.items():
            self.point[proxy] = self.top[block]

    def precedes(self, upper: int, lower: int) -> bool:
        """Whether every path to the point `lower` passes the point `upper`."""
        return upper <= lower and self.flow.dominates(self.block_at[upper], self.block_at[lower])
