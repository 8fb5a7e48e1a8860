"""Which loop each block of one of our graphs lies in.

A loop is what its header reaches without passing one of its `loop_exit`s, and an exit's own block lies
outside it. Only quality and loop-closed form depend on loops; the checks of meaning never do.
"""

from oracles.graph import Graph
from oracles.graph_view import view_of


class Loops:
    def __init__(self, graph: Graph) -> None:
        flow = graph.derived(view_of).flow
        #: The headers of the loops around each block, outermost first.
        self.around: dict[int, tuple[int, ...]] = {flow.entry: ()}
        for block in flow.order[1:]:
            nest = self.around[flow.predecessors[block][0]]
            op = graph.nodes[block].op
            if op == "loop_begin":
                nest = (*nest, block)
            elif op == "loop_exit":
                nest = nest[:-1]
            self.around[block] = nest

    def left(self, inside: int, outside: int) -> int | None:
        """The innermost loop around the block `inside`, unless it is around `outside` too."""
        nest = self.around[inside]
        return nest[-1] if nest and nest[-1] not in self.around[outside] else None
