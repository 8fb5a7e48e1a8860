"""Whether a floating-read phase kept the meaning of its graph.

The phase may take fixed reads out of the control flow and leave anchors, and must keep every other fixed
node. Each floating read then has to stand for the reads that it replaces: it has their location, keeps a
guard, is ready where they stood, and its last access is true there (`memory_graph`). The result must be
well-formed, and loop-closed if the input was. Arithmetic is not compared; execution covers it.
"""

from collections.abc import Iterator

from oracles.bounds import Bounds
from oracles.closed_form import missing_proxies
from oracles.graph import Graph
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.memory_graph import Claim, refuted
from oracles.paths import Paths
from oracles.violations import InputDoesNotDominate, MissingProxy, ProgramChanged, Violation, WrongLastAccess
from oracles.wellformed import malformations


def judge_phase(before: Graph, after: Graph) -> list[Violation]:
    """Both graphs must have passed `shape`."""
    faults: list[Violation] = list(_control_changes(before, after))
    if faults:
        return faults
    view = after.derived(view_of)
    # Even a read that nothing uses is judged: its last access is the phase's work all the same.
    bounds = Bounds(view, also_live=view.reads)
    faults += malformations(bounds)
    if not all(isinstance(fault, InputDoesNotDominate) for fault in faults):
        return faults

    stood_at = _points_of_reads(before, after)
    loops = before.derived(Loops)
    claims, unclosed = [], list(missing_proxies(bounds, loops))
    for id, read in view.reads.items():
        node = after.nodes[id]
        if id in before.nodes and before.nodes[id].op == "floating_read":
            continue
        for origin in node.replaces or (id,):
            if origin not in stood_at:
                faults.append(ProgramChanged(id, "made a floating read whose `from` names no fixed read"))
                continue
            original, point = before.nodes[origin], stood_at[origin]
            if original.location != node.location or (original.guard is None) != (node.guard is None):
                faults.append(ProgramChanged(id, f"changed the location or the guard of read {origin}"))
            for source in view.inputs[id]:
                if not view.precedes(bounds.ready[source], point):
                    faults.append(InputDoesNotDominate(id, source))
                elif (loop := loops.left(bounds.earliest(source), view.block_at[point])) is not None:
                    unclosed.append(MissingProxy(id, source, loop))
            if read.last_access is not None:
                claims.append(Claim(origin, read.location, read.last_access, point))
    faults += [WrongLastAccess(witness.read, witness) for witness in refuted(view, Paths(view), claims)]
    if unclosed and not before.derived(_missing_proxies):
        faults += dict.fromkeys(unclosed)
    return faults


def _missing_proxies(graph: Graph) -> list[MissingProxy]:
    return list(missing_proxies(Bounds(graph.derived(view_of)), graph.derived(Loops)))


def _control_changes(before: Graph, after: Graph) -> Iterator[ProgramChanged]:
    old, new = before.derived(view_of), after.derived(view_of)
    for block in old.flow.order:
        if new.flow.successors.get(block) != old.flow.successors[block]:
            yield ProgramChanged(block, "changed the control flow")
            return
    kept = iter(id for id in new.node_at if after.nodes[id].op != "anchor" and id not in before.derived(_reads))
    for id in old.node_at:
        was = before.nodes[id]
        if was.op == "read" or was.op == "anchor":
            continue
        now = after.nodes[next(kept, new.node_at[0])]
        if now is not was and (now.id, now.op, now.location, now.kills, now.ends) != (
            id, was.op, was.location, was.kills, was.ends,
        ):  # fmt: skip
            yield ProgramChanged(id, "moved, altered or dropped this fixed node, or added one before it")
            return
    stood_at = None
    for id in before.derived(_reads):
        if id in new.point:
            stood_at = stood_at or _points_of_reads(before, after)
            if _points_behind(after, new.point[id]) != _points_behind(after, stood_at[id]):
                yield ProgramChanged(id, "moved this read and left it fixed")


def _points_behind(graph: Graph, point: int) -> int:
    """The last point up to `point` whose node is neither a read nor an anchor."""
    node_at = graph.derived(view_of).node_at
    while graph.nodes[node_at[point]].op in ("read", "anchor"):
        point -= 1
    return point


def _reads(graph: Graph) -> frozenset[int]:
    return frozenset(id for id, node in graph.nodes.items() if node.op == "read")


def _points_of_reads(before: Graph, after: Graph) -> dict[int, int]:
    """For each fixed read of `before`, the point of `after` at which it stood."""
    points = after.derived(view_of).point
    stood_at = {}
    here = 0
    for id in before.derived(view_of).node_at:
        op = before.nodes[id].op
        if op == "read":
            stood_at[id] = here
        if op != "read" and op != "anchor":
            here = points[id]
        elif op == "read" and id in points:
            here = max(here, points[id])
    return stood_at
