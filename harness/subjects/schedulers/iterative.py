"""The iterative scheduler of March 2015.

`iterative_earliest` lists each node in its earliest block. *Resorting* moves reads in those lists ahead of
their kills. The *latest pass* then sinks nodes, users first, and the *final order* emits each block with a
*watch list* of the reads that must be out before the next kill of their location.
"""

from itertools import pairwise

from harness.subjects.analysis.cfg import Cfg, CfgBlock, blocks_between, common_dominator, dominator_path
from harness.subjects.analysis.kills import Kills, is_mutable_read, matches
from harness.subjects.defects import Defect, Repairs, Tripped
from harness.subjects.schedulers.iterative_earliest import EarliestPass
from oracles.graph import ANY, FINAL, Graph, Node, Schedule, Strategy, killed_by
from oracles.ops import KILLERS, PHIS


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    scheduler = _Iterative(graph, repairs)
    if strategy == "earliest":
        return {block.id: listed for block, listed in scheduler.lists.items()}
    placed = scheduler.latest_pass(hoisting=strategy == "latest-out-of-loops")
    return {block.id: scheduler.final_order(block, placed.get(block, [])) for block in scheduler.cfg.blocks}


class _Iterative:
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        self.nodes, self.cfg, self.kills = graph.nodes, graph.derived(Cfg), graph.derived(Kills)
        self.early = graph.derived(EarliestPass)
        self.repairs = repairs
        self.regions: dict[CfgBlock, set[str]] = {}
        self.lists = {block: self.resorted(block, listed) for block, listed in self.early.lists.items()}

    def resorted(self, block: CfgBlock, listed: list[int]) -> list[int]:
        killed = self.kills.of_block[block]
        reads = [self.nodes[id] for id in listed if self.nodes[id].op == "floating_read"] if killed else []
        if any(read.location == ANY for read in reads):
            raise Tripped("any-read: a block was asked whether it kills `any`")
        if not any(matches(killed, read.location) for read in reads):
            return listed
        out = _BlockList(self, set(listed[1:]), listed[:1])
        for read in filter(is_mutable_read, reads):
            assert read.last_access is not None
            access = self.nodes[read.last_access]
            if (
                access.op == "start"
                or self.cfg.block_of[access.id] is not block
                or (access.op not in KILLERS and Defect.PHI_READ_UNWATCHED in self.repairs)
            ):
                out.watched.append(read)
        for id in listed[1:]:
            if self.nodes[id].op in KILLERS:
                out.flush(self.nodes[id])
                out.watched += [read for read in reads if read.last_access == id]
            if id in out.waiting:
                out.waiting.remove(id)
                out.listed.append(id)
        return out.listed

    def latest_pass(self, hoisting: bool) -> dict[CfgBlock, list[int]]:
        inputs, pinned = self.early.inputs, self.cfg.block_of
        uses: dict[int, CfgBlock] = {}

        def use(source: int, block: CfgBlock) -> None:
            if source not in pinned:
                uses[source] = common_dominator(uses[source], block) if source in uses else block

        for id, block in pinned.items():
            for position, source in enumerate(inputs.get(id, ())):
                use(source, block.preds[position] if self.nodes[id].op in PHIS else block)
        placed: dict[CfgBlock, list[int]] = {}
        for earliest in reversed(self.cfg.blocks):
            killed_below: set[str] = set()
            for id in reversed(self.lists[earliest]):
                node = self.nodes[id]
                if id in pinned:
                    if node.op in KILLERS:
                        killed_below.update(killed_by(node))
                    continue
                block = uses[id]
                if not earliest.dominates(block):
                    raise Tripped(f"latest-above-earliest: node {id} is used above its inputs")
                while hoisting and block.loop_depth > earliest.loop_depth:
                    block = block.dominator
                if block is not earliest and is_mutable_read(node):
                    stays = matches(killed_below, node.location)
                    block = earliest if stays else self.short_of_kills(node, earliest, block)
                placed.setdefault(block, []).append(id)
                for source in inputs[id]:
                    use(source, block)
        return placed

    def short_of_kills(self, read: Node, earliest: CfgBlock, candidate: CfgBlock) -> CfgBlock:
        for block, following in pairwise(dominator_path(earliest, candidate)):
            crossed = [self.of_region(following)]
            if block is not earliest:
                crossed.append(self.kills.of_block[block])
            if block.loop is not following.loop:
                loops = [block.loop, following.loop]
                if Defect.LOOP_EXIT_REFUSED in self.repairs:
                    loops = [following.loop] if following.op == "loop_begin" else []
                crossed += [self.kills.of_loop[loop] for loop in loops if loop]
            if any(matches(killed, read.location) for killed in crossed):
                return block
        return candidate

    def of_region(self, block: CfgBlock) -> set[str]:
        if block not in self.regions:
            between = blocks_between(block, back_edges=Defect.BRANCH_LOOP_UNSEEN in self.repairs)
            self.regions[block] = {location for other in between for location in self.kills.of_block[other]}
        return self.regions[block]

    def final_order(self, block: CfgBlock, floating: list[int]) -> list[int]:
        if not floating:
            return [node.id for node in self.cfg.fixed[block]]
        out = _BlockList(self, set(floating), [])
        sunk = [self.nodes[id] for id in floating if self.early.block_of[id] is not block]
        out.watched += filter(is_mutable_read, sunk)
        for proxy in self.cfg.joins.get(block, ()) if block.op == "loop_exit" else ():
            if proxy.id in self.early.inputs and proxy.inputs[0] in floating:
                if proxy.inputs[0] not in out.waiting:
                    raise Tripped(f"emitted-twice: node {proxy.inputs[0]} is already out")
                out.emit(proxy.inputs[0])
        last = self.cfg.fixed[block][-1].id
        for id in self.lists[block]:
            node = self.nodes[id]
            if id in out.waiting and is_mutable_read(node):
                out.watched.append(node)
            elif id in self.cfg.position and id != last:
                if node.op in KILLERS:
                    out.flush(node)
                out.emit(id)
        for id in reversed(floating):
            if id in out.waiting:
                out.emit(id)
        return [*out.listed, last]


class _BlockList:
    """A block's list as it is built: the nodes still `waiting` for their place, and the watch list."""

    def __init__(self, scheduler: _Iterative, waiting: set[int], listed: list[int]) -> None:
        self.inputs = scheduler.early.inputs
        self.waiting = waiting
        self.listed = listed
        self.watched: list[Node] = []

    def emit(self, root: int) -> None:
        self.waiting.discard(root)
        stack = [root]
        while stack:
            for source in self.inputs[stack[-1]]:
                if source in self.waiting:
                    self.waiting.remove(source)
                    stack.append(source)
                    break
            else:
                self.listed.append(stack.pop())

    def flush(self, killer: Node) -> None:
        killed = killed_by(killer)
        self.watched = [read for read in self.watched if read.id in self.waiting]
        for read in self.watched:
            if FINAL in killed or (read.location == FINAL and killed and ANY not in killed):
                raise Tripped(f"final-watched: node {killer.id} meets `final` on the watch list")
            if read.id in self.waiting and (ANY in killed or read.location in killed):
                self.emit(read.id)
