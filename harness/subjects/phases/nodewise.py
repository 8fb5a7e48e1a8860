"""The new FloatingReadPhase of July 2012. See `lazy` for the walk.

Unlike its draft it merges the locations of all arms, and a checkpoint empties the loop stack, so that an
absent location is then found at the checkpoint.
"""

from harness.subjects.analysis.rewrite import any_first
from harness.subjects.defects import Defect, Repairs
from harness.subjects.phases.lazy import LazyPhase, MemoryState
from oracles.graph import ANY, Graph, Node


def float_reads(graph: Graph, repairs: Repairs) -> Graph:
    return _Nodewise(graph, repairs).run()


class _Nodewise(LazyPhase):
    def checkpoint(self, node: Node, state: MemoryState) -> None:
        state.map = dict.fromkeys((ANY, *state.map), node.id)
        state.loops = ()

    def merge(self, merge: Node, state: MemoryState, others: list[MemoryState]) -> None:
        arms = [state, *others]
        shortest = min(len(arm.loops) for arm in arms)
        cuts = any(len(arm.loops) > shortest for arm in arms)
        for arm in arms:
            if cuts and Defect.CALL_DROPS_LOOP_STACK in self.repairs:
                self.look_up_all(arm)
            arm.loops = arm.loops[:shortest]

        any_before = state.map[ANY]
        for location in any_first({location for arm in arms for location in arm.map}):
            # By now the first arm's entry of `any` may be a phi of this very merge.
            default = any_before if Defect.MERGE_OWN_PHI in self.repairs else state.map[ANY]
            first = self.arm_value(state, location, default)
            incoming = [self.arm_value(other, location, other.map[ANY]) for other in others]
            if any(value != first for value in incoming):
                state.map[location] = self.rewrite.phi(merge.id, [first, *incoming])
