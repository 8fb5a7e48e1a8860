"""The new, kill-set scheduler of November 2013.

A read goes down the dominator path from its earliest block towards its latest, and stops before the first
step that crosses a kill of its location. It is then hoisted like any other node.

The original finds what a step to a merge crosses with the block iterator, in time exponential in loop depth.
A backward search from the merge finds the same blocks, and its result depends on the merge alone.
"""

from itertools import pairwise

from harness.subjects.analysis.block_iterator import check_has_several_ends
from harness.subjects.analysis.cfg import Cfg, CfgBlock, blocks_between, dominator_path
from harness.subjects.analysis.kills import Kills
from harness.subjects.defects import Defect, Repairs
from harness.subjects.schedulers.classic import before_killing_loops, choose_blocks, hoisted, used_in
from harness.subjects.schedulers.classic_order import earliest_order, flushing, latest_order
from oracles.graph import ANY, Graph, Node, Schedule, Strategy, killed_by


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    if strategy == "earliest":
        return graph.derived(earliest_order)
    kill_sets = _KillSets(graph, repairs)

    def place_read(read: Node, earliest: CfgBlock, latest: CfgBlock | None) -> CfgBlock:
        block = hoisted(kill_sets.optimal_block(read, earliest, used_in(read, latest)), earliest, strategy)
        if Defect.SUNK_INTO_KILLING_LOOP in repairs:
            block = before_killing_loops(graph, read, earliest, block)
        return block

    flush = flushing(graph, checks_calls=Defect.LOCATION_MISMATCH not in repairs)
    return latest_order(graph, choose_blocks(graph, strategy, place_read), flush)


class _KillSets:
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        self.cfg = graph.derived(Cfg)
        self.kills = graph.derived(Kills)
        self.repairs = repairs
        self.regions: dict[CfgBlock, set[str]] = {}

    def optimal_block(self, read: Node, earliest: CfgBlock, latest: CfgBlock) -> CfgBlock:
        for block, following in pairwise(dominator_path(earliest, latest)):
            excluded = read.last_access if Defect.PINNED_BY_LAST_ACCESS in self.repairs else None
            crossed = self.of_block(block, excluded)
            if following not in block.succs:
                crossed |= self.of_region(following)
            enters_loop = block.op == "loop_begin" and block is not earliest
            if enters_loop and block.loop and Defect.LOOP_BODY_UNSEEN in self.repairs:
                crossed |= self.kills.of_loop[block.loop]
            if read.location in crossed or (ANY in crossed and Defect.ANY_KILL_MISSED in self.repairs):
                return block
        return latest

    def of_block(self, block: CfgBlock, excluded: int | None = None) -> set[str]:
        """The locations of the block's memory phis and killers, or of those after `excluded` if it is one."""
        killed: set[str] = set()
        for node in (*self.cfg.joins.get(block, ()), *self.kills.killers[block]):
            if node.id == excluded:
                killed.clear()
            elif node.op == "memory_phi":
                killed.add(node.location or ANY)
            elif node.op != "start" or Defect.ANY_KILL_MISSED not in self.repairs:
                killed.update(killed_by(node))
        return killed

    def of_region(self, merge: CfgBlock) -> set[str]:
        if merge not in self.regions:
            self.regions[merge] = set()
            for block in blocks_between(merge):
                check_has_several_ends(block)
                self.regions[merge] |= self.of_block(block)
        return self.regions[merge]
