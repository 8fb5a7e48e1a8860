"""Who needs whom, and how high each floating node can go. A frame state stands for its inputs here."""

from collections.abc import Iterable, Sequence

from harness.subjects.analysis.cfg import Cfg, CfgBlock, common_dominator
from harness.subjects.defects import Tripped
from oracles.graph import Graph
from oracles.ops import PHIS


class Dataflow:
    def __init__(self, graph: Graph) -> None:
        nodes, cfg = graph.nodes, graph.derived(Cfg)
        self.pinned = cfg.block_of
        #: Each node's inputs of every kind, other than its state.
        self.inputs: dict[int, Sequence[int]] = {}
        #: For each owner of a state, that state's inputs other than the owner.
        self.kept: dict[int, Sequence[int]] = {}
        unordered = []
        for id, node in nodes.items():
            inputs = node.inputs
            if inputs:
                if node.last_access is not None:
                    inputs += (node.last_access,)
                if node.guard is not None:
                    inputs += (node.guard,)
                if node.anchor is not None:
                    inputs += (node.anchor,)
            if node.state is not None:
                self.kept[id] = [source for source in nodes[node.state].inputs if source != id]
            self.inputs[id] = inputs
            if id not in self.pinned and node.op != "frame_state":
                unordered.append(id)

        #: Every floating node that can move, inputs first.
        self.floating: list[int] = []
        self.earliest = dict(self.pinned)
        self._find_earliest(unordered, cfg.start)

        #: For each floating node, the common dominator of its uses by fixed nodes, phis and proxies.
        self.pinned_uses: dict[int, CfgBlock] = {}
        for id, block in self.pinned.items():
            if not self.inputs[id]:
                continue
            if nodes[id].op in PHIS:
                for source, predecessor in zip(self.inputs[id], block.preds, strict=True):
                    self.add_use(self.pinned_uses, (source,), predecessor)
            else:
                self.add_use(self.pinned_uses, self.inputs[id], block)
        for id, kept in self.kept.items():
            self.add_use(self.pinned_uses, kept, self.pinned[id])

    def add_use(self, uses: dict[int, CfgBlock], used: Iterable[int], block: CfgBlock) -> None:
        for id in used:
            if id not in self.pinned and (so_far := uses.setdefault(id, block)) is not block:
                uses[id] = common_dominator(so_far, block)

    def _find_earliest(self, unordered: list[int], start: CfgBlock) -> None:
        earliest, waited = self.earliest, set()
        stack = unordered[::-1]
        while stack:
            id = stack.pop()
            if id in earliest:
                continue
            deepest = start
            for source in self.inputs[id]:
                block = earliest.get(source)
                if block is None:
                    if (id, source) in waited:
                        raise Tripped(f"cyclic-graph: node {id} depends on itself")
                    waited.add((id, source))
                    stack += (id, source)
                    break
                if block.depth > deepest.depth:
                    deepest = block
            else:
                earliest[id] = deepest
                self.floating.append(id)
