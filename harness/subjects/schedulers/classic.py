"""Choosing blocks, as all schedulers before `iterative` did: users first, each node as late as its uses allow.

The variants differ in how they choose the block of a mutable read, and pass that choice in.
"""

from collections.abc import Callable, Iterable, Mapping

from harness.subjects.analysis.cfg import CfgBlock
from harness.subjects.analysis.dataflow import Dataflow
from harness.subjects.analysis.kills import Kills, is_mutable_read, matches
from harness.subjects.defects import Tripped
from oracles.graph import Graph, Node, Strategy

# From a read, its earliest block and its latest block (None if it has no use) to its block.
ReadRule = Callable[[Node, CfgBlock, CfgBlock | None], CfgBlock]


def choose_blocks(
    graph: Graph,
    strategy: Strategy,
    read_rule: ReadRule | None = None,
    phantom_uses: Mapping[int, Iterable[CfgBlock]] | None = None,
) -> dict[int, CfgBlock]:
    flow = graph.derived(Dataflow)
    uses = dict(flow.pinned_uses)
    for read, blocks in (phantom_uses or {}).items():
        for block in blocks:
            flow.add_use(uses, (read,), block)
    chosen = {}
    for id in reversed(flow.floating):
        node, earliest, latest = graph.nodes[id], flow.earliest[id], uses.get(id)
        if latest and earliest.depth and not earliest.dominates(latest):
            raise Tripped(f"latest-above-earliest: node {id} is used above its inputs")
        if read_rule and is_mutable_read(node):
            block = read_rule(node, earliest, latest)
            if not earliest.dominates(block):
                raise Tripped(f"inconsistent-block: read {id} is placed above its inputs")
        elif latest:
            block = hoisted(latest, earliest, strategy) if latest.loop else latest
        else:
            block = earliest
        chosen[id] = block
        if flow.inputs[id]:
            flow.add_use(uses, flow.inputs[id], block)
    return chosen


def hoisted(candidate: CfgBlock, earliest: CfgBlock, strategy: Strategy) -> CfgBlock:
    """The block of least loop depth between the two, and of those the lowest. Kills are not consulted."""
    best = block = candidate
    while strategy == "latest-out-of-loops" and best.loop and block is not earliest:
        block = block.dominator
        if block.loop_depth < best.loop_depth:
            best = block
    return best


def used_in(read: Node, latest: CfgBlock | None) -> CfgBlock:
    if latest is None:
        raise Tripped(f"unused-read: read {read.id} has no latest block")
    return latest


def before_killing_loops(graph: Graph, read: Node, earliest: CfgBlock, block: CfgBlock) -> CfgBlock:
    """The repair of sunk-into-killing-loop."""
    for loop in list(block.loops()):
        if loop.header.dominates(earliest):
            break
        if matches(graph.derived(Kills).of_loop[loop], read.location):
            block = loop.header.dominator
    return block
