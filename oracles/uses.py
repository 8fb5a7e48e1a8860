"""Whether a phase left every user with the value that it had.

`phase_judge` holds a floating read against the reads that its `from` names. That proves nothing if users of
some other read were given it too, or if its address was exchanged. So the two graphs are walked side by side,
from each fixed node to its inputs. Floating nodes may have new ids, proxies are looked through, a phi may give
way to a node that matches all of its inputs, and a read to what was just written (`forwarding`).

Where arithmetic differs the walk stops and leaves the matter to execution, except in an address, a forwarded
value or the condition of a check. Which checks there are, and where, is for `guards` to judge.
"""

from collections.abc import Iterator

from oracles.forwarding import forwarded
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.ops import FIXED, PHIS, PROXIES, READERS, REMOVABLE
from oracles.violations import ProgramChanged

# A node of the graph before the phase, and one of the graph after it.
_Pair = tuple[int, int]


class Uses:
    """The graphs must have the same fixed nodes, but for those that a phase may remove."""

    def __init__(self, before: Graph, after: Graph) -> None:
        self._before, self._after = before, after
        self._known: dict[_Pair, bool] = {}

    def changed(self) -> Iterator[ProgramChanged]:
        new_nodes = self._after.nodes
        fixed = self._after.derived(view_of).node_at
        roots = [(id, id) for id in fixed if new_nodes[id].op not in ("read", "anchor")]
        for old, new in dict(self._mismatches(roots, set(), exact=False)).items():
            yield ProgramChanged(old, f"altered this node, or gave its users node {new} instead")

    def same(self, old: int, new: int) -> bool:
        """Whether the two nodes always have the same value."""
        if (old, new) not in self._known:
            seen: set[tuple[int, int, bool]] = set()
            self._known[old, new] = next(self._mismatches([(old, new)], seen, exact=True), None) is None
            if self._known[old, new]:
                self._known.update({(one, other): True for one, other, _ in seen})
        return self._known[old, new]

    def _mismatches(self, roots: list[_Pair], seen: set[tuple[int, int, bool]], exact: bool) -> Iterator[_Pair]:
        # The last item is the read to blame if a value that was forwarded to it turns out to be another.
        pending: list[tuple[int, int, bool, _Pair | None]] = [(old, new, exact, None) for old, new in roots]
        for old, new, exact, blame in pending:
            was, now = self._before.nodes[old], self._after.nodes[new]
            exact = exact or was.op in READERS or was.op in ("guard", "check")
            pairs = _pairs_below(was, now)
            if pairs is None and was.op == "read":
                pairs, blame = forwarded(self._before, self._after, was, new), blame or (old, new)
            if pairs is None and (exact or was.op in FIXED):
                yield blame or (old, new)
            for pair in pairs or ():
                if (*pair, exact) not in seen and not self._known.get(pair) and not self._is_root(*pair):
                    seen.add((*pair, exact))
                    pending.append((*pair, exact, blame))

    def _is_root(self, old: int, new: int) -> bool:
        op = self._before.nodes[old].op
        return old == new and op in FIXED and op not in REMOVABLE


def _pairs_below(was: Node, now: Node) -> list[_Pair] | None:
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
    return node.op, node.index, node.value, node.anchor, node.location, node.type, node.nullable, node.name


def _edges(node: Node, original: Node) -> list[int]:
    # Only a read that had floated already has a last access to keep, and must keep its very guard.
    more = (node.last_access, node.guard) if original.op == "floating_read" else (node.state,)
    return [edge for edge in (*node.inputs, *more) if edge is not None]
