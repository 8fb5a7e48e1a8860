"""The oracles' view of C2's final code.

Branches, calls, barriers and their projections are fixed, in the order in which their blocks list them. All else
floats, stores too. Blocks keep C2's numbers. C2's own anti-dependences are under test, so they are left out.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.dumps.c2.code import ADDRESS, CONTROL, MEMORY, STATE, FinalCode
from harness.dumps.c2.memory import Memory, Place
from harness.dumps.c2.slices import ALL, RAW
from harness.dumps.judgement import UnusableGraph
from oracles.flow import Flow
from oracles.view import Effect, FloatingRead, FloatingStore, Location, View


class Scheduled:
    """A view, and the schedule that C2 made of it. Raises `UnusableGraph`."""

    def __init__(self, code: FinalCode) -> None:
        self.code, nodes = code, code.nodes
        flow = _flow(code)
        self.schedule = _schedule(code, flow)
        self._block_of = listed = {id: block for block, ids in self.schedule.items() for id in ids}
        self.memory = memory = Memory(code, listed)
        fixed = {block: [id for id in ids if self._is_fixed(id)] for block, ids in self.schedule.items()}
        if empty := [block for block, ids in fixed.items() if not ids or ids[0] != self.schedule[block][0]]:
            raise UnusableGraph(f"B{empty[0]} does not begin with a region")
        self._heads = {ids[0] for ids in fixed.values()}
        self._pinned = {id for ids in fixed.values() for id in ids}
        #: The loads that C2 made a store, a call or a barrier wait for.
        self.held_back: set[int] = set()

        inputs: dict[int, Sequence[int]] = {}
        phis = {}
        for id, block in listed.items():
            if nodes[id].name == "Phi":
                edges = dict(self._incoming(id, flow))
                phis[id], inputs[id] = (block, list(edges)), list(edges.values())
            else:
                inputs[id] = self._inputs(id)
        # An input that is in no block is lost, unless it never has a place.
        unlisted = {source for sources in inputs.values() for source in sources} - listed.keys()
        inputs |= dict.fromkeys(unlisted, ())
        self._states = self._pinned | phis.keys() | memory.stores.keys()

        self.view = View(
            flow,
            fixed=fixed,
            inputs=inputs,
            phis=phis,
            proxies={},
            reads={id: self._read(id, place, inputs[id]) for id, place in memory.loads.items()},
            stores={id: self._store(id, place, inputs[id]) for id, place in memory.stores.items()},
            accesses=memory.killers,
            effect=self._effect,
            observed=self._observed,
            state_of=lambda state, location: memory.state(state, _place(location).slice.index),
            terminators={ids[-1] for block, ids in fixed.items() if len(flow.successors[block]) != 1},
            optional={id for id in unlisted if not nodes[id].inputs.keys() - {CONTROL}},
        )

    def _is_fixed(self, id: int) -> bool:
        node = self.code.nodes[id]
        if node.name.endswith("Proj") and CONTROL in node.inputs:
            id, node = node.inputs[CONTROL], self.code.nodes[node.inputs[CONTROL]]
        return node.category in ("control", "mixed") or "is_block_proj" in node.properties or id in self.memory.effects

    def _incoming(self, phi: int, flow: Flow) -> Iterator[tuple[int, int]]:
        """Each predecessor block, and the value that comes from it. The ends of blocks may be in none."""
        nodes, block = self.code.nodes, self._block_of[phi]
        region = nodes[self.schedule[block][0]]
        for index, source in nodes[phi].inputs.items():
            end = region.inputs.get(index) if index != CONTROL else None
            for _ in range(2):
                if end is not None and end not in self._block_of:
                    end = nodes[end].inputs.get(CONTROL)
            if end in self._block_of:
                if self._block_of[end] not in flow.predecessors[block]:
                    raise UnusableGraph(f"phi {phi} does not match the predecessors of B{block}")
                yield self._block_of[end], source

    def _inputs(self, id: int) -> list[int]:
        nodes, memory = self.code.nodes, self.memory
        if id in self._heads:
            return []
        is_effect = id in self._pinned or id in memory.stores
        found = []
        for index, source in nodes[id].inputs.items():
            if index == CONTROL and source not in self._block_of:
                continue
            if nodes[id].name == "NullCheck":
                if source in memory.stores:
                    continue
            elif is_effect and source in memory.loads and self._is_anti_dependence(source, id):
                self.held_back.add(source)
                continue
            found.append(source)
        return found

    def _is_anti_dependence(self, load: int, user: int) -> bool:
        """A dump lists it like any other edge, but the ideal graph has none."""
        code = self.code
        if load not in code.old or user not in code.old:
            return False
        return not any(code.old[load] in level for level in code.operands(code.old[user]))

    def _last_access(self, id: int, place: Place) -> int | None:
        state = self.memory.state(self.code.nodes[id].inputs.get(MEMORY, id), place.slice.index)
        if state not in self._block_of:
            return None  # The judge finds it lost.
        if state == id or state not in self._states:
            raise UnusableGraph(f"the memory input of node {id} is no state of memory")
        return state

    def _read(self, id: int, place: Place | None, inputs: Sequence[int]) -> FloatingRead:
        code, properties = self.code, self.code.nodes[id].properties
        is_final = "alias_index" in properties and "alias_is_rewritable" not in properties
        if not place or is_final or place.slice.is_metadata or (last_access := self._last_access(id, place)) is None:
            return FloatingRead(place, None)
        # The other operand of an instruction with a folded load does not say where the program had that load.
        others = set[int]()
        if (access := code.ideal_access(id)) and access is not code.ideal[code.old[id]] and ADDRESS in access.inputs:
            address = {old for level in code.operands(access.inputs[ADDRESS]) for old in level}
            others = set(code.ideal[code.old[id]].inputs.values()) - address - set(access.inputs.values())
        origins = [code.origin(source) for source in inputs if code.nodes[source].category != "memory"]
        after = [source for source in origins if code.old.get(source, -1) not in others and source in self._block_of]
        return FloatingRead(place, last_access, (last_access, *after))

    def _store(self, id: int, place: Place | None, inputs: Sequence[int]) -> FloatingStore:
        if not place or id in self._initializing or (last_access := self._last_access(id, place)) is None:
            return FloatingStore(place, None)
        control = self.code.nodes[id].inputs.get(CONTROL, id)
        return FloatingStore(Place(place.slice), last_access, (last_access, control) if control in inputs else ())

    @cached_property
    def _initializing(self) -> set[int]:
        """An allocation without a fast path keeps its first stores as inputs. They name one state, in no order."""
        barriers = [node for node in self.code.nodes.values() if node.opcode == "Initialize"]
        return {source for node in barriers for index, source in node.inputs.items() if index > STATE}

    def _effect(self, killer: int, location: Location) -> Effect:
        return Effect.UNKNOWN if location is None else self.memory.effect(killer, _place(location))

    def _observed(self, location: Location) -> Iterator[tuple[int, int]]:
        if location is None or (index := _place(location).slice.index) in (ALL, RAW):
            return
        for id, (state, own) in self._observers.items():
            if own in (ALL, index) and (state := self.memory.state(state, index)) in self._states:
                yield id, state

    @cached_property
    def _observers(self) -> dict[int, tuple[int, int]]:
        """The fixed nodes that take a state of memory, each with that state and the slice that it looks at."""
        nodes, found = self.code.nodes, {}
        for id in sorted(self._pinned):
            node, killed = nodes[id], self.memory.effects.get(id)
            state = node.inputs.get(STATE)
            if state is None or nodes[state].category != "memory" or node.opcode == "Halt":
                continue
            if "uncommon_trap" in node.spec or not (id in self.memory.effects or "Leaf" in node.name):
                found[id] = state, ALL
            elif killed:
                found[id] = state, killed.slice.index
        return found


def _place(location: Location) -> Place:
    assert isinstance(location, Place)
    return location


def _flow(code: FinalCode) -> Flow:
    """Without the root, which precedes the entry and follows every exit."""
    (root, first), *others = code.blocks.items()
    successors = {number: [each for each in block.successors if each != root] for number, block in others}
    targets = [*first.successors, *(each for listed in successors.values() for each in listed)]
    if not first.successors or not successors.keys() >= set(targets):
        raise UnusableGraph("a successor of a block is no block")
    return Flow(first.successors[0], successors)


def _schedule(code: FinalCode, flow: Flow) -> dict[int, list[int]]:
    """Without the projections that only clobber a register."""
    nodes = code.nodes
    used = {source for node in nodes.values() for source in node.inputs.values()}
    clobbers = {id for id, node in nodes.items() if node.name == "MachProj" and node.category != "memory"} - used
    schedule = {block: [id for id in code.blocks[block].nodes if id not in clobbers] for block in flow.order}
    start = next((id for id, node in nodes.items() if node.name in ("Start", "StartOSR")), None)
    if start is None:
        raise UnusableGraph("it has no start node")
    schedule[flow.entry] = [start, *(id for id in schedule[flow.entry] if id != start)]
    # A store that serves as an implicit null check has happened only where the check falls through.
    for block, listed in schedule.items():
        for check in [id for id in listed if nodes[id].name == "NullCheck" and flow.successors[block]]:
            if (access := nodes[check].inputs.get(1)) in listed and nodes[access].category == "memory":
                listed.remove(access)
                schedule[flow.successors[block][-1]].insert(1, access)
    return schedule
