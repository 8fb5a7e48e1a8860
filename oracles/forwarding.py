"""Whether a read may give way to a value that was written before it.

Walk backwards from the read. On each path the first kill of its location must be a write to the very same
location and address nodes, since any other address may meet it. The read then has that write's value. Where the
substitute is a phi, each predecessor of its merge answers for one input. The address cannot have changed on the
way: the first trip round a loop that computes it would have met no such write.
"""

from oracles.graph import Graph, Node
from oracles.graph_view import view_of
from oracles.ops import PROXIES
from oracles.view import Effect


def forwarded(before: Graph, after: Graph, read: Node, substitute: int) -> list[tuple[int, int]] | None:
    """The written values of `before`, each with the node of `after` that must equal it. None if a path has none."""
    view = before.derived(view_of)
    pairs = []
    pending = [(view.point[read.id], substitute)]
    seen = set(pending)
    for point, value in pending:
        block = view.block_at[point]
        above = (view.node_at[at] for at in range(point, view.top[block] - 1, -1))
        kills = (id for id in above if id in view.accesses and view.effect(id, read.location) is Effect.KILLS)
        if (killer := next(kills, None)) is not None:
            write = before.nodes[killer]
            if write.op != "write" or _target(before, write) != _target(before, read):
                return None
            pairs.append((write.inputs[-1], value))
            continue
        sources = view.flow.predecessors[block]
        steps = [(view.bottom[source], value) for source in sources]
        phi = _behind_proxies(after, value)
        if phi.op == "phi" and phi.merge == block:
            sources = list(after.derived(view_of).phis[phi.id][1])
            steps = [(view.bottom[source], id) for source, id in zip(sources, phi.inputs, strict=True)]
        if not steps:
            return None
        pending += [step for step in steps if step not in seen]
        seen.update(steps)
    return pairs


def _target(graph: Graph, access: Node) -> tuple[object, ...]:
    address = access.inputs[:-1] if access.op == "write" else access.inputs
    return access.location, *(_behind_proxies(graph, id).id for id in address)


def _behind_proxies(graph: Graph, id: int) -> Node:
    while graph.nodes[id].op in PROXIES:
        (id,) = graph.nodes[id].inputs
    return graph.nodes[id]
