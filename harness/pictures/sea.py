"""A panel's graph as the scheduler got it: nodes and edges, with no schedule. Of a large graph only the
surroundings of the marked nodes are kept. Nothing is asked of the edges: they may form cycles."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.pictures.panel import Carried, Panel
from harness.pictures.rows import NodeRow, marks_of, unmarked
from oracles.view import View

# Beyond this the edges cross so often that no eye can follow one.
_MAX_NODES: Final = 44
_EXCERPT_NODES: Final = 28
# How many nodes an excerpt spends on each thread that it follows from a marked node.
_THREAD_NODES: Final = 5


class Bubble(Struct, frozen=True):
    row: NodeRow
    is_fixed: bool


class Link(Struct, frozen=True):
    source: int
    target: int
    #: `owner` ties a phi or proxy to the top of its block. `missing` is the order that the fault broke.
    sort: Literal[Carried, "control", "owner", "missing"]
    words: str = ""
    goes_back: bool = False


class Sea(Struct, frozen=True):
    title: str
    is_wrong: bool
    bubbles: list[Bubble]
    links: list[Link]
    nodes_left_out: int


def seas_of(panels: Sequence[Panel]) -> list[Sea]:
    """Two schedulers get the same graph, which is then drawn once."""
    graphs = [(panel.labels, panel.inputs) for panel in panels]
    distinct = [panel for index, panel in enumerate(panels) if graphs.index(graphs[index]) == index]
    # What a title has in parentheses is about the schedule.
    return [_sea(panel, f": {panel.title.partition(' (')[0]}" if len(distinct) > 1 else "") for panel in distinct]


def _sea(panel: Panel, whose: str) -> Sea:
    view = panel.view
    marks = {node: row for node, row in marks_of(panel).items() if node in panel.inputs}
    if panel.witness and panel.read in marks and not marks[panel.read].badge:
        # Among the blocks, the last step may be the place where the program has the read. Here it has no place.
        marks[panel.read] = replace(marks[panel.read], badge="3")
    live = list(_reached([*view.node_at, *marks], lambda node: _sources(panel, node)))
    shown = dict.fromkeys(live if len(live) <= _MAX_NODES else _excerpt(panel, live, marks))
    fixed = set(view.node_at)
    bubbles = [Bubble(marks.get(node) or unmarked(panel, node), node in fixed) for node in shown]
    links = [*_control(panel, shown), *_dependences(panel, shown), *_missing(panel, shown)]
    return Sea(f"The sea of nodes{whose}", panel.is_wrong, bubbles, list(dict.fromkeys(links)), len(live) - len(shown))


def _reached(roots: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> Iterator[int]:
    """Nearest first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        yield node
        for other in neighbours(node):
            if other not in seen:
                seen.add(other)
                found.append(other)


def _sources(panel: Panel, node: int) -> list[int]:
    return [each.source for each in panel.inputs[node]]


def _excerpt(panel: Panel, live: list[int], marks: Collection[int]) -> list[int]:
    """The marked nodes, what each needs, the way to its uses, and the control flow that parts and joins all those."""
    view, fixed = panel.view, set(panel.view.node_at)
    users = defaultdict(list)
    for node in live:
        for source in _sources(panel, node):
            users[source].append(node)
    wanted = [*marks, *(source for node in marks for source in _sources(panel, node)[:3])]
    for start in (node for node in marks if node not in fixed):
        wanted += islice(_reached([start], lambda node: () if node in fixed else users[node]), _THREAD_NODES)
        wanted += islice(_reached([start], lambda node: () if node in fixed else _sources(panel, node)), _THREAD_NODES)
    kept = []
    for node in wanted:
        kept += [node, view.node_at[view.point[node]]] if node in view.point else [node]
    for block in dict.fromkeys(view.block_at[view.point[node]] for node in kept if node in view.point):
        above = view.flow.dominator[block]
        kept += [view.fixed[above][-1], view.fixed[block][0]] if above != block else [view.fixed[block][0]]
    if panel.witness:
        kept += [view.fixed[block][0] for block in panel.witness.path[-1:] if block in view.top]
    chosen = set(islice(dict.fromkeys(kept or view.node_at), _EXCERPT_NODES))
    return [node for node in live if node in chosen]


def _control(panel: Panel, shown: Collection[int]) -> Iterator[Link]:
    view, following = panel.view, _following(panel.view)
    for source in (node for node in shown if node in following):
        for target in _reached(following[source], lambda node: () if node in shown else following[node]):
            if target in shown:
                edge = view.block_at[view.point[source]], view.block_at[view.point[target]]
                words = panel.branches.get(edge, "") if target in following[source] else "…"
                yield Link(source, target, "control", words, view.point[target] <= view.point[source])


def _following(view: View) -> dict[int, Sequence[int]]:
    following: dict[int, Sequence[int]] = {}
    for block in view.flow.order:
        following |= {node: [after] for node, after in pairwise(view.fixed[block])}
        following[view.fixed[block][-1]] = [view.fixed[successor][0] for successor in view.flow.successors[block]]
    return following


def _dependences(panel: Panel, shown: Collection[int]) -> Iterator[Link]:
    view = panel.view
    for node in shown:
        from_back_edges = set()
        if node in view.phis:
            edges = list(zip(view.inputs[node], view.phis[node][1], strict=False))
            ahead = {source for source, block in edges if view.top[block] < view.point[node]}
            from_back_edges = {source for source, _ in edges} - ahead
        for source, carried in panel.inputs[node]:
            if source in shown:
                yield Link(source, node, carried, goes_back=source in from_back_edges)
        if (node in view.phis or node in view.proxies) and (top := view.node_at[view.point[node]]) in shown:
            yield Link(top, node, "owner")


def _missing(panel: Panel, shown: Collection[int]) -> Iterator[Link]:
    if panel.witness and panel.read is not None and panel.read in shown and panel.witness.killer in shown:
        ends = (panel.witness.killer, panel.read) if panel.wrong_last_access else (panel.read, panel.witness.killer)
        yield Link(*ends, "missing")
