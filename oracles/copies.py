"""Whether a schedule that splits a read can run two of its copies where the program reads once.

Each copy must be fresh (`paths`), and each use must have a copy before it on all paths (`order`). That is enough
for one thread. Under a race two loads could differ, so no path may lead from one copy to another without a back
edge: after one, the program too may read again. Arithmetic may be repeated freely.

A cycle with several entries has no one back edge, so there each edge from within it to an entry counts as one.
"""

from collections.abc import Sequence

from oracles.flow import Flow
from oracles.view import View
from oracles.violations import ReadRepeated


def repetition(view: View, read: int, points: Sequence[int]) -> ReadRepeated | None:
    blocks = sorted((view.block_at[point] for point in points), key=view.top.__getitem__)
    #: For each block, a block with a copy that reaches its top.
    reached_from: dict[int, int] = {}
    for block in blocks:
        if block in reached_from:
            return ReadRepeated(read, reached_from[block], block)
        reached_from[block] = block
        frontier = [block]
        for source in frontier:
            for to in view.flow.successors[source]:
                # In the order of blocks, only back edges lead upwards.
                if (
                    view.top[source] < view.top[to] <= view.top[blocks[-1]]
                    and to not in reached_from
                    and (view.flow.is_reducible or not _leads_back(view.flow, source, to))
                ):
                    reached_from[to] = block
                    frontier.append(to)
    return None


def _leads_back(flow: Flow, source: int, target: int) -> bool:
    """Whether the edge lies on a cycle that can be entered at its target: one without the target's dominator."""
    seen, frontier = {target, flow.dominator[target]}, [target]
    for block in frontier:
        following = set(flow.successors[block]) - seen
        seen |= following
        frontier += following
    return source in frontier
