"""The static rules for a floating-read phase, which prove it right, convict it, or leave it to `equivalence`.

The result must be well-formed, and loop-closed if the input was. If the phase only took reads, anchors and checks out
of the control flow and added anchors, each floating read has to stand for the reads that it replaces: it is ready
where they stood, and its last access is true there (`memory_graph`). No check may be lost (`guards`). Any other read,
and every read of a phase that changed more, needs a last access that is true where the read becomes ready.
Data edges are not compared here; `uses` does that.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import eq

from msgspec import Struct
from msgspec.structs import replace

from oracles.bounds import Bounds
from oracles.closed_form import missing_proxies
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.guards import GuardJudge
from oracles.loops import Loops
from oracles.memory_graph import Claim, refuted
from oracles.ops import ADDRESSES, PROXIES, READERS, REMOVABLE
from oracles.paths import Paths
from oracles.violations import (
    CheckLost,
    CheckMoved,
    InputDoesNotDominate,
    MissingProxy,
    ReadUnguarded,
    Violation,
    WrongCheck,
    WrongLastAccess,
)
from oracles.wellformed import malformations


class StaticVerdict(Struct, frozen=True):
    violations: list[Violation]
    #: Whether the phase kept the control flow and the other fixed nodes, and each read stands for fixed ones.
    only_floats: bool = False
    #: Checks that the rules cannot show to be kept. One condition may imply another, so execution has the last word.
    suspects: Sequence[WrongCheck] = ()


def apply_rules(before: Graph, after: Graph, same: Callable[[int, int], bool] = eq) -> StaticVerdict:
    """Both graphs must have passed `shape`, and `before` must be well-formed.

    `same` says whether an old and a new condition are equal. Our own phases keep their ids.
    """
    view = after.derived(view_of)
    # Even a read that nothing uses is judged: its last access is the phase's work all the same.
    bounds = Bounds(view, also_live=view.reads)
    faults = list(malformations(bounds))
    if not all(isinstance(fault, InputDoesNotDominate) for fault in faults):
        return StaticVerdict(faults)

    stood_at, changed = _former_points(before, after)
    only_floats = changed is None
    loops = (before if only_floats else after).derived(Loops)
    claims, new_claims, unclosed = [], [], list(missing_proxies(bounds, loops))
    replacements = []
    for id, read in view.reads.items():
        for origin in _origins(after.nodes[id], before) if changed is None else (None,):
            original = before.nodes[origin] if origin in stood_at else None
            if origin is None or original is None or (original.op, original.location) != ("read", read.location):
                only_floats = False
                if read.last_access is not None:
                    new_claims.append(Claim(id, read.location, read.last_access, bounds.ready[id]))
                continue
            point = stood_at[origin]
            replacements.append((id, origin))
            for source in view.inputs[id]:
                if not view.precedes(bounds.ready[source], point):
                    faults.append(InputDoesNotDominate(id, source))
                elif (loop := loops.left(bounds.earliest(source), view.block_at[point])) is not None:
                    unclosed.append(MissingProxy(id, source, loop))
            if read.last_access is not None:
                claims.append(Claim(origin, read.location, read.last_access, point))
    # Of the reads behind one faulty phi only the first is blamed, so their order must not come from the ids.
    in_control_order = before.derived(view_of).point
    claims.sort(key=lambda claim: in_control_order[claim.read])
    faults += [WrongLastAccess(witness.read, witness) for witness in refuted(view, Paths(view), claims + new_claims)]
    suspects: list[WrongCheck] = [changed] if isinstance(changed, CheckMoved) else []
    if only_floats and all(fault.kind != "malformed" for fault in faults):
        replacements += [(id, id) for id in stood_at if id in view.point and after.nodes[id].op == "read"]
        suspects += GuardJudge(before, after, bounds, stood_at, same).faults(replacements)
        faults += _unguarded_cell_reads(after, suspects)
    # An input without proxies may be in any form, so a phase that makes new values leave loops need not close them.
    is_closed = only_floats or any(node.op in PROXIES for node in before.nodes.values())
    if unclosed and is_closed and not before.derived(_missing_proxies):
        faults += dict.fromkeys(unclosed)
    return StaticVerdict(faults, only_floats, suspects)


def _unguarded_cell_reads(after: Graph, suspects: Sequence[WrongCheck]) -> Iterator[ReadUnguarded]:
    """A read of a cell never faults, so no run shows it above its guard. It may only trade a lost guard for another."""
    lost = {suspect.node for suspect in suspects if isinstance(suspect, CheckLost)}
    for suspect in suspects:
        if isinstance(suspect, ReadUnguarded) and suspect.node is not None:
            read = after.nodes[suspect.node]
            has_guard = read.guard is not None and after.nodes[read.guard].op != "start"
            is_cell = read.op in READERS and after.nodes[read.inputs[0]].op not in ADDRESSES
            if is_cell and not (has_guard and suspect.guard in lost):
                yield suspect


def _origins(read: Node, before: Graph) -> Sequence[int]:
    """The fixed reads for which this phase, rather than an earlier one, has made a floating read stand."""
    earlier = before.nodes.get(read.id)
    if earlier is not None and earlier.op == "floating_read":
        return [origin for origin in read.replaces if origin not in earlier.replaces]
    return read.replaces or (read.id,)


def _missing_proxies(graph: Graph) -> list[MissingProxy]:
    return list(missing_proxies(Bounds(graph.derived(view_of)), graph.derived(Loops)))


def _former_points(before: Graph, after: Graph) -> tuple[dict[int, int], CheckMoved | int | None]:
    """For each removable node of `before`, the point of `after` at which it stood; or the first other change."""
    old, new = before.derived(view_of), after.derived(view_of)
    for block in old.flow.order:
        if new.flow.successors.get(block) != old.flow.successors[block]:
            return {}, block
    stood_at = {}
    here = -1
    for id in old.node_at:
        was = before.nodes[id]
        if was.op in REMOVABLE:
            stood_at[id] = here
            if was.op == "anchor" or id not in new.point or after.nodes[id].op != was.op:
                continue
        here += 1
        while (now := after.nodes[new.node_at[here]]).op == "anchor":
            here += 1
        if now is not was and _identity(now) != _identity(was):
            if "check" in (was.op, now.op):
                return {}, CheckMoved(id if was.op == "check" else now.id)
            return {}, id
    return stood_at, None


def _identity(node: Node) -> Node:
    """All but the edges that a phase may redirect."""
    return replace(node, inputs=(), next=(), last_access=None, guard=None, state=None)
