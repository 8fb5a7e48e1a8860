"""What `draft` and `nodewise` have in common: one walk over the fixed nodes, and loop phis made on demand.

A state maps locations to memory states and has a stack of the loops around it. A header gets phis for the
locations in the map at its entry. Any other location is *absent*, and gets a phi when a read first asks for
it. Every unsound result of the two phases comes from treating an absent location as if it were `any`.
"""

from abc import abstractmethod

from harness.subjects.analysis.cfg import Cfg
from harness.subjects.analysis.kills import Kills
from harness.subjects.analysis.locations import with_calls_killing_any
from harness.subjects.analysis.node_iterator import NodeIterator
from harness.subjects.analysis.rewrite import Rewrite, any_first, mutable_locations
from harness.subjects.defects import Defect, Repairs
from oracles.graph import ANY, FINAL, Graph, Node


class MemoryState:
    __slots__ = ("loops", "map")

    def __init__(self, map: dict[str, int], loops: tuple["LoopRecord", ...]) -> None:
        self.map = map
        #: Outermost first. Clones share the records.
        self.loops = loops


class LoopRecord:
    def __init__(self, header: int, state: MemoryState) -> None:
        self.header = header
        self.state = state
        self.any_on_entry = state.map[ANY]
        #: The phis that still lack their back edges' inputs, with their locations.
        self.open_phis: dict[int, str] = {}
        self.ends: list[MemoryState] | None = None


class LazyPhase(NodeIterator[MemoryState]):
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        self.graph = graph
        self.repairs = repairs
        self.rewrite = Rewrite(graph)
        self.locations = graph.derived(mutable_locations)

    @abstractmethod
    def checkpoint(self, node: Node, state: MemoryState) -> None:
        """Handles `start`, a call, or a write to `any`."""

    def run(self) -> Graph:
        self.walk(self.graph, MemoryState({}, ()))
        return self.rewrite.finish()

    def clone(self, state: MemoryState) -> MemoryState:
        return MemoryState(dict(state.map), state.loops)

    def visit(self, node: Node, state: MemoryState) -> None:
        if node.op == "read" and node.location is not None:
            self.rewrite.float_read(node, None if node.location == FINAL else self.look_up(state, node.location))
        elif node.op == "write" and node.location is not None and node.location != ANY:
            state.map[node.location] = node.id
        elif node.op in ("start", "call", "write"):
            self.checkpoint(node, state)
        elif node.op == "loop_exit" and node.loop is not None:
            if Defect.EXIT_FORGETS_LOOP in self.repairs:
                self.look_up_all(state)
            for location in any_first(state.map):
                if self.needs_loop_state(node.loop, location):
                    state.map[location] = self.rewrite.proxy(node.id, state.map[location])
            state.loops = state.loops[:-1]

    def loop_begin(self, header: Node, state: MemoryState) -> None:
        record = LoopRecord(header.id, state)
        for location in any_first(state.map):
            self.make_loop_phi(record, location, state.map[location])
        state.loops += (record,)

    def loop_ends(self, header: Node, state: MemoryState, ends: list[MemoryState]) -> None:
        state.loops[-1].ends = ends
        self.finish_loop_phis(state.loops[-1])

    def look_up(self, state: MemoryState, location: str) -> int:
        if location not in state.map:
            if not state.loops:
                state.map[location] = state.map[ANY]
            else:
                # The header's own state is not consulted, so two branches make two phis.
                record, outer = state.loops[-1], state.loops[-2:-1]
                on_entry = self.look_up(outer[0].state, location) if outer else record.any_on_entry
                state.map[location] = self.make_loop_phi(record, location, on_entry)
                self.finish_loop_phis(record)
        return state.map[location]

    def look_up_all(self, state: MemoryState) -> None:
        for location in self.locations:
            self.look_up(state, location)

    def arm_value(self, state: MemoryState, location: str, any_state: int) -> int:
        """What an arm brings to a merge."""
        if Defect.MERGE_SKIPS_LOOP_PHI in self.repairs and state.loops:
            return self.look_up(state, location)
        return state.map.get(location, any_state)

    def make_loop_phi(self, record: LoopRecord, location: str, on_entry: int) -> int:
        state = on_entry
        if self.needs_loop_state(record.header, location):
            state = self.rewrite.phi(record.header, [on_entry])
            record.open_phis[state] = location
        record.state.map[location] = state
        return state

    def finish_loop_phis(self, record: LoopRecord) -> None:
        if record.ends is None:
            return
        for phi, location in record.open_phis.items():
            for end in record.ends:
                value = end.map.get(location, end.map[ANY])
                untouched = location not in end.map and value == record.state.map[ANY]
                if untouched and Defect.BACK_EDGE_SKIPS_LOOP_PHI in self.repairs:
                    value = phi
                self.rewrite.inputs[phi].append(value)
        record.open_phis.clear()

    def needs_loop_state(self, header: int, location: str) -> bool:
        if Defect.NEEDLESS_LOOP_STATE not in self.repairs:
            return True
        loop = self.graph.derived(Cfg).block_of[header].loop
        assert loop is not None
        modified = self.graph.derived(with_calls_killing_any).derived(Kills).of_loop[loop]
        return location in modified or ANY in modified
