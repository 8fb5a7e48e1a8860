"""The best block for each read, which is no matter of right and wrong.

Best is defined users first. With every user in its own best block, a node may stand in any block on the
chain of dominators from its earliest block down to the common dominator of its uses. For a read, a block is
*legal* if no kill reaches its top, and the earliest block always is. Of the legal blocks the best is the
highest (`earliest`), the lowest (`latest`), or the lowest of those of least loop depth.
"""

from bisect import bisect_left
from functools import cache, partial

from oracles.checks import judge_of
from oracles.graph import STRATEGIES, Graph, Strategy, version_of
from oracles.loops import Loops
from oracles.view import Location
from oracles.wellformed import malformations


def best_blocks(graph: Graph, strategy: Strategy) -> dict[int, int]:
    """The best block of each live read. A graph that is malformed, is irreducible or has floating writes has none."""
    return graph.derived(_BY_STRATEGY[strategy])


def _best_blocks(strategy: Strategy, graph: Graph) -> dict[int, int]:
    judge = graph.derived(judge_of)
    view, bounds = judge.view, judge.bounds
    if graph.derived(version_of) == 4 or graph.derived(_is_malformed):
        return {}
    if strategy == "earliest":
        return {node: bounds.earliest(node) for node in bounds.floating if node in view.reads}
    flow, shallower = view.flow, graph.derived(_shallower)

    @cache
    def is_killed(location: Location, access: int, block: int) -> bool:
        return judge.paths.hazard(location, access, view.top[block]) is not None

    def lowest_legal(location: Location, access: int, earliest: int, latest: int) -> int:
        if latest == earliest or not is_killed(location, access, latest):
            return latest
        # A kill that reaches the top of a block reaches all that the block dominates, so the chain can be halved.
        between = range(flow.depth[earliest] + 1, flow.depth[latest])
        legal = bisect_left(between, True, key=lambda at: is_killed(location, access, flow.dominator_at(at, latest)))
        return flow.dominator_at(flow.depth[earliest] + legal, latest)

    best = dict(bounds.pinned_uses)
    for node in reversed(bounds.floating):
        if not view.inputs[node]:
            continue
        earliest, block = bounds.earliest(node), best[node]
        if (read := view.reads.get(node)) and read.last_access is not None:
            block = lowest_legal(read.location, read.last_access, earliest, block)
        if strategy == "latest-out-of-loops":
            while block in shallower and flow.dominates(earliest, shallower[block]):
                block = shallower[block]
        best[node] = block
        bounds.add_use(best, view.inputs[node], block)
    return {node: best[node] for node in view.reads if node in best}


def _shallower(graph: Graph) -> dict[int, int]:
    """For each block in a loop, the nearest dominator that lies in fewer loops."""
    flow, around = graph.derived(judge_of).view.flow, graph.derived(Loops).around
    found: dict[int, int] = {}
    for block in (block for block in flow.order if around[block]):
        above = flow.dominator[block]
        while len(around[above]) >= len(around[block]):
            above = found[above]
        found[block] = above
    return found


def _is_malformed(graph: Graph) -> bool:
    return any(malformations(graph.derived(judge_of).bounds))


_BY_STRATEGY = {strategy: partial(_best_blocks, strategy) for strategy in STRATEGIES}


def block_cost(graph: Graph, strategy: Strategy, block: int) -> tuple[int, int]:
    """Orders the legal blocks of one read: less is better."""
    depth = graph.derived(judge_of).view.flow.depth[block]
    if strategy == "earliest":
        return 0, depth
    return (0 if strategy == "latest" else len(graph.derived(Loops).around[block])), -depth
