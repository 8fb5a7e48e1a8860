"""Blocks, edges and dominators, for any control flow at all.

Dominators are the fixed point of Cooper, Harvey and Kennedy. It needs no knowledge of loops, unlike the
single pass that the subjects use, so the two cannot be wrong in the same way.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property


class Flow:
    """The blocks that `entry` reaches. In `order`, a block comes after all that dominate it."""

    def __init__(self, entry: int, successors: Mapping[int, Sequence[int]]) -> None:
        self.entry = entry
        self.successors = successors
        self.order = _reverse_postorder(entry, successors)
        self.predecessors: dict[int, list[int]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in successors[block]:
                self.predecessors[successor].append(block)
        self.dominator = _immediate_dominators(self.order, self.predecessors)
        self.depth = {entry: 0}
        # Numbered so that a block dominates exactly those from its own `_first` up to its `_beyond`.
        size = dict.fromkeys(self.order, 1)
        for block in self.order[:0:-1]:
            size[self.dominator[block]] += size[block]
        self._first = {entry: 0}
        self._beyond = {entry: 1}
        for block in self.order[1:]:
            parent = self.dominator[block]
            self.depth[block] = self.depth[parent] + 1
            self._first[block] = self._beyond[parent]
            self._beyond[block] = self._first[block] + 1
            self._beyond[parent] += size[block]
        self._levels: dict[int, list[int]] = {}

    def dominates(self, upper: int, lower: int) -> bool:
        return self._first[upper] <= self._first[lower] < self._beyond[upper]

    def _find_reducible(self) -> bool:
        """Whether each cycle has one way in."""
        number = {block: position for position, block in enumerate(self.order)}
        edges = ((block, to) for block in self.order for to in self.successors[block])
        return all(number[block] < number[to] or self.dominates(to, block) for block, to in edges)

    is_reducible = cached_property(_find_reducible)

    def dominator_at(self, depth: int, block: int) -> int:
        """The block's dominator of this depth, which must not exceed its own."""
        if not self._levels:
            for each in sorted(self.order, key=self._first.__getitem__):
                self._levels.setdefault(self.depth[each], []).append(each)
        level = self._levels[depth]
        return level[bisect_right(level, self._first[block], key=self._first.__getitem__) - 1]

    def common_dominator(self, one: int, other: int) -> int:
        if self.depth[one] > self.depth[other]:
            one, other = other, one
        while not self.dominates(one, other):
            one = self.dominator[one]
        return one


def _reverse_postorder(entry: int, successors: Mapping[int, Sequence[int]]) -> list[int]:
    finished = []
    seen = {entry}
    stack = [(entry, reversed(successors[entry]))]
    while stack:
        block, untried = stack[-1]
        for successor in untried:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successors[successor])))
                break
        else:
            finished.append(block)
            stack.pop()
    return finished[::-1]


def _immediate_dominators(order: list[int], predecessors: dict[int, list[int]]) -> dict[int, int]:
    number = {block: position for position, block in enumerate(order)}
    dominator = {order[0]: order[0]}
    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            # Lowest first, so that a merge of many ends climbs the tree once.
            found, *others = [source for source in reversed(predecessors[block]) if source in dominator]
            for other in others:
                while found != other:
                    if number[found] > number[other]:
                        found = dominator[found]
                    else:
                        other = dominator[other]
            if dominator.get(block) != found:
                dominator[block] = found
                changed = True
    return dominator
