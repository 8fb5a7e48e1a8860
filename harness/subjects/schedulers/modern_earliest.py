"""The first half of `modern`: each live node stands straight after its *anchor*, behind its inputs.

The fixed nodes are numbered in block order, then control order. A fixed node is its own anchor, a phi's is its
merge, a proxy's its exit, and any other node's the highest anchor of its inputs, or start.
"""

from collections.abc import Iterable, Sequence

from harness.subjects.analysis.cfg import Cfg, CfgBlock
from oracles.graph import Graph, Node
from oracles.ops import PHIS


def _inputs_of(node: Node) -> Sequence[int]:
    if node.guard is node.anchor is node.state is node.last_access is None:
        return node.inputs
    return [edge for edge in (node.guard, node.anchor, *node.inputs, node.state, node.last_access) if edge is not None]


class Earliest:
    def __init__(self, graph: Graph) -> None:
        self._nodes = nodes = graph.nodes
        self._cfg = cfg = graph.derived(Cfg)
        fixed = [node.id for block in cfg.blocks for node in cfg.fixed[block]]
        self._anchor = {id: number for number, id in enumerate(fixed)}
        self._followers = [[id] for id in fixed]
        self._loop_phis: list[int] = []
        #: The inputs of each node that the search reached. The other nodes are deleted.
        self.inputs: dict[int, Sequence[int]] = {id: _inputs_of(nodes[id]) for id in fixed}

        self._search([id for id, node in nodes.items() if node.op == "guard"])
        self._search([source for id in fixed for source in self.inputs[id]])
        for phi in self._loop_phis:
            self._search(self.inputs[phi][1:])

        #: Each block's nodes in order, without phis and proxies.
        self.lists: dict[CfgBlock, list[int]] = {block: [] for block in cfg.blocks}
        for id, followers in zip(fixed, self._followers, strict=True):
            self.lists[cfg.block_of[id]] += followers

    def _search(self, roots: Iterable[int]) -> None:
        """Depth first, so that a node is finished after its inputs. Back edges are left for later."""
        inputs, pinned = self.inputs, self._cfg.block_of
        stack: list[tuple[int | None, Iterable[int]]] = [(None, iter(roots))]
        while stack:
            for source in stack[-1][1]:
                if source not in inputs:
                    node = self._nodes[source]
                    sources = inputs[source] = _inputs_of(node)
                    if source in pinned:
                        self._anchor[source] = self._anchor[pinned[source].id]
                        if node.op in PHIS and pinned[source].op == "loop_begin":
                            self._loop_phis.append(source)
                            sources = sources[:1]
                    stack.append((source, iter(sources)))
                    break
            else:
                id, _ = stack.pop()
                if id is not None and id not in pinned:
                    self._anchor[id] = anchor = max([self._anchor[source] for source in inputs[id]], default=0)
                    self._followers[anchor].append(id)
