"""Whether values and memory states leave loops only through proxies.

A node belongs to the loop in which it becomes ready. Each use must lie within that loop, where a proxy counts
as using its input just before its exit, and a floating node where it becomes ready itself.
"""

from collections.abc import Iterator

from oracles.bounds import Bounds
from oracles.loops import Loops
from oracles.violations import MissingProxy


def missing_proxies(bounds: Bounds, loops: Loops) -> Iterator[MissingProxy]:
    view = bounds.view
    for user in view.node_at + bounds.floating + bounds.joins:
        for position, source in enumerate(view.inputs[user]):
            defined = view.block_at[bounds.ready[source]]
            if not loops.around[defined]:
                continue
            if user in view.phis:
                used = view.phis[user][1][position]
            elif user in view.proxies:
                used = view.flow.dominator[view.proxies[user]]
            else:
                used = bounds.earliest(user)
            # An input that does not dominate its use is malformed, which is another fault.
            if (loop := loops.left(defined, used)) is not None and view.flow.dominates(defined, used):
                yield MissingProxy(user, source, loop)
