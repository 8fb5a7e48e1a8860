"""The old FloatingReadPhase, until July 2012.

It first finds what each loop modifies. It then takes the blocks in order, each with a map from locations to
memory states, in which an absent location has the state of `any`. Every call is a checkpoint that kills all.
"""

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.analysis.kills import Kills
from harness.subjects.analysis.locations import with_calls_killing_any
from harness.subjects.analysis.rewrite import Rewrite, any_first
from harness.subjects.defects import Defect, Repairs
from oracles.graph import ANY, FINAL, Graph, Node

_Map = dict[str, int]


def float_reads(graph: Graph, repairs: Repairs) -> Graph:
    return _Blockwise(graph, repairs).run()


class _Blockwise:
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        self.cfg = graph.derived(Cfg)
        self.modified = graph.derived(with_calls_killing_any).derived(Kills).of_loop
        self.rewrite = Rewrite(graph)
        self.repairs = repairs

    def run(self) -> Graph:
        maps: dict[CfgBlock, _Map] = {}
        loop_phis: dict[CfgLoop, _Map] = {}
        for block in self.cfg.blocks:
            states = maps[block] = dict(maps[block.preds[0]]) if block.preds else {}
            if block.op == "loop_begin" and block.loop:
                loop_phis[block.loop] = self.enter_loop(block.loop, states)
            elif block.op == "merge":
                for merged_so_far, source in enumerate(block.preds[1:], 1):
                    self.merge_with(block, states, maps[source], merged_so_far)
            elif block.op == "loop_exit" and Defect.NO_MEMORY_PROXIES in self.repairs:
                self.leave_loop(block, states)
            for node in self.cfg.fixed[block]:
                self.process(node, states)
        for loop, phis in loop_phis.items():
            for location, phi in phis.items():
                ends = [maps[end] for end in loop.header.preds[1:]]
                self.rewrite.inputs[phi] += [end.get(location, end[ANY]) for end in ends]
        return self.rewrite.finish()

    def process(self, node: Node, states: _Map) -> None:
        if node.op == "read" and node.location is not None:
            last_access = None if node.location == FINAL else states.get(node.location, states[ANY])
            self.rewrite.float_read(node, last_access)
        elif node.op in ("start", "call", "write"):
            location = node.location or ANY
            if location == ANY:
                states.clear()
            states[location] = node.id

    def enter_loop(self, loop: CfgLoop, states: _Map) -> _Map:
        modified = self.modified[loop]
        phis = {}
        any_on_entry = states[ANY]
        for location in any_first(modified | states.keys() if ANY in modified else modified):
            # By now the entry of `any` may be a phi of this very header.
            default = any_on_entry if Defect.LOOP_ENTRY_OWN_PHI in self.repairs else states[ANY]
            phis[location] = states[location] = self.rewrite.phi(loop.header.id, [states.get(location, default)])
        return phis

    def leave_loop(self, exit: CfgBlock, states: _Map) -> None:
        assert exit.preds[0].loop is not None
        modified = self.modified[exit.preds[0].loop]
        for location, state in states.items():
            if location in modified or ANY in modified:
                states[location] = self.rewrite.proxy(exit.id, state)

    def merge_with(self, block: CfgBlock, states: _Map, other: _Map, merged_so_far: int) -> None:
        """Folds one more end into the map, which already stands for `merged_so_far` ends."""
        rewrite = self.rewrite

        def merge_states(location: str, current: int, incoming: int) -> None:
            if current == incoming:
                return
            if rewrite.is_phi_at(current, block.id):
                rewrite.inputs[current].append(incoming)
            else:
                states[location] = rewrite.phi(block.id, [current] * merged_so_far + [incoming])

        for location in any_first(states):
            merge_states(location, states[location], other.get(location, other[ANY]))
        for location in any_first(other.keys() - states.keys()):
            current = states[ANY]
            if rewrite.is_phi_at(current, block.id):
                current = states[location] = rewrite.phi(block.id, rewrite.inputs[current][:-1])
            merge_states(location, current, other[location])
