"""FloatingRead2Phase, the draft of `nodewise` that no pipeline called. See `lazy` for the walk."""

from harness.subjects.analysis.rewrite import any_first
from harness.subjects.defects import Defect, Repairs
from harness.subjects.phases.lazy import LazyPhase, MemoryState
from oracles.graph import ANY, Graph, Node


def float_reads(graph: Graph, repairs: Repairs) -> Graph:
    return _Draft(graph, repairs).run()


class _Draft(LazyPhase):
    def checkpoint(self, node: Node, state: MemoryState) -> None:
        """The loop stack stays, so an absent location will still be looked for at the header."""
        if node.op == "write":
            state.map.clear()
        hidden = self.locations if state.loops and Defect.CALL_HIDDEN_IN_LOOP in self.repairs else ()
        state.map = dict.fromkeys((ANY, *state.map, *hidden), node.id)

    def merge(self, merge: Node, state: MemoryState, others: list[MemoryState]) -> None:
        if Defect.MERGE_DROPS_LOCATION in self.repairs:
            for location in sorted({location for other in others for location in other.map}):
                state.map[location] = self.arm_value(state, location, state.map[ANY])
        for location in any_first(state.map):
            incoming = [self.arm_value(other, location, other.map[ANY]) for other in others]
            if any(value != state.map[location] for value in incoming):
                state.map[location] = self.rewrite.phi(merge.id, [state.map[location], *incoming])
