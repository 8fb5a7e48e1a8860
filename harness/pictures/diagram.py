"""A panel as boxes and arrows. Of a large graph only the blocks that matter are kept, and nothing is asked of
the schedule: it may lose, double or invent nodes and blocks."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Final

from msgspec import Struct

from harness.pictures.panel import Panel
from harness.pictures.rows import NodeRow, marks_of, rows_of
from oracles.bounds import Bounds
from oracles.flow import Flow

# Nobody can read more, and the time of a layout grows faster than its size.
_MAX_BLOCKS: Final = 24
_EXCERPT_BLOCKS: Final = 14


class Box(Struct, frozen=True):
    #: None for the nodes that are in no block.
    block: int | None
    rows: list[NodeRow]
    bounds: list[str] = []
    on_path: bool = False
    invented: bool = False


class Arrow(Struct, frozen=True):
    source: int
    target: int
    branch: str
    #: Its places on the witness's path, counted from 1.
    steps: list[int]
    goes_back: bool
    #: Whether it leads through blocks that are left out.
    skips: bool


class Diagram(Struct, frozen=True):
    title: str
    caption: str
    is_wrong: bool
    boxes: list[Box]
    arrows: list[Arrow]
    blocks_left_out: int
    #: Whether the path meets a block twice, so that its arrows need numbers.
    path_loops: bool
    has_joins: bool


def diagram_of(panel: Panel) -> Diagram:
    view, flow = panel.view, panel.view.flow
    marks, bounds = marks_of(panel), _bounds(panel)
    path = [block for block in panel.witness.path if block in view.top] if panel.witness else []
    homes = {node: _blocks_of(panel, node) for node in marks}
    important = [*(block for blocks in homes.values() for block in blocks[:2]), *bounds.values()]
    if panel.origin is not None:
        important.append(view.block_at[panel.origin])
    shown = _excerpt(flow, [block for block in important if block in view.top], path)

    def box(block: int) -> Box:
        names = [name for name, bound in bounds.items() if bound == block]
        return Box(block, rows_of(panel, block, marks), names, block in path, block not in view.top)

    invented = islice((block for block in panel.schedule if block not in view.top), _EXCERPT_BLOCKS)
    boxes = [box(block) for block in (*shown, *invented)]
    if lost := [marks[node] for node, blocks in homes.items() if not blocks and node not in panel.schedule]:
        boxes.append(Box(None, lost))
    arrows = list(_arrows(panel, shown, path))
    has_joins = any(row.node in view.phis or row.node in view.proxies for each in boxes for row in each.rows)
    left_out, path_loops = len(flow.order) - len(shown), len(set(path)) < len(path)
    return Diagram(panel.title, panel.caption, panel.is_wrong, boxes, arrows, left_out, path_loops, has_joins)


def _blocks_of(panel: Panel, node: int) -> list[int]:
    view = panel.view
    listing = [block for block, listed in panel.schedule.items() if node in listed]
    return listing or ([view.block_at[view.point[node]]] if node in view.point else [])


def _bounds(panel: Panel) -> dict[str, int]:
    """Those of the four bounds that the read has."""
    view, read = panel.view, panel.read
    if read is None or read not in view.reads:
        return {}
    bounds = Bounds(view, also_live=[read])
    found = {"upperbound": bounds.upperbound(read), "earliest": bounds.earliest(read)}
    for block in _blocks_of(panel, read)[:1]:
        found["optimal"] = block
    # There is no latest block for a read that nothing uses, or among cycles and phis of the wrong arity.
    with suppress(KeyError, ValueError):
        found["latest"] = Bounds(view).latest[read]
    return found


def _excerpt(flow: Flow, important: list[int], path: list[int]) -> list[int]:
    if len(flow.order) <= _MAX_BLOCKS:
        return flow.order
    above = [flow.dominator[block] for block in important]
    beside = [block for step in pairwise(path) if not set(step).isdisjoint(important) for block in step]
    wanted = [*important, *above, *beside] or flow.order
    kept = set(islice(dict.fromkeys(wanted), _EXCERPT_BLOCKS))
    return [block for block in flow.order if block in kept]


def _arrows(panel: Panel, shown: list[int], path: list[int]) -> Iterator[Arrow]:
    flow, index = panel.view.flow, {block: index for index, block in enumerate(shown)}
    steps = list(pairwise(block for block in path if block in index))
    for source in shown:
        for target in _next_shown(flow, source, index):
            edge = source, target
            taken = [number for number, step in enumerate(steps, 1) if step == edge]
            skips = target not in flow.successors[source]
            yield Arrow(source, target, panel.branches.get(edge, ""), taken, index[target] <= index[source], skips)


def _next_shown(flow: Flow, source: int, shown: Collection[int]) -> Iterator[int]:
    reached = list(dict.fromkeys(flow.successors[source]))
    seen = set(reached)
    for block in reached:
        if block in shown:
            yield block
        else:
            fresh = [target for target in dict.fromkeys(flow.successors[block]) if target not in seen]
            seen.update(fresh)
            reached += fresh
