"""SSA form for a variable with several definitions, in any control flow.

Phis go on the iterated dominance frontier of the definitions, as Cytron et al. have it, and only where a use asks.
"""

from bisect import bisect_right
from collections.abc import Mapping

from msgspec.structs import replace

from oracles.graph import Graph, Node
from oracles.graph_view import view_of


class Editor:
    """The nodes of a graph that is being changed."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = dict(graph.nodes)
        self._last_id = max(self.nodes)

    def add(self, node: Node) -> int:
        """Under a new id."""
        self._last_id += 1
        self.nodes[self._last_id] = replace(node, id=self._last_id)
        return self._last_id

    def change(self, id: int, **fields: object) -> None:
        self.nodes[id] = replace(self.nodes[id], **fields)


class Variable:
    def __init__(self, graph: Graph, editor: Editor, definitions: Mapping[int, int], phi: Node | None) -> None:
        """`definitions` has the node that is defined at each point of `graph`. New phis are made like `phi`.

        Without one, the variable stands for a place in the control flow, and a merge takes the place of each phi.
        """
        self._graph, self._editor, self._definitions, self._phi = graph, editor, definitions, phi
        self._view = view = graph.derived(view_of)
        self._points = sorted(definitions)
        self._phis: dict[int, int] = {}
        self._unfilled: list[int] = []
        self._merges: set[int] = set()
        frontiers, blocks = graph.derived(_dominance_frontiers), [view.block_at[point] for point in definitions]
        for block in blocks:
            blocks += frontiers[block] - self._merges
            self._merges |= frontiers[block]

    def at(self, point: int) -> int:
        """Its value just after the point, which a definition must reach on every path."""
        value = self._reaching(point)
        while self._unfilled:
            merge = self._unfilled.pop()
            inputs = [self._reaching(self._view.point[end]) for end in self._graph.nodes[merge].ends]
            self._editor.change(self._phis[merge], merge=merge, inputs=tuple(inputs))
        return value

    def _reaching(self, point: int) -> int:
        view = self._view
        while True:
            block, above = view.block_at[point], bisect_right(self._points, point)
            if above and self._points[above - 1] >= view.top[block]:
                return self._definitions[self._points[above - 1]]
            if block in self._merges:
                return self._phi_at(block)
            assert block != view.flow.entry, "no definition reaches the use"
            point = view.bottom[view.flow.dominator[block]]

    def _phi_at(self, merge: int) -> int:
        if self._phi is None:
            return merge
        if merge not in self._phis:
            self._phis[merge] = self._editor.add(self._phi)
            self._unfilled.append(merge)
        return self._phis[merge]


def _dominance_frontiers(graph: Graph) -> dict[int, set[int]]:
    flow = graph.derived(view_of).flow
    frontiers: dict[int, set[int]] = {block: set() for block in flow.order}
    for merge in flow.order:
        for block in flow.predecessors[merge]:
            while block != flow.dominator[merge] and merge not in frontiers[block]:
                frontiers[block].add(merge)
                block = flow.dominator[block]
    return frontiers
