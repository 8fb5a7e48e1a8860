"""Whether a schedule keeps the meaning of its graph.

A floating node computes the same value wherever it stands below its inputs, except for a read, which also
depends on memory. So a schedule is right if it places every node (`placement`), keeps each read on the chain
*upperbound dom earliest dom optimal dom latest* (`bounds`), runs inputs before users (`order`), and lets no
path from a read's last access to the read kill its location (`paths`). The chain alone is far too weak:
a read that has sunk past a kill still satisfies it. The copies of a split read stand below its latest
block, so `copies` judges them in place of the chain.

A node gets only the first of these that it fails. The graph's own last accesses are taken on trust here;
`memory_graph` judges them.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from oracles.bounds import Bounds
from oracles.copies import repetition
from oracles.order import order_faults
from oracles.paths import MAX_FULL_WITNESSES, Paths
from oracles.placement import Placement
from oracles.view import Effect, View
from oracles.violations import BrokenChain, StaleRead, Violation


class Verdict(Struct, frozen=True):
    violations: list[Violation]
    #: The point at which each listed floating read stands; the first, if it is split.
    reads: dict[int, int]


class ScheduleJudge:
    """The facts about one graph that all of its schedules are held against."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.bounds = Bounds(view)
        self.paths = Paths(view)

    def judge(self, schedule: Mapping[int, Sequence[int]]) -> Verdict:
        view = self.view
        placement = Placement(self.bounds, schedule)
        faults = dict(placement.faults)
        split = {node: [point for point, _ in listings] for node, listings in placement.copies.items()}
        reads = {read: placement.point[read] for read in view.reads if read in placement.rank}
        for read, point in reads.items():
            if read in faults:
                continue
            if read in split:
                if repeated := repetition(view, read, split[read]):
                    faults[read] = repeated
            elif broken := self._broken_chain(read, view.block_at[point]):
                faults[read] = broken
        for fault in list(order_faults(self.bounds, placement, skipped=faults)):
            assert fault.node is not None
            faults.setdefault(fault.node, fault)
        for read, point in reads.items():
            location, access = view.reads[read].location, view.reads[read].last_access
            if read in faults or access is None:
                continue
            for copy in split.get(read, (point,)):
                if hazard := self.paths.hazard(location, access, copy):
                    if len(faults) < MAX_FULL_WITNESSES:
                        witness = self.paths.witness(read, location, access, hazard)
                    else:
                        witness = self.paths.brief_witness(read, location, access, hazard, copy)
                    faults[read] = StaleRead(read, witness)
                    break
        return Verdict(list(faults.values()), reads)

    def unknown_reads(self, verdict: Verdict) -> dict[int, int]:
        """The reads that are not wrong but pass a node of unknown effect, each with such a node."""
        unsure = Paths(self.view, Effect.UNKNOWN)
        wrong = {violation.node for violation in verdict.violations}
        unknown = {}
        for read, point in verdict.reads.items():
            location, access = self.view.reads[read].location, self.view.reads[read].last_access
            if read in wrong or access is None:
                continue
            if hazard := unsure.hazard(location, access, point):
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
