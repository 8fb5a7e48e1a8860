"""Whether a phase left every user with the read that it had.

`phase_judge` holds a floating read against the reads that its `from` names. That proves nothing if users of
some other read were given it too, or if its address or guard was exchanged. So the two graphs are walked side
by side, from each fixed node to its inputs. Floating nodes may have new ids, proxies are looked through, and
a phi may give way to a node that matches all of its inputs.

Where arithmetic differs the walk stops and leaves the matter to execution, except in an address or a guard.
"""

from collections.abc import Iterator

from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.ops import FIXED, PHIS, PROXIES
from oracles.violations import ProgramChanged

_KEPT_EXACTLY = frozenset({"read", "floating_read", "guard"})


def changed_uses(before: Graph, after: Graph) -> Iterator[ProgramChanged]:
    """The graphs must have the same fixed nodes, but for reads and anchors."""
    pending = [(id, id, False) for id in before.derived(view_of).node_at if before.nodes[id].op != "read"]
    seen = set(pending)
    blamed: set[int] = set()
    for old, new, exact in pending:
        was, now = before.nodes[old], after.nodes[new]
        exact = exact or was.op in _KEPT_EXACTLY
        pairs = _pairs_below(was, now)
        if pairs is None and (exact or was.op in FIXED) and old not in blamed:
            blamed.add(old)
            yield ProgramChanged(old, f"altered this node, or gave its users node {new} instead")
        for pair in pairs or ():
            if (step := (*pair, exact)) not in seen:
                seen.add(step)
                pending.append(step)


def _pairs_below(was: Node, now: Node) -> list[tuple[int, int]] | None:
    """What else must match for `now` to stand for `was`. None if it cannot."""
    if now.op in PROXIES:
        return [(was.id, now.inputs[0])]
    if was.op in PROXIES or (was.op in PHIS and was.merge != now.merge):
        return [(source, now.id) for source in was.inputs]
    if was.op == "read":
        same = now.op in ("read", "floating_read") and was.id in (now.replaces or (now.id,))
    elif was.op in FIXED:
        same = was.id == now.id
    else:
        same = _label(was) == _label(now)
    old, new = _edges(was, was), _edges(now, was)
    return list(zip(old, new, strict=False)) if same and len(old) == len(new) else None


def _label(node: Node) -> tuple[object, ...]:
    return node.op, node.index, node.value, node.anchor, node.location


def _edges(node: Node, original: Node) -> list[int]:
    # Only a read that had floated already has a last access to keep.
    access = node.last_access if original.op == "floating_read" else None
    return [edge for edge in (*node.inputs, node.guard, node.state, access) if edge is not None]
