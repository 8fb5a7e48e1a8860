"""Whether every input has run, on all paths, when its user runs.

That is dominance between positions. A position is a fixed point and then, among the floating nodes that follow
that point, a rank in the list. A phi needs each input at the bottom of the matching predecessor. A proxy
is another name for its input: that input may stand anywhere down to the proxy's block, and must come before
the proxy's users. Nodes that the schedule may leave out, and does, are available everywhere. Of a node that
is split, each copy needs its inputs, and each use needs one copy that has run on all paths.
"""

from collections.abc import Container, Iterator

from oracles.bounds import Bounds
from oracles.placement import Placement
from oracles.violations import InputAfterUse, Lost, StoreMissed, Violation


def order_faults(bounds: Bounds, placement: Placement, skipped: Container[int]) -> Iterator[Violation]:
    """Faults of the nodes that are not `skipped`, leaving aside what follows from a skipped input."""
    view, point, rank, copies = bounds.view, placement.point, placement.rank, placement.copies

    def check(user: int, source: int, use: int, before: int | None) -> Violation | None:
        """`user` needs `source` at the point `use`, and ahead of the list position `before`."""
        while source not in skipped:
            if source not in point:
                return None if source in view.optional else Lost(source)
            if source in copies:
                ahead = (at for at, its_rank in copies[source] if at != use or before is None or its_rank < before)
                return None if any(view.precedes(at, use) for at in ahead) else InputAfterUse(user, source)
            if not view.precedes(point[source], use):
                return InputAfterUse(user, source)
            if before is not None and point[source] == use and rank.get(source, -1) >= before:
                return InputAfterUse(user, source)
            if source not in view.proxies:
                break
            (source,) = view.inputs[source]
        return None

    for user in (*view.node_at, *rank, *bounds.joins):
        sources = view.inputs[user]
        if not sources or user in skipped:
            continue
        here = point[user]
        top = view.top[view.block_at[here]]
        for position, source in enumerate(sources):
            # Most inputs stand at the start of the graph or higher up in the block, which needs no closer look.
            at = point.get(source, here)
            if (top < at < here or at == 0 < here) and user not in copies:
                continue
            if user in copies:
                fault = next(filter(None, (check(user, source, *copy) for copy in copies[user])), None)
            elif user in rank:
                fault = check(user, source, point[user], rank[user])
            elif user in view.phis:
                fault = check(user, source, view.bottom[view.phis[user][1][position]], None)
            elif user in view.proxies:
                fault = check(user, source, view.bottom[view.proxies[user]], None)
            else:
                fault = check(user, source, max(point[user] - 1, view.top[view.block_at[point[user]]]), None)
            if isinstance(fault, InputAfterUse) and fault.input in view.stores:
                fault = StoreMissed(fault.input, user)
            if fault:
                yield fault
                break
