"""A small scheduler that moves writes, with a bug that only irreducible flow shows, for `docs/your-scheduler.md`.

    schedfuzz fuzz --time 10s --scheduler examples.store_scheduler:schedule

Each floating node starts in its earliest block. A write then sinks to the common dominator of its users, and rises
again until it is in no loop that its anchor is outside of.
"""

from collections import defaultdict
from functools import cache

from schedfuzz import Graph, Node, Schedule, Strategy

BEGINS = ("start", "begin", "merge", "loop_begin", "loop_exit", "returned", "caught")


def schedule(graph: Graph, strategy: Strategy) -> Schedule:
    return Scheduler(graph).blocks()


schedule.supports = {"forms": ["open", "floating-writes", "irreducible"], "strategies": ["latest"], "order": False}


class Scheduler:
    def __init__(self, graph: Graph) -> None:
        self.nodes = nodes = graph.nodes
        self.pinned = {id: node.merge for id, node in nodes.items() if node.merge is not None}
        merge_of = {end: id for id, node in nodes.items() for end in node.ends}
        self.successors: dict[int, tuple[int, ...]] = {}
        for block in [id for id, node in nodes.items() if node.op in BEGINS]:
            node = nodes[block]
            self.pinned[block] = block
            while node.next and nodes[node.next[0]].op not in BEGINS:
                node = nodes[node.next[0]]
                self.pinned[node.id] = block
            self.successors[block] = (merge_of[node.id],) if node.id in merge_of else node.next
        (self.start,) = (id for id, node in nodes.items() if node.op == "start")
        self.dominators: dict[int, set[int]] = {block: {block} for block in self.successors}
        for upper in self.successors:
            for lower in self.successors.keys() - self.reached([self.start], without=upper):
                self.dominators[lower].add(upper)
        self.uses: dict[int, list[tuple[Node, int]]] = defaultdict(list)
        for node in nodes.values():
            for position, source in enumerate(needs(node)):
                self.uses[source].append((node, position))
        self.earliest, self.chosen = cache(self.earliest), cache(self.chosen)

    def blocks(self) -> Schedule:
        blocks: Schedule = {block: [] for block in self.successors}
        for id, node in self.nodes.items():
            if id not in self.pinned and node.op != "frame_state":
                blocks[self.chosen(id)].append(id)
        return blocks

    def reached(self, blocks: list[int], without: int) -> set[int]:
        seen = {without}
        for block in blocks:
            if block not in seen:
                seen.add(block)
                blocks += self.successors[block]
        return seen - {without}

    def lowest(self, blocks: set[int]) -> int:
        return max(blocks, key=lambda block: len(self.dominators[block]))

    def earliest(self, id: int) -> int:
        if id in self.pinned:
            return self.pinned[id]
        return self.lowest({self.start, *map(self.earliest, needs(self.nodes[id]))})

    def chosen(self, id: int) -> int:
        home = self.earliest(id)
        if self.nodes[id].op != "floating_write":
            return home
        above_uses = set.intersection(*(self.dominators[block] for block in self.use_blocks(id)))
        return self.lowest({block for block in above_uses if block == home or not self.repeats(block, home)})

    def use_blocks(self, id: int) -> list[int]:
        """A phi uses its input at the end of a predecessor."""
        return [
            self.chosen(user.id if user.merge is None else self.nodes[user.merge].ends[position])
            for user, position in self.uses[id]
        ]

    def repeats(self, block: int, home: int) -> bool:
        """Whether the block can run twice for one run of `home`."""
        headers = [
            each for each in self.dominators[block] - self.dominators[home] if self.nodes[each].op == "loop_begin"
        ]
        return bool(headers) and block in self.reached([*self.successors[block]], without=home)


def needs(node: Node) -> list[int]:
    return [id for id in (*node.inputs, node.last_access, node.guard, node.anchor) if id is not None]
