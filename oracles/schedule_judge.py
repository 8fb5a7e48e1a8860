"""Whether a schedule keeps the meaning of its graph.

A floating node computes the same value wherever it stands below its inputs, except for a read, which also
depends on memory. So a schedule is right if it places every node (`placement`), keeps each read on the chain
*upperbound dom earliest dom optimal dom latest* (`bounds`), runs inputs before users (`order`), and lets no
path from a read's last access to the read kill its location (`paths`). The chain alone is far too weak:
a read that has sunk past a kill still satisfies it. The copies of a split read stand below its latest
block, so `copies` judges them in place of the chain.

A floating store changes memory, so the stores that are placed and in order are then pinned where they stand
(`pinning`). They are held to their own rules (`stores`), and the reads are held against them.

A node gets only the first of these that it fails. The graph's own last accesses are taken on trust here;
`memory_graph` judges them.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from oracles.bounds import Bounds
from oracles.copies import repetition
from oracles.order import order_faults
from oracles.pinning import Pinning
from oracles.placement import Placement
from oracles.stores import store_faults
from oracles.view import Effect, View
from oracles.violations import BrokenChain, StaleRead, Violation


class Verdict(Struct, frozen=True):
    violations: list[Violation]
    #: The point at which each listed floating read stands; the first, if it is split.
    reads: dict[int, int]
    #: Its `view` has the stores fixed where the schedule put them, and `pinned_reads` has the points of `reads` there.
    pinning: Pinning | None = None
    pinned_reads: dict[int, int] = {}


class ScheduleJudge:
    """The facts about one graph that all of its schedules are held against."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.bounds = Bounds(view)
        self._unpinned = Pinning(view, {})
        #: Among the fixed nodes alone.
        self.paths = self._unpinned.paths

    def judge(self, schedule: Mapping[int, Sequence[int]]) -> Verdict:
        view = self.view
        placement = Placement(self.bounds, schedule)
        faults = dict(placement.faults)
        listed = placement.rank
        reads = {read: placement.point[read] for read in view.reads if read in listed}
        for read, point in reads.items():
            if read in faults:
                continue
            if read in placement.copies:
                if repeated := repetition(view, read, [point for point, _ in placement.copies[read]]):
                    faults[read] = repeated
            elif broken := self._broken_chain(read, view.block_at[point]):
                faults[read] = broken
        for fault in list(order_faults(self.bounds, placement, skipped=faults)):
            assert fault.node is not None
            faults.setdefault(fault.node, fault)
        stores = {
            store: (placement.point[store], placement.rank[store])
            for store in view.stores
            if store in listed and store not in faults
        }
        pinning = Pinning(view, stores) if stores else self._unpinned
        if stores:
            for fault in store_faults(view, pinning, reads):
                assert fault.node is not None
                faults.setdefault(fault.node, fault)
        pinned_reads = {}
        for read, point in reads.items():
            pinned_reads[read] = pinning.point(point, listed[read])
            if read in faults:
                continue
            for copy in placement.copies.get(read, ((point, listed[read]),)):
                if witness := pinning.witness(read, view.reads[read], pinning.point(*copy), len(faults)):
                    faults[read] = StaleRead(read, witness)
                    break
        return Verdict(list(faults.values()), reads, pinning, pinned_reads)

    def unknown_reads(self, verdict: Verdict) -> dict[int, int]:
        """The reads that are not wrong but pass a node of unknown effect, each with such a node."""
        assert verdict.pinning is not None
        wrong = {violation.node for violation in verdict.violations}
        unknown = {}
        for read, point in verdict.pinned_reads.items():
            if read not in wrong and (hazard := verdict.pinning.hazard(self.view.reads[read], point, Effect.UNKNOWN)):
                unknown[read] = hazard.node
        return unknown

    def _broken_chain(self, read: int, optimal: int) -> BrokenChain | None:
        bounds, dominates = self.bounds, self.view.flow.dominates
        if read not in bounds.latest:
            return None  # Nothing live uses it, so `order` is all that binds it.
        upperbound, earliest, latest = bounds.upperbound(read), bounds.earliest(read), bounds.latest[read]
        if dominates(upperbound, earliest) and dominates(earliest, optimal) and dominates(optimal, latest):
            return None
        return BrokenChain(read, upperbound, earliest, optimal, latest)
