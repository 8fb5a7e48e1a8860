"""Whether a floating-read phase kept the meaning of its graph.

The phase may take reads, anchors and checks out of the control flow and add anchors, and must keep every other
fixed node. Each floating read then has to stand for the reads that it replaces: it has their location, is ready
where they stood, and its last access is true there (`memory_graph`). No check may be lost (`guards`). The result
must be well-formed, and loop-closed if the input was. Data edges are not compared here; `uses` does that.
"""

from collections.abc import Callable, Sequence
from operator import eq

from oracles.bounds import Bounds
from oracles.closed_form import missing_proxies
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.guards import GuardJudge
from oracles.loops import Loops
from oracles.memory_graph import Claim, refuted
from oracles.ops import REMOVABLE
from oracles.paths import Paths
from oracles.violations import (
    CheckMoved,
    InputDoesNotDominate,
    MissingProxy,
    ProgramChanged,
    Violation,
    WrongLastAccess,
)
from oracles.wellformed import malformations


def judge_phase(before: Graph, after: Graph, same: Callable[[int, int], bool] = eq) -> list[Violation]:
    """Both graphs must have passed `shape`, and `before` must be well-formed.

    `same` says whether an old and a new condition are equal. Our own phases keep their ids.
    """
    stood_at = _former_points(before, after)
    if isinstance(stood_at, Violation):
        return [stood_at]
    view = after.derived(view_of)
    # Even a read that nothing uses is judged: its last access is the phase's work all the same.
    bounds = Bounds(view, also_live=view.reads)
    faults = list(malformations(bounds))
    if not all(isinstance(fault, InputDoesNotDominate) for fault in faults):
        return faults

    loops = before.derived(Loops)
    claims, unclosed = [], list(missing_proxies(bounds, loops))
    replacements = []
    for id, read in view.reads.items():
        node = after.nodes[id]
        for origin in _origins(node, before):
            if origin not in stood_at or before.nodes[origin].op != "read":
                faults.append(ProgramChanged(id, "made a floating read whose `from` names no fixed read"))
                continue
            original, point = before.nodes[origin], stood_at[origin]
            if original.location != node.location:
                faults.append(ProgramChanged(id, f"changed the location of read {origin}"))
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
    faults += [WrongLastAccess(witness.read, witness) for witness in refuted(view, Paths(view), claims)]
    if all(fault.kind != "malformed" for fault in faults):
        replacements += [(id, id) for id in stood_at if id in view.point and after.nodes[id].op == "read"]
        faults += GuardJudge(before, after, bounds, stood_at, same).faults(replacements)
    if unclosed and not before.derived(_missing_proxies):
        faults += dict.fromkeys(unclosed)
    return faults


def _origins(read: Node, before: Graph) -> Sequence[int]:
    """The fixed reads for which this phase, rather than an earlier one, has made a floating read stand."""
    earlier = before.nodes.get(read.id)
    if earlier is not None and earlier.op == "floating_read":
        return [origin for origin in read.replaces if origin not in earlier.replaces]
    return read.replaces or (read.id,)


def _missing_proxies(graph: Graph) -> list[MissingProxy]:
    return list(missing_proxies(Bounds(graph.derived(view_of)), graph.derived(Loops)))


def _former_points(before: Graph, after: Graph) -> dict[int, int] | Violation:
    """For each removable node of `before`, the point of `after` at which it stood; or the first change of control."""
    old, new = before.derived(view_of), after.derived(view_of)
    for block in old.flow.order:
        if new.flow.successors.get(block) != old.flow.successors[block]:
            return ProgramChanged(block, "changed the control flow")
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
                return CheckMoved(id if was.op == "check" else now.id)
            return ProgramChanged(id, "moved, altered or dropped this fixed node, or added one before it")
    return stood_at


def _identity(node: Node) -> tuple[object, ...]:
    return node.id, node.op, node.location, node.kills, node.ends, node.throws, node.type, node.source, node.references
