"""The old, map-based scheduler, until November 2013.

A walk over the graph records, for each block and location, the node that has last killed it by the block's
end. A read then climbs from its latest block until the map gives its own last access.

The original keeps all locations in one map and passes twice over each loop, which takes 2^depth passes.
Locations do not affect each other, so here each has its own walk, and a first pass is remembered.
"""

from harness.subjects.analysis.block_iterator import BlockIterator
from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.analysis.kills import Kills, is_mutable_read
from harness.subjects.defects import Defect, Repairs, Tripped
from harness.subjects.schedulers.classic import before_killing_loops, choose_blocks, used_in
from harness.subjects.schedulers.classic_order import earliest_order, flushing, latest_order
from oracles.graph import ANY, Graph, Node, Schedule, Strategy, killed_by

# One location's entry in a map: the node that last killed it, or None while the map lacks it.
_Entry = int | None


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    if strategy == "earliest":
        return graph.derived(earliest_order)
    maps = graph.derived(_kill_maps)

    def place_read(read: Node, earliest: CfgBlock, latest: CfgBlock | None) -> CfgBlock:
        block = _optimal_block(maps[read.location], read, earliest, used_in(read, latest))
        if Defect.SUNK_INTO_KILLING_LOOP in repairs:
            block = before_killing_loops(graph, read, earliest, block)
        return block

    flush = flushing(graph, checks_calls=Defect.LOCATION_MISMATCH not in repairs)
    return latest_order(graph, choose_blocks(graph, strategy, place_read), flush)


def _optimal_block(kills: "_KillMap", read: Node, earliest: CfgBlock, latest: CfgBlock) -> CfgBlock:
    assert read.last_access is not None
    upperbound = kills.cfg.block_of[read.last_access]
    matching = below = latest
    while kills.out[matching] != read.last_access:
        if kills.out[matching] is None:
            raise Tripped(f"no-map-entry: block {matching.id} lacks {read.location}")
        if matching is upperbound:
            return matching
        matching, below = matching.dominator, matching

    # This is the only hoisting that a mutable read gets, and it happens under either strategy.
    if earliest is not matching and earliest is not below:
        best = block = matching
        while block.loop and earliest.dominates(block):
            block = block.dominator
            shallower = block.loop_depth < best.loop_depth
            if shallower and kills.out[block] == read.last_access and earliest.dominates(block):
                best = block
        if best is not matching:
            return best
    # A header's merged entry names the header only if its back edges disagree. Otherwise the read goes in.
    return matching if kills.merged.get(below) == below.id else below


def _kill_maps(graph: Graph) -> dict[str | None, "_KillMap"]:
    cfg = graph.derived(Cfg)
    maps: dict[str | None, _KillMap] = {}
    for id in sorted([id for id, node in graph.nodes.items() if is_mutable_read(node)]):
        read = graph.nodes[id]
        assert read.last_access is not None
        if read.location not in maps:
            maps[read.location] = _KillMap(graph, read.location)
        maps[read.location].seeds[cfg.block_of[read.last_access]] = read.last_access
    for kills in maps.values():
        kills.walk(cfg, None)
    return maps


class _KillMap(BlockIterator[_Entry]):
    def __init__(self, graph: Graph, location: str | None) -> None:
        super().__init__()
        self.cfg = graph.derived(Cfg)
        self.killers = graph.derived(Kills).killers
        self.location = location
        #: The last accesses of this location's reads, by block.
        self.seeds: dict[CfgBlock, int] = {}
        #: The entry with which each merge or header begins.
        self.merged: dict[CfgBlock, _Entry] = {}
        self.first_passes: dict[tuple[CfgLoop, _Entry], _Entry] = {}

    def after(self, entry: _Entry, node: Node, killed: tuple[str | None, ...]) -> _Entry:
        """A kill of `any` overwrites only the entries that are already there."""
        return node.id if self.location in killed or (entry is not None and ANY in killed) else entry

    def process_block(self, block: CfgBlock, state: _Entry) -> _Entry:
        for join in self.cfg.joins.get(block, ()):
            if join.location is not None:
                state = self.after(state, join, (join.location,))
        state = self.seeds.get(block, state)
        for killer in self.killers[block]:
            state = self.after(state, killer, killed_by(killer))
        return state

    def merge(self, block: CfgBlock, states: list[_Entry]) -> _Entry:
        entries = set(states) - {None}
        self.merged[block] = block.id if len(entries) > 1 else next(iter(entries), None)
        return self.merged[block]

    def process_loop(self, loop: CfgLoop, state: _Entry) -> list[_Entry]:
        """The second pass starts from the back edges' entries alone, without the one from before the loop."""
        if (loop, state) not in self.first_passes:
            self.first_passes[loop, state] = self.merge(loop.header, self.loop_pass(loop, state)[0])
        self.merged[loop.header] = self.first_passes[loop, state]
        return self.loop_pass(loop, self.merged[loop.header])[1]
