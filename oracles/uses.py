"""Whether a phase left every user with the value that it had.

`phase_judge` holds a floating read against the reads that its `from` names. That proves nothing if users of
some other read were given it too, or if its address was exchanged. So the two graphs are walked side by side,
from each fixed node to its inputs. Floating nodes may have new ids, proxies are looked through, a phi may give
way to a node that matches all of its inputs, and a read to what was just written (`forwarding`).

Any other difference leaves the phase unproven. Which checks there are, and where, is for `guards` to judge.
"""

from oracles.forwarding import forwarded
from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.ops import FIXED, PHIS, PROXIES, REMOVABLE

# A node of the graph before the phase, and one of the graph after it.
_Pair = tuple[int, int]


class Uses:
    """The graphs must have the same fixed nodes, but for those that a phase may remove."""

    def __init__(self, before: Graph, after: Graph) -> None:
        self._before, self._after = before, after
        self._known: dict[_Pair, bool] = {}

    def are_kept(self) -> bool:
        """Whether every fixed node is proven to get the values that it had."""
        nodes, fixed = self._after.nodes, self._after.derived(view_of).node_at
        return self._match([(id, id) for id in fixed if nodes[id].op != "anchor"])

    def same(self, old: int, new: int) -> bool:
        """Whether the two nodes always have the same value."""
        if (old, new) not in self._known:
            self._known[old, new] = self._match([(old, new)])
        return self._known[old, new]

    def _match(self, pending: list[_Pair]) -> bool:
        seen = set(pending)
        for old, new in pending:
            was, now = self._before.nodes[old], self._after.nodes[new]
            pairs = _pairs_below(was, now)
            if pairs is None and was.op == "read":
                pairs = forwarded(self._before, self._after, was, new)
            if pairs is None:
                return False
            for pair in pairs:
                if pair not in seen and not self._known.get(pair) and not self._is_root(*pair):
                    seen.add(pair)
                    pending.append(pair)
        self._known |= dict.fromkeys(seen, True)
        return True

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
    return node.op, node.index, node.value, node.anchor, node.location, node.type, node.nullable, node.name, node.text


def _edges(node: Node, original: Node) -> list[int]:
    # Only a read that had floated already has a last access to keep, and must keep its very guard.
    more = (node.last_access, node.guard) if original.op == "floating_read" else (node.state,)
    return [edge for edge in (*node.inputs, *more) if edge is not None]
