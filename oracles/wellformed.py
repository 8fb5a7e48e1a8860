"""Whether a graph can be scheduled at all.

It can if each phi has an input for each end, floating nodes form no cycle, and every input is ready on all
paths to its use. A floating node uses its inputs where it becomes ready, so they must lie on one chain of
dominators. A phi uses each at the bottom of a predecessor. Fixed nodes and proxies use theirs just before
their own point. Only live nodes are judged: a dead phi is no fault, since clean-up drops it.
"""

from collections.abc import Iterator

from oracles.bounds import Bounds
from oracles.violations import Cycle, InputDoesNotDominate, PhiArity, Violation


def malformations(bounds: Bounds) -> Iterator[Violation]:
    view, ready = bounds.view, bounds.ready
    yield from map(Cycle, bounds.cycles)
    for node in bounds.floating:
        for source in view.inputs[node]:
            if ready[source] and not view.precedes(ready[source], ready[node]):
                yield InputDoesNotDominate(node, source)
    for node in view.node_at + bounds.joins:
        sources = view.inputs[node]
        if node not in view.phis:
            for source in sources:
                point = ready[source]
                if point and (point == ready[node] or not view.precedes(point, ready[node])):
                    yield InputDoesNotDominate(node, source)
        elif len(sources) != len(blocks := view.phis[node][1]):
            yield PhiArity(node, len(sources), len(blocks))
        else:
            for source, block in zip(sources, blocks, strict=True):
                if not view.precedes(ready[source], view.bottom[block]):
                    yield InputDoesNotDominate(node, source)
