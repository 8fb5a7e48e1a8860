"""The kill-set scheduler of January 2015.

It walks the dominator path as `killset` does. Its sets collapse on `any`, which then matches every location,
and in the block of a read's last access only the kills after that access count.
"""

from itertools import pairwise

from harness.subjects.analysis.cfg import Cfg, CfgBlock, blocks_between, dominator_path
from harness.subjects.analysis.kills import Kills
from harness.subjects.defects import Defect, Repairs, Tripped
from harness.subjects.schedulers.classic import before_killing_loops, choose_blocks, hoisted, used_in
from harness.subjects.schedulers.classic_order import earliest_order, flushing, latest_order
from oracles.graph import ANY, Graph, Node, Schedule, Strategy, killed_by


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    if strategy == "earliest":
        return earliest_order(graph, constants=True)
    sets = _LocationSets(graph, repairs)

    def place_read(read: Node, earliest: CfgBlock, latest: CfgBlock | None) -> CfgBlock:
        block = hoisted(sets.optimal_block(read, earliest, used_in(read, latest)), earliest, strategy)
        if Defect.SUNK_INTO_KILLING_LOOP in repairs:
            block = before_killing_loops(graph, read, earliest, block)
        return block

    chosen = choose_blocks(graph, strategy, place_read)
    return latest_order(graph, chosen, flushing(graph, checks_calls=False), constants=True)


class LocationSet:
    """Most sets hold one location, so the first has a field of its own. The rest keep their duplicates."""

    __slots__ = ("first", "rest")

    def __init__(self) -> None:
        self.first: str | None = None
        self.rest: list[str] = []

    def add(self, location: str) -> None:
        if location == ANY:
            self.first, self.rest = ANY, []
        elif self.first is None:
            self.first = location
        else:
            self.rest.append(location)

    def add_all(self, other: "LocationSet") -> None:
        for location in () if other.first is None else (other.first, *other.rest):
            self.add(location)

    def __contains__(self, location: str | None) -> bool:
        if location == ANY:
            raise Tripped("any-read: a set was asked for `any`")
        return self.first in (ANY, location) or location in self.rest


class _LocationSets:
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        self.cfg = graph.derived(Cfg)
        self.kills = graph.derived(Kills)
        self.repairs = repairs
        self.regions: dict[CfgBlock, LocationSet] = {}

    def optimal_block(self, read: Node, earliest: CfgBlock, latest: CfgBlock) -> CfgBlock:
        for block, following in pairwise(dominator_path(earliest, latest)):
            crossed = self.of_block(block, excluded=read.last_access)
            enters_loop = block.op == "loop_begin" and block is not earliest
            if enters_loop and block.loop and Defect.LOOP_BODY_UNSEEN in self.repairs:
                for location in self.kills.of_loop[block.loop]:
                    crossed.add(location)
            if read.location in crossed:
                return block
            if following not in block.succs and read.location in self.of_region(following):
                return block
        return latest

    def of_block(self, block: CfgBlock, excluded: int | None = None) -> LocationSet:
        """The locations of the block's memory phis and killers, or of those after `excluded` if it is one."""
        killed = LocationSet()
        for node in (*self.cfg.joins.get(block, ()), *self.kills.killers[block]):
            if node.id == excluded or node.op == "start":
                killed = LocationSet()
            else:
                for location in (node.location or ANY,) if node.op == "memory_phi" else killed_by(node):
                    killed.add(location)
        return killed

    def of_region(self, merge: CfgBlock) -> LocationSet:
        if merge not in self.regions:
            self.regions[merge] = LocationSet()
            for block in blocks_between(merge):
                self.regions[merge].add_all(self.of_block(block))
        return self.regions[merge]
