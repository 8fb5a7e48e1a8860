"""Our own scheduler: correct, in the best block, and close to linear in time.

Nodes are placed users first. A node may go anywhere from its earliest block down to the common dominator of
its uses. A read stops above the first step of that path that can pass a kill of its location. Out of loops
then means the lowest block of least loop depth. Within its block a node goes as late as it can.
"""

from bisect import bisect_right

from harness.subjects.analysis.cfg import Cfg, CfgBlock, blocks_between, blocks_of_cycles, rank
from harness.subjects.analysis.cleanup import without_unused
from harness.subjects.analysis.dataflow import Dataflow
from harness.subjects.analysis.kills import Kills, is_mutable_read, matches
from harness.subjects.defects import Repairs
from harness.subjects.schedulers.classic_order import earliest_order
from oracles.graph import Graph, Node, Schedule, Strategy, killed_by
from oracles.ops import TERMINATORS

# For each block, how many barriers dominate it. And for each such number, the barriers that come next.
_Barriers = tuple[dict[CfgBlock, int], dict[int, list[CfgBlock]]]


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs = frozenset()) -> Schedule:
    graph = without_unused(graph)
    if strategy == "earliest":
        return graph.derived(earliest_order)
    placer = _Placer(graph)
    return placer.order(placer.choose_blocks(hoisting=strategy == "latest-out-of-loops"))


class _Placer:
    def __init__(self, graph: Graph) -> None:
        self.nodes = graph.nodes
        self.cfg, self.flow, self.kills = graph.derived(Cfg), graph.derived(Dataflow), graph.derived(Kills)
        self.regions: dict[CfgBlock, set[str]] = {}
        self.barriers: dict[str | None, _Barriers] = {}
        self.kill_positions: dict[tuple[CfgBlock, str | None], list[int]] = {}

    def choose_blocks(self, hoisting: bool) -> dict[int, CfgBlock]:
        uses = dict(self.flow.pinned_uses)
        for id in reversed(self.flow.floating):
            earliest, block = self.flow.earliest[id], uses[id]
            if block is not earliest and is_mutable_read(self.nodes[id]):
                block = self.above_kills(self.nodes[id], earliest, block)
            if hoisting and block.loop:
                block = out_of_loops(earliest, block)
            uses[id] = block
            if self.flow.inputs[id]:
                self.flow.add_use(uses, self.flow.inputs[id], block)
        return uses

    def above_kills(self, read: Node, earliest: CfgBlock, latest: CfgBlock) -> CfgBlock:
        """The lowest block on the way to `latest` whose top no kill can reach from the last access."""
        if self.next_kill(read, earliest) is not None:
            return earliest
        # The step out of `earliest` is judged apart, since the kills above the last access do not count.
        first = latest.dominator_among(earliest.children)
        if matches(self.passed_on_entry(first), read.location):
            return earliest
        level, barriers = self.barriers_of(read.location)
        return latest if level[latest] == level[first] else latest.dominator_among(barriers[level[first]]).dominator

    def next_kill(self, read: Node, block: CfgBlock) -> int | None:
        """The position of the block's first kill of the read's location that follows its last access."""
        key = block, read.location
        if key not in self.kill_positions:
            killers = [node for node in self.kills.killers[block] if matches(killed_by(node), read.location)]
            self.kill_positions[key] = [self.cfg.position[killer.id] for killer in killers]
        positions = self.kill_positions[key]
        assert read.last_access is not None
        after = self.cfg.position.get(read.last_access, 0) if self.flow.pinned[read.last_access] is block else 0
        following = bisect_right(positions, after)
        return positions[following] if following < len(positions) else None

    def passed_on_entry(self, block: CfgBlock) -> set[str]:
        """What can be killed between the bottom of the block's dominator and the block's top."""
        if block not in self.regions:
            between = blocks_between(block) if block.op == "merge" else set()
            if block.op == "loop_begin":
                between = blocks_of_cycles(block)
            self.regions[block] = {location for other in between for location in self.kills.of_block[other]}
        return self.regions[block]

    def barriers_of(self, location: str | None) -> _Barriers:
        """A barrier is a block that the step down from its dominator cannot enter without passing a possible kill."""
        if location not in self.barriers:
            level, barriers = self.barriers[location] = {self.cfg.start: 0}, dict[int, list[CfgBlock]]()
            for block in sorted(self.cfg.blocks[1:], key=rank):
                above = block.dominator
                passes = matches(self.kills.of_block[above], location)
                level[block] = level[above]
                if passes or matches(self.passed_on_entry(block), location):
                    barriers.setdefault(level[above], []).append(block)
                    level[block] += 1
        return self.barriers[location]

    def order(self, chosen: dict[int, CfgBlock]) -> Schedule:
        """Each floating node goes ahead of the first fixed node that needs it or, for a read, kills it."""
        nodes, cfg, flow = self.nodes, self.cfg, self.flow
        before: dict[int, int] = {}

        def needed(user: int, block: CfgBlock, position: int) -> None:
            for source in (*flow.inputs[user], *flow.kept.get(user, ())):
                while nodes[source].op == "proxy":
                    source = nodes[source].inputs[0]
                if chosen.get(source) is block and position < before.get(source, position + 1):
                    before[source] = position

        for id, position in cfg.position.items():
            if flow.inputs[id] or id in flow.kept:
                needed(id, cfg.block_of[id], position)
        slots: dict[tuple[CfgBlock, int], list[int]] = {}
        # A user of a proxy becomes ready lower than the proxy's input, which `floating` does not order it after.
        inputs_first = sorted(flow.floating, key=lambda id: flow.earliest[id].depth)
        for id in reversed(inputs_first):
            block, fixed = chosen[id], cfg.fixed[chosen[id]]
            position = before.get(id, len(fixed) - (fixed[-1].op in TERMINATORS))
            if is_mutable_read(nodes[id]) and (kill := self.next_kill(nodes[id], block)) is not None:
                position = min(position, kill)
            slots.setdefault((block, position), []).append(id)
            if flow.inputs[id]:
                needed(id, block, position)

        listed: Schedule = {}
        for block, fixed in cfg.fixed.items():
            listed[block.id] = out = []
            for position, node in enumerate(fixed, 1):
                out.append(node.id)
                out += reversed(slots.get((block, position), ()))
        return listed


def out_of_loops(earliest: CfgBlock, candidate: CfgBlock) -> CfgBlock:
    """The lowest block of least loop depth on the dominator path between the two."""
    while (shallower := candidate.shallower) and shallower.depth >= earliest.depth:
        candidate = shallower
    return candidate
