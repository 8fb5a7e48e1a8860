"""Where the kill stands in its block, what stands beside it, and how control enters and leaves."""

from collections.abc import Collection, Iterator, Sequence

from harness.analysis.attributes.words import number, rank, shared
from harness.analysis.hazards import Hazards
from oracles.graph import ANY, Graph, killed_by
from oracles.graph_view import view_of
from oracles.loops import Loops


@shared
def of_kill(graph: Graph, killer: int) -> Iterator[str]:
    nodes, view = graph.nodes, graph.derived(view_of)
    point = view.point[killer]
    block = view.block_at[point]
    yield from of_block(graph, "kill", block)
    yield from _of_ways_on(graph, block)
    killers = graph.derived(Hazards).killers.get(block, [])
    if point in killers:
        index = killers.index(point)
        yield from rank("kill's place in its block", index, index, len(killers))
        yield f"kill follows {nodes[view.node_at[point - 1]].op}"
        if point < view.bottom[block]:
            yield f"kill precedes {nodes[view.node_at[point + 1]].op}"
        for side, others in (("before", killers[:index]), ("after", killers[index + 1 :])):
            for other in [nodes[view.node_at[each]] for each in others]:
                yield f"{other.op} stands {side} the kill in its block"
                yield from [f"kill of any stands {side} the kill in its block"] * (ANY in killed_by(other))


@shared
def of_block(graph: Graph, whose: str, block: int) -> Iterator[str]:
    nodes, view = graph.nodes, graph.derived(view_of)
    before, after = view.flow.predecessors[block], view.flow.successors[block]
    yield f"{whose}'s block begins with {nodes[block].op}"
    yield f"{whose}'s block ends with {nodes[view.fixed[block][-1]].op}"
    yield from (f"{whose}'s block follows one that begins with {nodes[other].op}" for other in before)
    yield from (f"{whose}'s block leads to {nodes[other].op}" for other in after)
    yield from number(f"number of ways out of the {whose}'s block", len(after), least=0)
    yield from number(f"number of ways into the {whose}'s block", len(before), least=0)
    yield from number(f"number of killers in the {whose}'s block", len(graph.derived(Hazards).killers.get(block, ())))
    yield from number(f"{whose}'s loop depth", len(graph.derived(Loops).around[block]), least=0)


def _of_ways_on(graph: Graph, block: int) -> Iterator[str]:
    """The edges by which control goes on from the kill: into the next merge, and back to the innermost loop."""
    view, loops = graph.derived(view_of), graph.derived(Loops).around[block]
    flow = view.flow
    ahead = ahead_of(graph, block)
    merge = next((other for other in flow.order if other in ahead and not flow.dominates(block, other)), None)
    if merge is not None:
        yield from edges("edge into the next merge", sources_of(graph, merge), ahead)
        yield from number("number of edges into the next merge", len(flow.predecessors[merge]), least=2)
    if loops:
        back_edges = sources_of(graph, loops[-1])[1:]
        yield from edges("back edge after the kill", back_edges, ahead)
        yield from number("number of back edges of the kill's loop", len(back_edges))
        exits = sum(graph.nodes[other].loop == loops[-1] for other in flow.order)
        yield from number("number of exits of the kill's loop", exits, least=0)
        always = all(flow.dominates(block, source) for source in back_edges)
        yield "kill runs on every trip" if always else "kill runs on some trips only"


def ahead_of(graph: Graph, block: int) -> set[int]:
    """The block, and those that it reaches without a back edge."""
    flow, ahead = graph.derived(view_of).flow, {block}
    for other in flow.order:
        if other in ahead:
            ahead.update([to for to in flow.successors[other] if not flow.dominates(to, other)])
    return ahead


def sources_of(graph: Graph, join: int) -> list[int]:
    view = graph.derived(view_of)
    return [view.block_at[view.point[end]] for end in graph.nodes[join].ends]


def edges(what: str, sources: Sequence[int], reached: Collection[int]) -> Iterator[str]:
    if taken := [index for index, source in enumerate(sources) if source in reached]:
        yield from rank(what, taken[0], taken[-1], len(sources))
