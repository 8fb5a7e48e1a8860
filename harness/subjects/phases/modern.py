"""Today's FloatingReadPhase, as in GraalVM 23.0 and Graal 25.

It first finds the mutable locations that each loop *modifies*. It then walks forwards once with a map from
locations to memory states, in which an absent location has the state of `any`. Last, it deletes the new nodes that
no older node needs.

Graal deletes no guard, and turns each into a branch at the earliest place. A graph here can say that only with an
`anchor`, so a guarded read leaves one behind, where Graal leaves nothing.
"""

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.analysis.cleanup import without_unused
from harness.subjects.analysis.kills import Kills
from harness.subjects.analysis.rewrite import Rewrite, any_first
from harness.subjects.defects import Repairs
from oracles.graph import ANY, FINAL, Graph, Node, killed_by

_Map = dict[str, int]


def float_reads(graph: Graph, repairs: Repairs = frozenset()) -> Graph:
    return _Modern(graph).run()


def _look_up(states: _Map, location: str) -> int:
    return states.get(location, states[ANY])


class _Modern:
    def __init__(self, graph: Graph) -> None:
        self.cfg, self.rewrite = graph.derived(Cfg), Rewrite(graph)
        self.modified = {loop: killed - {FINAL} for loop, killed in graph.derived(Kills).of_loop.items()}
        self.loop_phis: dict[CfgLoop, _Map] = {}

    def run(self) -> Graph:
        maps: dict[CfgBlock, _Map] = {}
        for block in self.cfg.blocks:
            states = maps[block] = self.at_top(block, [maps[source] for source in block.forward_preds])
            for node in self.cfg.fixed[block]:
                self.process(node, states)
        for loop, phis in self.loop_phis.items():
            for location, phi in phis.items():
                self.rewrite.inputs[phi] += [_look_up(maps[end], location) for end in loop.header.preds[1:]]
        return without_unused(self.rewrite.finish())

    def at_top(self, block: CfgBlock, ends: list[_Map]) -> _Map:
        if block.op == "merge":
            return self.merge(block, ends)
        if block.op == "loop_begin" and block.loop:
            return self.enter(block.loop, ends[0])
        if block.op == "loop_exit" and (left := block.preds[0].loop):
            return self.leave(left, block, ends[0])
        return dict(ends[0]) if ends else {ANY: block.id}

    def process(self, node: Node, states: _Map) -> None:
        if node.op == "read" and node.location is not None and node.location != ANY:
            self.rewrite.float_read(node, None if node.location == FINAL else _look_up(states, node.location))
        elif node.op == "write" and node.location is not None:
            self.rewrite.set_last_access(node, _look_up(states, node.location))
        for location in killed_by(node):
            if location == ANY:
                states.clear()
            if location != FINAL:
                states[location] = node.id

    def merge(self, block: CfgBlock, ends: list[_Map]) -> _Map:
        """Each key of any end is looked up in every end, and gets a phi unless all agree."""
        states = {}
        for location in any_first(set().union(*ends)):
            incoming = [_look_up(end, location) for end in ends]
            states[location] = self.rewrite.phi(block.id, incoming, location) if len(set(incoming)) > 1 else incoming[0]
        return states

    def enter(self, loop: CfgLoop, entry: _Map) -> _Map:
        """A phi for each modified location, and for every key of the map too if `any` is modified."""
        modified = self.modified[loop]
        self.loop_phis[loop] = {
            location: self.rewrite.phi(loop.header.id, [_look_up(entry, location)], location)
            for location in any_first(modified | entry.keys() if ANY in modified else modified)
        }
        return entry | self.loop_phis[loop]

    def leave(self, loop: CfgLoop, exit: CfgBlock, states: _Map) -> _Map:
        """A proxy for each entry whose location is modified, and for all if `any` is."""
        modified = self.modified[loop]
        return {
            location: self.rewrite.proxy(exit.id, state, location) if ANY in modified or location in modified else state
            for location, state in states.items()
        }
