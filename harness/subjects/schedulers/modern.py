"""Today's SchedulePhase, as in GraalVM 23.0 and Graal 25.

`modern_earliest` lists each node in its earliest block. The *latest pass* sinks nodes, users first: to the common
dominator of their uses, back out of loops where that runs no more often, and short of any kill. The *final order*
emits each block with a *watch list* of the reads that must be out before the next kill of their location.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Final

from harness.subjects.analysis.cfg import Cfg, CfgBlock, blocks_between, common_dominator, dominator_path
from harness.subjects.analysis.frequencies import frequencies
from harness.subjects.analysis.kills import Kills, is_mutable_read, matches
from harness.subjects.defects import Repairs
from harness.subjects.schedulers.modern_earliest import Earliest
from oracles.graph import ANY, Graph, Node, Schedule, Strategy, killed_by
from oracles.ops import KILLERS, PHIS, PROXIES, TERMINATORS

#: Frequencies this close count as equal.
TOLERANCE: Final = 0.01


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs = frozenset()) -> Schedule:
    return Modern(graph, strategy).run()


class Modern:
    def __init__(self, graph: Graph, strategy: Strategy) -> None:
        self.graph, self.nodes, self.strategy = graph, graph.nodes, strategy
        self.cfg, self.kills, self.early = graph.derived(Cfg), graph.derived(Kills), graph.derived(Earliest)
        self._regions: dict[CfgBlock, set[str]] = {}

    def run(self) -> Schedule:
        if self.strategy == "earliest":
            return {block.id: list(listed) for block, listed in self.early.lists.items()}
        placed = self.latest_pass()
        return {block.id: self.final_order(block, placed[block]) for block in self.cfg.blocks}

    def latest_pass(self) -> dict[CfgBlock, list[int]]:
        inputs, pinned = self.early.inputs, self.cfg.block_of
        #: A block for each edge from a user. A phi's use is in the predecessor, and a proxy's in the exit's block.
        uses: defaultdict[int, list[CfgBlock]] = defaultdict(list)
        for id, block in pinned.items():
            for position, source in enumerate(inputs.get(id, ())):
                uses[source].append(block.preds[position] if self.nodes[id].op in PHIS else block)

        placed: dict[CfgBlock, list[int]] = {block: [] for block in self.cfg.blocks}
        for earliest in reversed(self.cfg.blocks):
            killed_below: set[str] = set()
            for id in reversed(self.early.lists[earliest]):
                node = self.nodes[id]
                if id in pinned:
                    if node.op in KILLERS:
                        killed_below.update(killed_by(node))
                    continue
                # Only a guard lives with no use.
                stays = id not in uses or (is_mutable_read(node) and matches(killed_below, node.location))
                for block in (earliest,) if stays else self.blocks_for(node, earliest, uses[id]):
                    placed[block].append(id)
                    for source in inputs[id]:
                        uses[source].append(block)
        return placed

    def blocks_for(self, node: Node, earliest: CfgBlock, uses: Sequence[CfgBlock]) -> Sequence[CfgBlock]:
        """Where the node is computed: here, always in one block."""
        block = reduce(common_dominator, uses)
        if self.strategy == "latest-out-of-loops":
            block = self.hoisted(earliest, block)
        if block is not earliest and is_mutable_read(node):
            block = self.short_of_kills(node, earliest, block)
        return (block,)

    def hoisted(self, earliest: CfgBlock, candidate: CfgBlock) -> CfgBlock:
        """A use in a rare branch of a loop keeps its node, unless proxies forbid that."""
        for offer in blocks_before_loops(earliest, candidate):
            if self.has_proxies or self.frequency[offer] <= self.frequency[candidate] + TOLERANCE:
                candidate = offer
        return candidate

    def short_of_kills(self, read: Node, top: CfgBlock, candidate: CfgBlock) -> CfgBlock:
        """The read goes down the dominator path, and stops before the first step that can pass a kill."""
        for block, following in pairwise(dominator_path(top, candidate)):
            if block is not top and matches(self.kills.of_block[block], read.location):
                return block
            if matches(self.killed_on_the_way_to(following), read.location):
                return block
        return candidate

    def killed_on_the_way_to(self, block: CfgBlock) -> set[str]:
        """After its dominator and before it. A header counts with its whole loop, also if it is the block itself."""
        if block not in self._regions:
            killed = self._regions[block] = set()
            for other in (block, *blocks_between(block, back_edges=False)):
                if other.op == "loop_begin" and other.loop:
                    killed |= self.kills.of_loop[other.loop]
                elif other is not block:
                    killed |= self.kills.of_block[other]
        return self._regions[block]

    def final_order(self, block: CfgBlock, floating: list[int]) -> list[int]:
        fixed = self.cfg.fixed[block]
        if not floating:
            return [node.id for node in fixed]
        out, early = _Output(self, floating), self.early.lists[block]
        joins = [node for node in self.cfg.joins.get(block, ()) if node.id in self.early.inputs]
        out.emit(proxy.inputs[0] for proxy in joins if proxy.op in PROXIES)

        # A read that came down is watched from the top, and one that stayed from its anchor on.
        stayed = out.waiting.intersection(early)
        for id in floating:
            if id not in stayed:
                out.watch(id)
        for id in early:
            if id in stayed:
                out.watch(id)
            elif id in self.cfg.position:
                if self.nodes[id].op in TERMINATORS:
                    out.emit(floating)
                out.emit_fixed(self.nodes[id])
        out.emit(floating)
        return out.listed

    @cached_property
    def frequency(self) -> dict[CfgBlock, float]:
        return self.graph.derived(frequencies)

    @cached_property
    def has_proxies(self) -> bool:
        return any(node.op == "proxy" for joins in self.cfg.joins.values() for node in joins)


def blocks_before_loops(top: CfgBlock, block: CfgBlock) -> Iterator[CfgBlock]:
    """Climbs while it is deeper in loops than `top`, and gives the dominator of each header that it passes."""
    while block.loop_depth > top.loop_depth:
        if block.op == "loop_begin":
            yield block.dominator
        block = block.dominator


class _Output:
    """A block's list as it is built: the floating nodes still `waiting` for their place, and the watch list."""

    def __init__(self, scheduler: Modern, floating: Iterable[int]) -> None:
        self._nodes, self._inputs = scheduler.nodes, scheduler.early.inputs
        self._watched: dict[str | None, list[int]] = {}
        self.waiting = set(floating)
        self.listed: list[int] = []

    def watch(self, id: int) -> None:
        if is_mutable_read(node := self._nodes[id]):
            self._watched.setdefault(node.location, []).append(id)

    def emit_fixed(self, node: Node) -> None:
        if self._watched and node.op in KILLERS:
            killed = killed_by(node)
            for location in list(self._watched) if ANY in killed else killed:
                self.emit(self._watched.pop(location, ()))
        self.emit(self._inputs[node.id])
        self.listed.append(node.id)

    def emit(self, roots: Iterable[int]) -> None:
        """Those that are waiting, each after its inputs that are."""
        for root in roots:
            if root not in self.waiting:
                continue
            self.waiting.remove(root)
            stack = [root]
            while stack:
                for source in self._inputs[stack[-1]]:
                    if source in self.waiting:
                        self.waiting.remove(source)
                        stack.append(source)
                        break
                else:
                    self.listed.append(stack.pop())
