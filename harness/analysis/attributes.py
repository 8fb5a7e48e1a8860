"""A hazard as a set of attributes in plain words. A few of them together say which kills a scheduler overlooks.

Bugs are named by these words and stored under them, so rewording one voids what users have accepted.
The terms *path* and *step* are those of `hazards`. In the stored words, *gate* is a hazard's `entry`.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Final

from harness.analysis.hazards import CONTEXT_DEPTH, Hazard, Hazards
from harness.analysis.nesting import NestLevel, nests
from oracles.checks import judge_of
from oracles.graph import ANY, Graph, Node, killed_by
from oracles.graph_view import view_of
from oracles.loops import Loops
from oracles.view import Effect

# Numbers from the first on have only lower bounds, and from the second on they are not told apart.
_MANY: Final = 5
_MOST: Final = 16


def attributes(graph: Graph, read: int, killer: int) -> frozenset[str]:
    """Those of any read and fixed node of a well-formed graph. A pair that is no hazard has fewer."""
    view = graph.derived(view_of)
    block = view.block_at[view.point[killer]]
    found = [
        *_of_killer(graph, read, killer),
        *_of_block(graph, killer, block),
        *_of_constructs(graph, block),
        *_of_ways_on(graph, block),
        *_of_read(graph, read),
        *_of_separation(graph, read, block),
        *_of_operands(graph, "kill", killer),
        *_of_operands(graph, "read", read),
    ]
    analysis = graph.derived(Hazards)
    if read in view.reads and read in analysis.limit:
        found += _of_use(graph, read)
        for hazard in analysis.found:
            if (hazard.read, hazard.killer) == (read, killer):
                found += _of_position(graph, hazard, block)
    return frozenset(found)


def _number(what: str, value: int, least: int = 1) -> Iterator[str]:
    """An ordered fact, as its value and as each threshold that it meets."""
    if value < _MANY:
        yield f"{what} is {value}"
    for bound in range(least + 1, _MANY + 1):
        if value >= bound:
            yield f"{what} is {bound} or more"
        if value <= bound < _MANY:
            yield f"{what} is {bound} or less"
    yield from (f"{what} is {bound} or more" for bound in range(_MANY + 1, min(value, _MOST) + 1))


def _rank(what: str, first: int, last: int, count: int) -> Iterator[str]:
    """Where something that spans the places `first` to `last`, counted from 0, stands among `count`."""
    yield from _number(what, first + 1)
    yield from _number(f"{what} from the end", count - last)


def _of_killer(graph: Graph, read: int, killer: int) -> Iterator[str]:
    node, location = graph.nodes[killer], graph.nodes[read].location
    yield f"kill is by {node.op}"
    yield "kill has no state" if node.state is None else "kill has a state"
    yield "kill is of any" if ANY in killed_by(node) else "kill is not of any"
    if indexes := [index for index, killed in enumerate(node.kills) if killed in (location, ANY)]:
        index = indexes[0]
        yield from _rank("place in the kill's list", index, index, len(node.kills))
        yield from _number("length of the kill's list", len(node.kills))


def _of_operands(graph: Graph, whose: str, id: int) -> Iterator[str]:
    nodes = graph.nodes
    yield from _number(f"number of the {whose}'s operands", len(nodes[id].inputs), least=0)
    for position, source in enumerate(nodes[id].inputs[:_MANY], 1):
        operand = f"{whose}'s operand {position}"
        yield f"{operand} is {nodes[source].op}"
        yield from [f"{operand} is computed"] * (nodes[source].op != "const")
        for inner_position, inner in enumerate(nodes[source].inputs[:_MANY], 1):
            yield f"operand {inner_position} of {operand} is {nodes[inner].op}"
            yield from [f"operand {inner_position} of {operand} is computed"] * (nodes[inner].op != "const")
    yield f"{whose}'s value is {'used' if graph.derived(_users).get(id) else 'unused'}"


def _users(graph: Graph) -> dict[int, list[Node]]:
    users: dict[int, list[Node]] = {}
    for node in graph.nodes.values():
        for source in dict.fromkeys(node.inputs):
            users.setdefault(source, []).append(node)
    return users


def _of_block(graph: Graph, killer: int, block: int) -> Iterator[str]:
    nodes, view = graph.nodes, graph.derived(view_of)
    fixed, point = view.fixed[block], view.point[killer]
    yield f"kill's block begins with {nodes[block].op}"
    yield f"kill's block ends with {nodes[fixed[-1]].op}"
    yield from _number("number of ways out of the kill's block", len(view.flow.successors[block]), least=0)
    yield from _number("number of ways into the kill's block", len(view.flow.predecessors[block]), least=0)
    killers = graph.derived(Hazards).killers.get(block, [])
    if point in killers:
        index = killers.index(point)
        yield from _rank("kill's place in its block", index, index, len(killers))
        yield from _number("number of killers in the kill's block", len(killers))
        yield f"kill follows {nodes[view.node_at[point - 1]].op}"
        if point < view.bottom[block]:
            yield f"kill precedes {nodes[view.node_at[point + 1]].op}"


def _of_constructs(graph: Graph, block: int) -> Iterator[str]:
    nest = graph.derived(nests)[block]
    yield from _number("kill's loop depth", len(graph.derived(Loops).around[block]), least=0)
    yield from _number("number of constructs around the kill", len(nest), least=0)
    for level, construct in enumerate(nest[:CONTEXT_DEPTH], 1):
        yield f"construct {level} around the kill is {construct.kind}"
        if construct.arms > 1:
            yield from _rank(f"kill's arm of construct {level}", construct.arm - 1, construct.arm - 1, construct.arms)
    for construct in nest:
        yield f"kill is inside {construct.kind}"
        if construct.arms > 1:
            yield f"kill is inside arm {min(construct.arm, _MANY)} of {construct.kind}"
    for inner, outer in combinations(nest, 2):
        yield f"kill is inside {inner.kind} inside {outer.kind}"


def _of_separation(graph: Graph, read: int, block: int) -> Iterator[str]:
    """The read counts as standing where its last access or its guard holds it, whichever is deeper."""
    view, around, node = graph.derived(view_of), graph.derived(nests), graph.nodes[read]
    anchor = None if node.guard is None else graph.nodes[node.guard].anchor
    pins = [around[view.block_at[view.point[pin]]] for pin in (node.last_access, anchor) if pin in view.point]
    around_read = max(pins, key=len, default=())
    yield from _of_nest("around the kill", around[block])
    yield from _of_nest("between read and kill", [each for each in around[block] if each not in around_read])
    yield from _of_nest("around read and kill", [each for each in around[block] if each in around_read])


def _of_nest(where: str, nest: Sequence[NestLevel]) -> Iterator[str]:
    """The constructs come from the inside out."""
    yield from _number(f"depth {where}", len(nest), least=0)
    for level, construct in enumerate(nest, 1):
        kinds = [construct.kind, *(["branch"] if construct.kind in ("if", "switch") else [])]
        if construct.arms > 1:
            kinds.append(f"arm {min(construct.arm, _MANY)} of {construct.kind}")
            kinds.append(f"{'last' if construct.arm == construct.arms else 'early'} arm of {construct.kind}")
            kinds += [f"later arm of {construct.kind}"] * (construct.arm > 1)
            kinds += [f"middle arm of {construct.kind}"] * (1 < construct.arm < construct.arms)
        for kind in kinds:
            yield f"{kind} {where}"
            yield from [f"{kind} is construct {level} {where}"] * (level <= CONTEXT_DEPTH)


def _of_ways_on(graph: Graph, block: int) -> Iterator[str]:
    """The edges by which control goes on from the kill: into the next merge, and back to the innermost loop."""
    view, loops = graph.derived(view_of), graph.derived(Loops).around[block]
    flow = view.flow
    ahead = _ahead(graph, block)
    merge = next((other for other in flow.order if other in ahead and not flow.dominates(block, other)), None)
    if merge is not None:
        yield from _edges("edge into the next merge", _sources(graph, merge), ahead)
        yield from _number("number of edges into the next merge", len(flow.predecessors[merge]), least=2)
    if loops:
        back_edges = _sources(graph, loops[-1])[1:]
        yield from _edges("back edge after the kill", back_edges, ahead)
        yield from _number("number of back edges of the kill's loop", len(back_edges))
        exits = sum(graph.nodes[other].loop == loops[-1] for other in flow.order)
        yield from _number("number of exits of the kill's loop", exits, least=0)
        always = all(flow.dominates(block, source) for source in back_edges)
        yield "kill runs on every trip" if always else "kill runs on some trips only"


def _ahead(graph: Graph, block: int) -> set[int]:
    """The block, and those that it reaches without a back edge."""
    flow, ahead = graph.derived(view_of).flow, {block}
    for other in flow.order:
        if other in ahead:
            ahead.update([to for to in flow.successors[other] if not flow.dominates(to, other)])
    return ahead


def _sources(graph: Graph, join: int) -> list[int]:
    view = graph.derived(view_of)
    return [view.block_at[view.point[end]] for end in graph.nodes[join].ends]


def _edges(what: str, sources: Sequence[int], reached: Collection[int]) -> Iterator[str]:
    if taken := [index for index, source in enumerate(sources) if source in reached]:
        yield from _rank(what, taken[0], taken[-1], len(sources))


def _of_read(graph: Graph, read: int) -> Iterator[str]:
    node = graph.nodes[read]
    yield "read has no guard" if node.guard is None else "read has a guard"
    constant = all(graph.nodes[source].op == "const" for source in node.inputs)
    yield "read's address is constant" if constant else "read's address is computed"
    if node.last_access is not None:
        view = graph.derived(view_of)
        block = view.block_at[view.point[node.last_access]]
        yield f"last access is {graph.nodes[node.last_access].op}"
        yield f"last access's block begins with {graph.nodes[block].op}"
        yield from _number("last access's loop depth", len(graph.derived(Loops).around[block]), least=0)


def _of_use(graph: Graph, read: int) -> Iterator[str]:
    view = graph.derived(view_of)
    users = graph.derived(_users).get(read, [])
    for user in users:
        yield f"read is used by {user.op}"
    yield from _number("number of the read's users", len(users))
    reached = {user.id: user for user in users}
    for user in (pending := list(users)):
        yield f"read reaches {user.op}"
        if user.merge is not None:
            yield f"read reaches {user.op} of {graph.nodes[user.merge].op}"
        elif user.id not in view.point or user.id in view.proxies:
            further = [each for each in graph.derived(_users).get(user.id, ()) if each.id not in reached]
            reached.update((each.id, each) for each in further)
            pending += further
    block = view.block_at[graph.derived(Hazards).limit[read]]
    yield from _of_nest("around the use", graph.derived(nests)[block])
    yield f"use's block begins with {graph.nodes[block].op}"
    yield from _number("use's loop depth", len(graph.derived(Loops).around[block]), least=0)


def _of_position(graph: Graph, hazard: Hazard, block: int) -> Iterator[str]:
    judge, analysis, loops = graph.derived(judge_of), graph.derived(Hazards), graph.derived(Loops).around
    view, path = judge.view, analysis.path(hazard.read)
    point = view.point[hazard.killer]
    yield f"kill is {hazard.position}"
    later = [other for other in analysis.killers[block] if other > point]
    again = any(view.effect(view.node_at[other], view.reads[hazard.read].location) is Effect.KILLS for other in later)
    yield "kill is repeated later in its block" if again else "kill is not repeated later in its block"
    yield "kill dominates the use" if block in path else "kill does not dominate the use"
    is_before = point <= analysis.limit[hazard.read] if block == path[-1] else path[-1] in _ahead(graph, block)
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
        yield from _number(
            f"number of the kill's loops that lack the {name}", len({*loops[block]} - {*loops[other]}), 0
        )

    step = len(path) - 1 if hazard.entry is None else path.index(hazard.entry) - 1
    earliest = judge.bounds.earliest(hazard.read)
    passed = block not in (earliest, path[-1]) or block in (
        () if hazard.entry is None else analysis.region(hazard.entry)
    )
    yield "kill's block is passed whole" if passed else "kill's block is the read's earliest or latest"
    yield "kill's block is the read's earliest" if block == earliest else "kill's block is not the read's earliest"
    if earliest in path[: step + 1]:
        yield from _number("kill's step from the earliest block", step - path.index(earliest) + 1)
    yield from _number("kill's step from the use", len(path) - 1 - step, least=0)
    aside = [construct for construct in graph.derived(nests)[block] if construct.block not in path]
    yield from _number("number of constructs between kill and path", len(aside), least=0)
    yield from _number("number of loops between kill and path", sum(c.kind == "loop" for c in aside), least=0)
    if hazard.entry is not None:
        yield from _of_step(graph, block, hazard.entry, [] if path[step] == earliest else [path[step]])


def _of_step(graph: Graph, block: int, entry: int, above: list[int]) -> Iterator[str]:
    """What a read passes together with the kill, and the way from the kill onto the path."""
    analysis, view, loops = graph.derived(Hazards), graph.derived(view_of), graph.derived(Loops).around
    flow, region = view.flow, analysis.region(entry)
    killers = [point for other in {*region, *above} for point in analysis.killers.get(other, ())]
    killed = {location for point in killers for location in killed_by(graph.nodes[view.node_at[point]])}
    yield from _number("number of locations killed in the kill's step", len(killed), least=0)
    yield "kill stands beside the path" if block in region else "kill stands on the path"
    yield f"gate begins with {graph.nodes[entry].op}"
    yield from _number("gate's loop depth", len(loops[entry]), least=0)
    if block not in region:
        return
    # For each block on the way, the least that a way to it must take: back edges, and edges far from either end.
    costs, pending = {block: (0, 1, 1)}, [block]
    for source in pending:
        for to in [to for to in flow.successors[source] if to in region and to != entry]:
            sources = _sources(graph, to) or [source]
            back_edges, first, last = costs[source]
            if graph.nodes[to].op == "merge":
                first, last = max(first, sources.index(source) + 1), max(last, len(sources) - sources.index(source))
            cost = back_edges + flow.dominates(to, source), first, last
            if (least := _least(cost, costs.get(to, cost))) != costs.get(to):
                costs[to] = least
                pending.append(to)
    sources = _sources(graph, entry)[entry in region :]
    yield from _edges("back edge onto the path" if entry in region else "merge edge onto the path", sources, costs)
    if arriving := [costs[source] for source in sources if source in costs]:
        back_edges, first, last = _least(*arriving)
        yield from _number("number of back edges on the kill's way to the gate", back_edges, least=0)
        yield from _number("latest merge edge on the kill's way to the gate", first)
        yield from _number("earliest merge edge on the kill's way to the gate from the end", last)


def _least(*costs: tuple[int, int, int]) -> tuple[int, int, int]:
    back_edges, first, last = map(min, zip(*costs, strict=True))
    return back_edges, first, last
