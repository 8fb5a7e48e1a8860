"""Blocks, dominators and loops, as Graal's schedulers saw them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

from oracles.graph import Graph, Node
from oracles.ops import BEGINS, PHIS, PROXIES, Opcode


class CfgBlock:
    __slots__ = (
        "_last", "_rank", "children", "depth", "dominator", "id", "loop", "loop_depth", "op", "preds", "shallower",
        "succs",
    )  # fmt: skip

    def __init__(self, id: int, op: Opcode) -> None:
        self.id = id
        #: The op of the beginning node.
        self.op = op
        #: In the order of the merge's `ends`.
        self.preds: list[CfgBlock] = []
        self.succs: list[CfgBlock] = []
        #: The start block is its own dominator.
        self.dominator = self
        #: The blocks whose dominator it is, in `rank` order.
        self.children: list[CfgBlock] = []
        self.depth = 0
        #: The innermost loop. A `loop_exit` block is outside the loop that it leaves.
        self.loop: CfgLoop | None = None
        self.loop_depth = 0
        #: The nearest dominator of smaller loop depth.
        self.shallower: CfgBlock | None = None
        self._rank = self._last = 0

    @property
    def forward_preds(self) -> list["CfgBlock"]:
        return self.preds[:1] if self.op == "loop_begin" else self.preds

    def dominates(self, other: "CfgBlock") -> bool:
        return self._rank <= other._rank <= self._last

    def dominator_among(self, blocks: Sequence["CfgBlock"]) -> "CfgBlock":
        """The blocks must be in `rank` order, and one must dominate this block and none another of them."""
        return blocks[bisect_right(blocks, self._rank, key=rank) - 1]

    def loops(self) -> Iterator["CfgLoop"]:
        """The loops around this block, innermost first."""
        loop = self.loop
        while loop:
            yield loop
            loop = loop.parent


#: Orders blocks as a walk down the dominator tree meets them.
rank: Callable[[CfgBlock], int] = attrgetter("_rank")


class CfgLoop:
    __slots__ = ("exits", "header", "members", "parent")

    def __init__(self, header: CfgBlock, parent: "CfgLoop | None") -> None:
        self.header = header
        self.parent = parent
        #: In block order: the blocks directly in this loop, and the headers of the loops directly in it.
        self.members: list[CfgBlock] = []
        self.exits: list[CfgBlock] = []


def common_dominator(one: CfgBlock, other: CfgBlock) -> CfgBlock:
    if one.depth > other.depth:
        one, other = other, one
    while not one._rank <= other._rank <= one._last:
        one = one.dominator
    return one


def dominator_path(upper: CfgBlock, lower: CfgBlock) -> list[CfgBlock]:
    """From `upper` down to `lower`, both included."""
    path = [lower]
    while lower.depth > upper.depth:
        lower = lower.dominator
        path.append(lower)
    return path[::-1]


def blocks_between(block: CfgBlock, *, back_edges: bool = True) -> set[CfgBlock]:
    """The blocks on paths from `block`'s dominator to it, found backwards. Neither end is among them."""
    ends = {block, block.dominator}
    return _reaching(block.forward_preds, ends, back_edges) - ends


def blocks_of_cycles(header: CfgBlock) -> set[CfgBlock]:
    """The blocks on paths from a loop's header back to it."""
    return _reaching(header.preds[1:], {header}, back_edges=True)


def _reaching(targets: list[CfgBlock], stops: set[CfgBlock], back_edges: bool) -> set[CfgBlock]:
    found = set(stops)
    stack = list(targets)
    while stack:
        current = stack.pop()
        if current not in found:
            found.add(current)
            stack += current.preds if back_edges else current.forward_preds
    return found


class Cfg:
    def __init__(self, graph: Graph) -> None:
        nodes = graph.nodes
        begins = [node for node in nodes.values() if node.op in BEGINS]
        chains = []
        begin_of: dict[int, int] = {}
        for node in begins:
            chain = [node]
            while node.next and (node := nodes[node.next[0]]).op not in BEGINS:
                chain.append(node)
            chains.append(chain)
            begin_of[chain[-1].id] = chain[0].id
        skeleton = tuple(
            [
                (begin.id, begin.op, chain[-1].next, tuple([begin_of[end] for end in begin.ends]))
                for begin, chain in zip(begins, chains, strict=True)
            ]
        )
        #: Reverse postorder, a true branch before its false branch.
        self.blocks, by_id = _structure(skeleton)
        self.start = self.blocks[0]
        #: Each block's fixed nodes in control order.
        self.fixed: dict[CfgBlock, list[Node]] = {}
        #: The block of each fixed node, phi and proxy.
        self.block_of: dict[int, CfgBlock] = {}
        #: Each fixed node's index in its block.
        self.position: dict[int, int] = {}
        for chain in chains:
            block = by_id[chain[0].id]
            self.fixed[block] = chain
            for position, node in enumerate(chain):
                self.block_of[node.id] = block
                self.position[node.id] = position
        #: Each block's phis or proxies, in creation order.
        self.joins: dict[CfgBlock, list[Node]] = {}
        for id in sorted([id for id, node in nodes.items() if node.op in PHIS or node.op in PROXIES]):
            node = nodes[id]
            owner = node.merge if node.op in PHIS else node.exit
            assert owner is not None
            self.block_of[id] = by_id[owner]
            self.joins.setdefault(by_id[owner], []).append(node)


# For each block: its id, its op, the `next` of its last node, and the blocks of its `ends`.
_Skeleton = tuple[tuple[int, Opcode, tuple[int, ...], tuple[int, ...]], ...]


# Phases and clean-up leave control flow alone, so all the graphs of one program share their blocks.
@lru_cache(maxsize=2)
def _structure(skeleton: _Skeleton) -> tuple[list[CfgBlock], dict[int, CfgBlock]]:
    by_id = {id: CfgBlock(id, op) for id, op, _, _ in skeleton}
    for id, _, successors, sources in skeleton:
        for successor in successors:
            _link(by_id[id], by_id[successor])
        for source in sources:
            _link(by_id[source], by_id[id])
    blocks = _reverse_postorder(next(block for block in by_id.values() if block.op == "start"))
    _find_dominators(blocks)
    _find_loops(blocks)
    return blocks, by_id


def _link(source: CfgBlock, target: CfgBlock) -> None:
    source.succs.append(target)
    target.preds.append(source)


def _reverse_postorder(start: CfgBlock) -> list[CfgBlock]:
    finished, opened, stack = {}, set(), [start]
    while stack:
        block = stack[-1]
        if block in opened:
            finished[stack.pop()] = True
        else:
            opened.add(block)
            stack += [successor for successor in block.succs if successor not in opened]
    return list(finished)[::-1]


def _find_dominators(blocks: list[CfgBlock]) -> None:
    """Back edges never change a dominator in a structured graph, so one pass is enough."""
    for block in blocks[1:]:
        *others, found = block.forward_preds
        for other in reversed(others):
            while found is not other:
                if found.depth > other.depth:
                    found = found.dominator
                else:
                    other = other.dominator
        block.dominator, block.depth = found, found.depth + 1
        found.children.append(block)

    # Rank the tree so that a block dominates exactly the ranks from its own to its `_last`.
    below = dict.fromkeys(blocks, 0)
    for block in blocks[:0:-1]:
        below[block.dominator] += below[block] + 1
    for block in blocks[1:]:
        block._rank = block._last = block.dominator._last + 1
        block.dominator._last += below[block] + 1


def _find_loops(blocks: list[CfgBlock]) -> None:
    for block in blocks[1:]:
        loop, depth = block.preds[0].loop, block.preds[0].loop_depth
        if loop and block.op == "loop_exit":
            loop.exits.append(block)
            loop, depth = loop.parent, depth - 1
        if loop:
            loop.members.append(block)
        if block.op == "loop_begin":
            loop, depth = CfgLoop(block, loop), depth + 1
            loop.members.append(block)
        block.loop, block.loop_depth = loop, depth
        block.shallower = block.dominator
        while block.shallower and block.shallower.loop_depth >= depth:
            block.shallower = block.shallower.shallower
