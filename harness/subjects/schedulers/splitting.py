"""PartialRedundancySchedulePhase: `modern`, but a node is copied into the branches that use it, if that pays.

For a node with several uses it grows a small *tree* of dominators, from the earliest block down to the uses. It
prunes the tree wherever one copy above is about as cheap as the copies below, and for a read wherever a kill is
in the way. Each leaf then gets a copy. Where that cannot be done, the rules of `modern` apply.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import Final

from msgspec import Struct

from harness.subjects.analysis.cfg import CfgBlock, common_dominator
from harness.subjects.analysis.kills import is_mutable_read, matches
from harness.subjects.defects import Repairs
from harness.subjects.schedulers.modern import TOLERANCE, Modern, blocks_before_loops
from oracles.graph import Graph, Node, Schedule, SplitSchedule, Strategy

_LEAST_FREQUENCY: Final = 0.02
_COST_OF_A_COPY: Final = 0.005
# The copies must cost less than this share of the one that they replace.
_WORTHWHILE: Final = 0.8
# This also bounds the recursion.
_MAX_DEPTH: Final = 16
_MAX_COPIES: Final = 32


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs = frozenset()) -> Schedule:
    scheduler = _Splitting(graph, strategy)
    blocks = scheduler.run()
    return SplitSchedule(blocks) if scheduler.has_split else blocks


class _Tree(Struct):
    """A block without children absorbs all the uses below it."""

    block: CfgBlock
    children: list["_Tree"] = []

    def leaves(self) -> Iterator[CfgBlock]:
        if not self.children:
            yield self.block
        for child in self.children:
            yield from child.leaves()


class _Splitting(Modern):
    has_split = False

    def blocks_for(self, node: Node, earliest: CfgBlock, uses: Sequence[CfgBlock]) -> Sequence[CfgBlock]:
        is_value_with_inputs = bool(self.early.inputs[node.id]) and node.op != "frame_state"
        if is_value_with_inputs and len(uses) > 1 and self.frequency[earliest] >= _LEAST_FREQUENCY:
            tree = _grown(earliest, dict.fromkeys(uses), 1)
            self.prune_by_cost(tree)
            if is_mutable_read(node):
                self.prune_by_kills(tree, node)
                self.prune_by_cost(tree)
            leaves = list(tree.leaves())
            if len(leaves) <= _MAX_COPIES and not (node.op == "floating_read" and self.one_reaches_another(leaves)):
                self.has_split |= len(leaves) > 1
                return leaves
        return super().blocks_for(node, earliest, uses)

    def prune_by_cost(self, tree: _Tree) -> float:
        """Bottom up. Gives the tree's cost: how often its copies run."""
        here = self.frequency[tree.block]
        below = sum([self.prune_by_cost(child) + _COST_OF_A_COPY for child in tree.children])
        if tree.children and below < _WORTHWHILE * here:
            return below
        # Later is better for a single copy, unless it runs more often there.
        if len(tree.children) > 1 or below > here + TOLERANCE:
            tree.children = []
        return here

    def prune_by_kills(self, tree: _Tree, read: Node) -> None:
        """Top down. Each edge ends short of the first kill, and a block that the read cannot leave is a leaf."""
        for child in tree.children:
            reached = self.short_of_kills(read, tree.block, child.block)
            if reached is tree.block:
                tree.children = []
                return
            if reached is not child.block or matches(self.kills.of_block[reached], read.location):
                child.block, child.children = reached, []
            self.prune_by_kills(child, read)

    def one_reaches_another(self, leaves: Sequence[CfgBlock]) -> bool:
        """Without a back edge. Two loads could differ under a race, where the program has one."""
        top = reduce(common_dominator, leaves)
        pending = [source for leaf in leaves if leaf is not top for source in leaf.forward_preds]
        seen = {top}
        for block in pending:
            if block in leaves:
                return True
            if block not in seen:
                seen.add(block)
                pending += block.forward_preds
        return False


def _grown(block: CfgBlock, uses: Collection[CfgBlock], depth: int) -> _Tree:
    """Of the use blocks, their common dominators, and the blocks before the loops that are entered."""
    tree = _Tree(block)
    if block in uses or depth == _MAX_DEPTH:
        return tree
    by_branch: dict[CfgBlock, list[CfgBlock]] = {}
    for use in uses:
        by_branch.setdefault(use.dominator_among(block.children), []).append(use)
    for group in by_branch.values():
        lowest = reduce(common_dominator, group)
        on_the_way = [lowest, *(other for other in blocks_before_loops(block, lowest) if other is not block)]
        tree.children.append(_grown(on_the_way[-1], group, depth + 1))
    return tree
