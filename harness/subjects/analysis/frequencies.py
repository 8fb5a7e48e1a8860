"""How often each block runs for one run of `start`, as Graal estimates it without profiles."""

from collections.abc import Mapping, Sequence
from typing import Final

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from oracles.graph import Graph

# Graal's bound, which a loop with no exit reaches.
_MOST: Final = 2.0**500
_THROWING: Final = 1e-5


def frequencies(graph: Graph) -> dict[CfgBlock, float]:
    """A loop is entered as often as it is left, so its header runs once for each share of a trip that leaves."""
    blocks = graph.derived(Cfg).blocks
    bodies: dict[CfgLoop, list[CfgBlock]] = {}
    for block in blocks:
        for loop in block.loops():
            bodies.setdefault(loop, []).append(block)
    trips: dict[CfgBlock, float] = {}
    for loop, body in reversed(bodies.items()):
        one_trip = _spread(body, trips)
        leaving = sum(_arriving(exit, one_trip) for exit in loop.exits)
        trips[loop.header] = 1 / min(max(leaving, 1 / _MOST), 1)
    return _spread(blocks, trips)


def _spread(blocks: Sequence[CfgBlock], trips: Mapping[CfgBlock, float]) -> dict[CfgBlock, float]:
    frequency = {blocks[0]: 1.0}
    for block in blocks[1:]:
        frequency[block] = min(_arriving(block, frequency) * trips.get(block, 1), _MOST)
    return frequency


def _arriving(block: CfgBlock, frequency: Mapping[CfgBlock, float]) -> float:
    """The graph format has no probabilities. A call hardly ever throws, and other branches are equally likely."""
    if block.op in ("returned", "caught"):
        return frequency[block.preds[0]] * (_THROWING if block.op == "caught" else 1 - _THROWING)
    return sum([frequency[source] / len(source.succs) for source in block.forward_preds])
