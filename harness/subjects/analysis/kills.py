"""What the fixed nodes of each block and loop kill."""

from collections.abc import Collection

from harness.subjects.analysis.cfg import Cfg, CfgBlock, CfgLoop
from oracles.graph import ANY, FINAL, Graph, Node, killed_by
from oracles.ops import KILLERS


def matches(killed: Collection[str], location: str | None) -> bool:
    return location != FINAL and (location in killed or ANY in killed)


def is_mutable_read(node: Node) -> bool:
    return node.op == "floating_read" and node.location != FINAL


class Kills:
    def __init__(self, graph: Graph) -> None:
        cfg = graph.derived(Cfg)
        #: Each block's killers, in control order.
        self.killers: dict[CfgBlock, list[Node]] = {}
        self.of_block: dict[CfgBlock, set[str]] = {}
        #: Nested loops included.
        self.of_loop: dict[CfgLoop, set[str]] = {}
        for block in cfg.blocks:
            killers = self.killers[block] = [node for node in cfg.fixed[block] if node.op in KILLERS]
            killed = self.of_block[block] = set()
            for killer in killers:
                killed.update(killed_by(killer))
            if block.loop and block.op == "loop_begin":
                self.of_loop[block.loop] = set()
            if killed and block.loop:
                for loop in block.loops():
                    self.of_loop[loop] |= killed
