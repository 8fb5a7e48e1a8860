"""The constructs around each block, read off the dominator tree, whatever source the graph came from.

A block lies in each loop around it, and in each arm that begins at one of its dominators. A split with only one way
to stay in its loop is that loop's test, and no construct of its own. A loop's exits are arms if it has several.
"""

from collections import Counter

from msgspec import Struct

from oracles.graph import Graph
from oracles.graph_view import view_of
from oracles.loops import Loops


class NestLevel(Struct, frozen=True, gc=False):
    #: `loop`, `exit`, or the op of a split.
    kind: str
    #: The loop's header, or the block with which the arm begins.
    block: int
    #: Which arm it is, from 1, and of how many.
    arm: int = 1
    arms: int = 1


def nests(graph: Graph) -> dict[int, tuple[NestLevel, ...]]:
    """For each block, the constructs around it from the inside out."""
    nodes, view, loops = graph.nodes, graph.derived(view_of), graph.derived(Loops).around
    flow = view.flow
    exits = Counter([nodes[block].loop for block in flow.order if nodes[block].op == "loop_exit"])
    exits_met: Counter[int | None] = Counter()
    around: dict[int, tuple[NestLevel, ...]] = {flow.entry: ()}
    for block in flow.order[1:]:
        above = flow.dominator[block]
        nest, node = around[above], nodes[block]
        for header in loops[above]:
            if header not in loops[block]:
                nest = around[header][1:]
                break
        if node.op == "loop_begin":
            nest = (NestLevel("loop", block), *nest)
        elif node.op == "loop_exit":
            exits_met[node.loop] += 1
            if exits[node.loop] > 1:
                nest = (NestLevel("exit", block, exits_met[node.loop], exits[node.loop]), *nest)
        elif block in (arms := flow.successors[above]) and sum([nodes[arm].op != "loop_exit" for arm in arms]) > 1:
            split = nodes[view.node_at[view.bottom[above]]]
            nest = (NestLevel(split.op, block, arms.index(block) + 1, len(arms)), *nest)
        around[block] = nest
    return around
