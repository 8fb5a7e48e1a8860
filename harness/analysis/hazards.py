"""What in a graph can expose a scheduler's fault: a read, and a kill that it could wrongly pass.

A read sinks along its *path*, the chain of dominators from its last access to its use. One *step* of the path is a
block, and all that can run between that block and the next. Each kill of the read's location in a step is a *hazard*.
The first step with a kill stops the read. If that step has no other kill, this one holds the read back *alone*, and
only then is a scheduler that overlooks it sure to go wrong.
"""

import zlib
from collections.abc import Callable, Iterable, Sized
from functools import cache, lru_cache
from typing import Final, Literal

from msgspec import Struct, field, json

from harness.analysis.nesting import NestLevel, nests
from oracles.bounds import Bounds
from oracles.checks import judge_of
from oracles.graph import ANY, Graph, killed_by
from oracles.loops import Loops
from oracles.view import Location, View

KillPosition = Literal[
    "in the block of the last access and the use",
    "in the block of the last access",
    "in the block of the use",
    "on the path",
    "before a merge on the path",
    "in a loop that the path enters",
]
# A context looks this many constructs outwards. More would make the count of contexts endless.
CONTEXT_DEPTH: Final = 3
MARK_BYTES: Final = 4
_EXTENTS: Final = {"view_address": "bytes", "operation_address": "elements"}


class Hazard(Struct, frozen=True, gc=False):
    read: int
    killer: int
    alone: bool
    position: KillPosition
    #: The highest block of the path whose top the kill reaches. None if it stands in the last.
    entry: int | None


class ControlContext(Struct, frozen=True, gc=False):
    """The part of a context that control flow decides."""

    #: Those around the kill, from the inside out.
    constructs: tuple[str, ...]
    position: KillPosition = field(name="standing")
    #: Whether the use lies in fewer loops than the last access (-1), as many, or more (1).
    descent: int


class Context(Struct, frozen=True, gc=False, omit_defaults=True):
    """What the search tells hazards apart by. It is coarse, so that its values can run out.

    Summaries hold hashes of its JSON, so the names there stay.
    """

    killer: str
    #: Among the killers of its block: `only`, `first`, `middle` or `last`.
    order: str = field(name="place")
    control: ControlContext = field(name="setting")
    #: Whether the read and the kill each take some bytes of an array, or every element, and not one location.
    read_extent: str = ""
    kill_extent: str = ""


@cache
def mark(context: Context | tuple[str, ...]) -> bytes:
    """A short name for it, the same in every process."""
    return zlib.crc32(json.encode(context)).to_bytes(MARK_BYTES)


def control_context(nest: tuple[NestLevel, ...], position: KillPosition, above: Sized, below: Sized) -> ControlContext:
    """`above` and `below` are the loops around the last access and around the use."""
    return _control_context(nest, position, (len(below) > len(above)) - (len(below) < len(above)))


@lru_cache(maxsize=1024)
def _control_context(nest: tuple[NestLevel, ...], position: KillPosition, descent: int) -> ControlContext:
    return ControlContext(tuple(map(_named, nest[:CONTEXT_DEPTH])), position, descent)


def hazards(graph: Graph) -> list[Hazard]:
    """Those of a well-formed graph whose reads have floated."""
    return graph.derived(Hazards).found


def contexts(graph: Graph) -> list[Context]:
    """The context of each hazard whose kill alone holds its read back."""
    analysis = graph.derived(Hazards)
    return [analysis.context(hazard) for hazard in analysis.found if hazard.alone]


class Sinking:
    """Sinks each read of a view as far as its uses allow, and notes the kills that it meets."""

    def __init__(self, view: View, bounds: Bounds, kills: Callable[[Location], Iterable[int]]) -> None:
        """`kills` gives the points of those of a location."""
        self._view, self._ready, self._kills_of = view, bounds.ready, kills
        self._regions: dict[int, set[int]] = {}
        #: The points of each block's nodes that can kill, whatever they kill.
        self.killers: dict[int, list[int]] = {}
        for point in sorted([view.point[node] for node in view.accesses]):
            if point:
                self.killers.setdefault(view.block_at[point], []).append(point)
        #: The lowest point that each live floating node's users allow it.
        self.limit: dict[int, int] = {}
        self.found: list[Hazard] = []

        for point, node in enumerate(view.node_at):
            for source in view.inputs[node]:
                if source not in view.point and view.inputs[source]:
                    self._use(source, point - 1)
        for node in bounds.joins:
            if node in view.proxies:
                self._use(view.inputs[node][0], view.point[node])
            else:
                for source, block in zip(view.inputs[node], view.phis[node][1], strict=True):
                    self._use(source, view.bottom[block])
        for node in reversed(bounds.floating):
            if view.inputs[node] and node in self.limit:
                lowest = self._sink(node) if node in view.reads else self.limit[node]
                for source in view.inputs[node]:
                    self._use(source, lowest)

    def path(self, read: int) -> list[int]:
        """The blocks from that of the read's last access down to that of its use."""
        view, start = self._view, self._start(read)
        blocks = [view.block_at[self.limit[read]]]
        while view.top[blocks[-1]] > start:
            blocks.append(view.flow.dominator[blocks[-1]])
        return blocks[::-1]

    def region(self, block: int) -> set[int]:
        """The blocks that can run between the block's dominator and its top."""
        if block not in self._regions:
            flow = self._view.flow
            found, above, pending = set(), flow.dominator[block], list(flow.predecessors[block])
            for source in pending:
                if source != above and source not in found:
                    found.add(source)
                    pending += flow.predecessors[source]
            self._regions[block] = found
        return self._regions[block]

    def order(self, killer: int) -> str:
        """Among the killers of its block."""
        point = self._view.point[killer]
        killers = self.killers[self._view.block_at[point]]
        if point == killers[0]:
            return "only" if len(killers) == 1 else "first"
        return "last" if point == killers[-1] else "middle"

    def _start(self, read: int) -> int:
        """The point from which kills count."""
        access, after = self._view.reads[read].last_access, self._view.reads[read].after
        return 0 if access is None else max([self._view.point[access], *(self._ready[node] for node in after)])

    def _use(self, node: int, point: int) -> None:
        view = self._view
        if node in view.point or not view.inputs[node]:
            return
        so_far = self.limit.setdefault(node, point)
        if so_far != point:
            block = view.flow.common_dominator(view.block_at[so_far], view.block_at[point])
            self.limit[node] = min(so_far, point, view.bottom[block])

    def _sink(self, read: int) -> int:
        """Notes the read's hazards, and gives the lowest point that it can reach."""
        view, lowest = self._view, self.limit[read]
        location, access = view.reads[read].location, view.reads[read].last_access
        if access is None:
            return lowest
        start, stop = self._start(read), lowest
        kills = sorted({point for point in self._kills_of(location) if point > start})
        if not kills:
            return lowest
        path, stopped = self.path(read), False
        for block, entry in zip(path, [*path[1:], None], strict=True):
            top, bottom = view.top[block], stop if entry is None else view.bottom[block]
            region = () if entry is None else self.region(entry)
            passed = [point for point in kills if top <= point <= bottom or view.block_at[point] in region]
            if not passed:
                continue
            for point in passed:
                if point <= bottom:
                    position = _ON_THE_PATH[block == path[0], entry is None]
                elif entry in region:
                    position = "in a loop that the path enters"
                else:
                    position = "before a merge on the path"
                self.found.append(Hazard(read, view.node_at[point], not stopped and len(passed) == 1, position, entry))
            if not stopped:
                stopped, lowest = True, min(passed[0] - 1, bottom)
            kills = [point for point in kills if point not in passed]
            if not kills:
                break
        return lowest


class Hazards(Sinking):
    def __init__(self, graph: Graph) -> None:
        judge = graph.derived(judge_of)
        self._nodes, view = graph.nodes, judge.view
        self._nests, self._loops = graph.derived(nests), graph.derived(Loops).around
        kills: dict[Location, list[int]] = {}
        for node in view.accesses:
            for location in killed_by(self._nodes[node]):
                kills.setdefault(location, []).append(view.point[node])
        super().__init__(view, judge.bounds, lambda location: (*kills.get(location, ()), *kills.get(ANY, ())))

    def context(self, hazard: Hazard) -> Context:
        view, killer = self._view, self._nodes[hazard.killer]
        point, access = view.point[hazard.killer], view.reads[hazard.read].last_access
        assert access is not None
        block = view.block_at[point]
        above = self._loops[view.block_at[view.point[access]]]
        below = self._loops[view.block_at[self.limit[hazard.read]]]
        return Context(
            f"{killer.op} of any" if ANY in killed_by(killer) else killer.op,
            self.order(hazard.killer),
            control_context(self._nests[block], hazard.position, above, below),
            self._extent(hazard.read),
            self._extent(hazard.killer),
        )

    def _extent(self, access: int) -> str:
        node = self._nodes[access]
        return _EXTENTS.get(self._nodes[node.inputs[0]].op, "") if node.location else ""


# By whether the block is the first of the path, and whether it is the last.
_ON_THE_PATH: Final[dict[tuple[bool, bool], KillPosition]] = {
    (True, True): "in the block of the last access and the use",
    (True, False): "in the block of the last access",
    (False, True): "in the block of the use",
    (False, False): "on the path",
}


def _named(construct: NestLevel) -> str:
    if construct.kind in ("loop", "exit"):
        return construct.kind
    arm = "first" if construct.arm == 1 else "last" if construct.arm == construct.arms else "middle"
    return f"{arm} arm of {construct.kind}"
