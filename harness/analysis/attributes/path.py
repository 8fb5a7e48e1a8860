"""Where the kill stands on the read's way down to its use, and what else the read passes there."""

from collections.abc import Iterator

from harness.analysis.attributes.blocks import ahead_of, edges, of_block, sources_of
from harness.analysis.attributes.words import count, number, shared
from harness.analysis.hazards import Hazard, Hazards
from harness.analysis.nesting import nests
from oracles.checks import judge_of
from oracles.graph import Graph, killed_by
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.view import Effect


def of_hazard(graph: Graph, hazard: Hazard) -> Iterator[str]:
    judge, analysis, loops = graph.derived(judge_of), graph.derived(Hazards), graph.derived(Loops).around
    view, path = judge.view, analysis.path(hazard.read)
    point = view.point[hazard.killer]
    block = view.block_at[point]
    yield from of_block(graph, "last access", path[0])
    yield from of_block(graph, "use", path[-1])
    yield from count("number of blocks on the path", len(path))
    yield f"kill is {hazard.position}"
    later = [other for other in analysis.killers[block] if other > point]
    again = any(view.effect(view.node_at[other], view.reads[hazard.read].location) is Effect.KILLS for other in later)
    yield "kill is repeated later in its block" if again else "kill is not repeated later in its block"
    yield "kill dominates the use" if block in path else "kill does not dominate the use"
    is_before = point <= analysis.limit[hazard.read] if block == path[-1] else path[-1] in ahead_of(graph, block)
    yield "kill reaches the use without a back edge" if is_before else "kill reaches the use only by a back edge"
    yield "kill's block has the last access" if block == path[0] else "kill's block lacks the last access"
    yield "kill's step ends at the use" if hazard.entry is None else "kill's step ends above the use"
    yield "kill's block has the use" if block == path[-1] else "kill's block lacks the use"
    if view.node_at[point - 1] == view.reads[hazard.read].last_access:
        yield "kill directly follows the last access"
    if analysis.limit[hazard.read] == point:
        yield "kill directly precedes the use"
    for name, other in (("last access", path[0]), ("use", path[-1])):
        inside = not loops[block] or loops[block][-1] in loops[other]
        yield f"kill is in no loop that lacks the {name}" if inside else f"kill is in a loop that lacks the {name}"
        yield from number(f"number of the kill's loops that lack the {name}", len({*loops[block]} - {*loops[other]}), 0)

    step = len(path) - 1 if hazard.entry is None else path.index(hazard.entry) - 1
    earliest = judge.bounds.earliest(hazard.read)
    passed = block not in (earliest, path[-1]) or block in (
        () if hazard.entry is None else analysis.region(hazard.entry)
    )
    yield "kill's block is passed whole" if passed else "kill's block is the read's earliest or latest"
    yield "kill's block is the read's earliest" if block == earliest else "kill's block is not the read's earliest"
    if earliest in path[: step + 1]:
        yield from number("kill's step from the earliest block", step - path.index(earliest) + 1)
    yield from number("kill's step from the use", len(path) - 1 - step, least=0)
    aside = [construct for construct in graph.derived(nests)[block] if construct.block not in path]
    yield from number("number of constructs between kill and path", len(aside), least=0)
    yield from number("number of loops between kill and path", sum(c.kind == "loop" for c in aside), least=0)
    if hazard.entry is not None:
        yield from _of_step(graph, block, hazard.entry, () if path[step] == earliest else (path[step],))


@shared
def _of_step(graph: Graph, block: int, entry: int, above: tuple[int, ...]) -> Iterator[str]:
    """What a read passes together with the kill, and the way from the kill onto the path."""
    analysis, view, loops = graph.derived(Hazards), graph.derived(view_of), graph.derived(Loops).around
    flow, region = view.flow, analysis.region(entry)
    killers = [point for other in {*region, *above} for point in analysis.killers.get(other, ())]
    killed = {location for point in killers for location in killed_by(graph.nodes[view.node_at[point]])}
    yield from number("number of locations killed in the kill's step", len(killed), least=0)
    yield from count("number of killers in the kill's step", len(killers))
    yield from count("number of blocks beside the path in the kill's step", len(region), least=0)
    yield "kill stands beside the path" if block in region else "kill stands on the path"
    yield f"gate begins with {graph.nodes[entry].op}"
    yield from count("number of ways into the gate", len(flow.predecessors[entry]))
    yield from number("gate's loop depth", len(loops[entry]), least=0)
    if block not in region:
        return
    # For each block on the way, the least that a way to it must take: back edges, and edges far from either end.
    costs, pending = {block: (0, 1, 1)}, [block]
    for source in pending:
        for to in [to for to in flow.successors[source] if to in region and to != entry]:
            sources = sources_of(graph, to) or [source]
            back_edges, first, last = costs[source]
            if graph.nodes[to].op == "merge":
                first, last = max(first, sources.index(source) + 1), max(last, len(sources) - sources.index(source))
            cost = back_edges + flow.dominates(to, source), first, last
            if (least := _least(cost, costs.get(to, cost))) != costs.get(to):
                costs[to] = least
                pending.append(to)
    sources = sources_of(graph, entry)[entry in region :]
    yield from edges("back edge onto the path" if entry in region else "merge edge onto the path", sources, costs)
    if arriving := [costs[source] for source in sources if source in costs]:
        back_edges, first, last = _least(*arriving)
        yield from number("number of back edges on the kill's way to the gate", back_edges, least=0)
        yield from number("latest merge edge on the kill's way to the gate", first)
        yield from number("earliest merge edge on the kill's way to the gate from the end", last)


def _least(*costs: tuple[int, int, int]) -> tuple[int, int, int]:
    back_edges, first, last = map(min, zip(*costs, strict=True))
    return back_edges, first, last
