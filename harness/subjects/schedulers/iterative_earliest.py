"""The first half of `iterative`: a search on an explicit stack puts each live node in its earliest block."""

from collections.abc import Sequence

from harness.subjects.analysis.cfg import Cfg, CfgBlock
from oracles.graph import Graph, Node
from oracles.ops import PHIS


def inputs_of(node: Node) -> Sequence[int]:
    """All inputs, in the order of Graal's fields. That order decides where the search lists a read."""
    edges: tuple[int | None, ...]
    if node.op == "floating_read" or node.op == "read":
        edges = node.guard, *node.inputs, node.last_access
    elif node.op == "write":
        edges = *node.inputs, node.state, node.last_access
    elif node.op == "call":
        edges = node.state, *node.inputs
    elif node.anchor is not None or node.exit is not None:
        edges = node.anchor, node.exit, *node.inputs
    else:
        return node.inputs
    return [edge for edge in edges if edge is not None]


class EarliestPass:
    def __init__(self, graph: Graph) -> None:
        self._nodes = graph.nodes
        self._cfg = cfg = graph.derived(Cfg)
        self.block_of = dict(cfg.block_of)
        #: Each block's nodes in the order in which the search finished them, without phis and proxies.
        self.lists: dict[CfgBlock, list[int]] = {block: [block.id] for block in cfg.blocks}
        #: The inputs of each node that the search reached. The other nodes are deleted.
        self.inputs: dict[int, Sequence[int]] = {block.id: () for block in cfg.blocks}

        for block in cfg.blocks:
            self._search(cfg.fixed[block][-1].id)
        headers = sorted((block for block in cfg.joins if block.op == "loop_begin"), key=lambda b: b.id)
        unfinished = [phi for header in headers for phi in cfg.joins[header]]
        while any(phi.id in self.inputs for phi in unfinished):
            unfinished = [phi for phi in unfinished if not self._search_back_edges(phi)]
        for block in cfg.blocks:
            if len(cfg.fixed[block]) > 1:
                self.lists[block].append(cfg.fixed[block][-1].id)

    def _search_back_edges(self, phi: Node) -> bool:
        if phi.id not in self.inputs:
            return False
        for source in phi.inputs[1:]:
            self._search(source)
        return True

    def _search(self, root: int) -> None:
        cfg, reached = self._cfg, self.inputs
        stack = [(root, False)]
        while stack:
            id, explored = stack.pop()
            if explored:
                self._finish(id)
            elif id not in reached:
                node = self._nodes[id]
                sources = reached[id] = inputs_of(node)
                if node.op in PHIS:
                    sources = sources[: len(cfg.block_of[id].forward_preds)]
                elif id in cfg.position:
                    sources = (cfg.fixed[cfg.block_of[id]][cfg.position[id] - 1].id, *sources)
                stack.append((id, True))
                # The stack reverses them: the last input comes first, and the control predecessor last.
                for source in sources:
                    if source not in reached:
                        stack.append((source, False))

    def _finish(self, id: int) -> None:
        block = self.block_of.get(id)
        if block is None:
            block = self._cfg.start
            for source in self.inputs[id]:
                if not self._owns(source, id) and self.block_of[source].depth > block.depth:
                    block = self.block_of[source]
            self.block_of[id] = block
            self.lists[block].append(id)
        elif self._cfg.position.get(id, len(self._cfg.fixed[block])) < len(self._cfg.fixed[block]) - 1:
            self.lists[block].append(id)

    def _owns(self, owner: int, state: int) -> bool:
        """A state that lists its owner ignores that input, unless the owner ends its block."""
        return self._nodes[owner].state == state and self._cfg.fixed[self.block_of[owner]][-1].id != owner
