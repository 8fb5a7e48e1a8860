"""The phantom-usage scheduler, Graal's default until November 2013.

It schedules everything early, and walks that schedule with the set of reads that are still valid. A killer
that ends a read's validity becomes a *phantom user* of it. The real schedule then honours those uses too.
"""

from collections.abc import Iterable, Sequence

from harness.subjects.analysis.block_iterator import BlockIterator
from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from harness.subjects.defects import Defect, Repairs
from harness.subjects.schedulers.classic import before_killing_loops, choose_blocks, hoisted
from harness.subjects.schedulers.classic_order import earliest_order, latest_order
from oracles.graph import ANY, FINAL, Graph, Node, Schedule, Strategy, killed_by
from oracles.ops import KILLERS

_Active = frozenset[int]


def schedule(graph: Graph, strategy: Strategy, repairs: Repairs) -> Schedule:
    if strategy == "earliest":
        return graph.derived(earliest_order)
    phantoms = _Phantoms(graph, repairs)
    if any(node.op == "floating_read" for node in graph.nodes.values()):
        phantoms.walk(graph.derived(Cfg), frozenset())

    def place_read(read: Node, earliest: CfgBlock, latest: CfgBlock | None) -> CfgBlock:
        block = hoisted(latest, earliest, strategy) if latest else earliest
        if Defect.SUNK_INTO_KILLING_LOOP in repairs:
            block = before_killing_loops(graph, read, earliest, block)
        return block

    def phantom_inputs(killer: Node, pending: Sequence[Node]) -> Iterable[int]:
        return phantoms.inputs.get(killer.id, ())

    return latest_order(graph, choose_blocks(graph, strategy, place_read, phantoms.uses), phantom_inputs)


class _Phantoms(BlockIterator[_Active]):
    def __init__(self, graph: Graph, repairs: Repairs) -> None:
        super().__init__()
        self.nodes = graph.nodes
        self.early = graph.derived(earliest_order)
        self.skips_final = Defect.FINAL_READ_PINNED in repairs
        self.uses: dict[int, list[CfgBlock]] = {}
        self.inputs: dict[int, list[int]] = {}

    def process_block(self, block: CfgBlock, state: _Active) -> _Active:
        for id in self.early[block.id]:
            node = self.nodes[id]
            if node.op == "floating_read" and not (self.skips_final and node.location == FINAL):
                state |= {id}
            elif state and node.op in KILLERS:
                killed = killed_by(node)
                ended = sorted(read for read in state if ANY in killed or self.nodes[read].location in killed)
                self.inputs[id] = ended
                for read in ended:
                    self.uses.setdefault(read, []).append(block)
                state = state.difference(ended)
        return state

    def merge(self, block: CfgBlock, states: list[_Active]) -> _Active:
        return states[0].intersection(*states[1:])

    def process_loop(self, loop: CfgLoop, state: _Active) -> list[_Active]:
        ends, exits = self.loop_pass(loop, state)
        ended_in_loop = state - self.merge(loop.header, ends)
        return [active - ended_in_loop for active in exits]
