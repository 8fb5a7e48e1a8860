"""The earliest and the latest legal schedule of a well-formed graph.

A graph means whatever its legal schedules do, so these two let the oracles run a graph without a scheduler under test.
The earliest shows a node that can rise above its check, or a read that names too early a state. The latest shows a
guard that can come too late, or a read that can sink past a write that does not admit to killing it.
"""

from collections.abc import Mapping

from oracles.bounds import Bounds
from oracles.graph import Graph, Schedule
from oracles.graph_view import view_of
from oracles.ordering import ordered
from oracles.paths import Paths
from oracles.view import View


def earliest_schedule(graph: Graph) -> Schedule:
    """Each floating write stands at its anchor."""
    bounds = Bounds(graph.derived(view_of))
    schedule = _listed(bounds, bounds.ready)
    return ordered(bounds, schedule) if bounds.view.stores else schedule


def latest_schedule(graph: Graph) -> Schedule:
    """The graph must have no floating write."""
    view = graph.derived(view_of)
    bounds, paths = Bounds(view), Paths(view)
    points: dict[int, int] = {}

    def use(source: int, point: int) -> None:
        if source not in view.point:
            points[source] = _common_point(view, points.get(source, point), point)

    for user in view.node_at + bounds.joins:
        for position, source in enumerate(view.inputs[user]):
            is_phi = user in view.phis
            use(source, _above(view, view.bottom[view.phis[user][1][position]] if is_phi else view.point[user]))
    for node in reversed(bounds.floating):
        if (read := view.reads.get(node)) and read.last_access is not None:
            while points[node] > bounds.ready[node] and paths.hazard(read.location, read.last_access, points[node]):
                points[node] = _above(view, points[node])
        points[node] = max(points[node], bounds.ready[node])
        for source in view.inputs[node]:
            use(source, points[node])
    return _listed(bounds, points)


def _above(view: View, point: int) -> int:
    """The nearest point that dominates this one and still lies inside a block."""
    block = view.block_at[point]
    return point - 1 if point > view.top[block] else view.bottom[view.flow.dominator[block]] - 1


def _common_point(view: View, one: int, other: int) -> int:
    block = view.flow.common_dominator(view.block_at[one], view.block_at[other])
    return min(one, other, view.bottom[block] - 1)


def _listed(bounds: Bounds, points: Mapping[int, int]) -> Schedule:
    view = bounds.view
    following: dict[int, list[int]] = {}
    for node in bounds.floating:
        following.setdefault(points[node], []).append(node)
    schedule: Schedule = {block: [] for block in view.flow.order}
    for point, node in enumerate(view.node_at):
        schedule[view.block_at[point]] += (node, *following.get(point, ()))
    return schedule
