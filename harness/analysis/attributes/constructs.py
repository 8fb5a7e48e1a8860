"""The loops, branches and exits around the kill, the read and its uses, and those that part them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from harness.analysis.attributes.nodes import reached
from harness.analysis.attributes.words import MANY, count, number, rank, shared
from harness.analysis.hazards import CONTEXT_DEPTH, Hazards
from harness.analysis.nesting import NestLevel, nests
from oracles.graph import Graph
from oracles.graph_view import view_of


@shared
def of_kill(graph: Graph, killer: int) -> Iterator[str]:
    nest = _nest_of(graph, killer)
    yield from number("number of constructs around the kill", len(nest), least=0)
    for level, construct in enumerate(nest[:CONTEXT_DEPTH], 1):
        yield f"construct {level} around the kill is {construct.kind}"
        if construct.arms > 1:
            yield from rank(f"kill's arm of construct {level}", construct.arm - 1, construct.arm - 1, construct.arms)
    for construct in nest:
        yield f"kill is inside {construct.kind}"
        if construct.arms > 1:
            yield f"kill is inside arm {min(construct.arm, MANY)} of {construct.kind}"
    for inner, outer in combinations(nest, 2):
        yield f"kill is inside {inner.kind} inside {outer.kind}"
    yield from _of_nest(graph, "around the kill", nest)


def of_pair(graph: Graph, read: int, killer: int) -> Iterator[str]:
    """The read counts as standing where its last access or its guard holds it, whichever is deeper."""
    view, around, node = graph.derived(view_of), graph.derived(nests), graph.nodes[read]
    anchor = None if node.guard is None else graph.nodes[node.guard].anchor
    pins = [_nest_of(graph, pin) for pin in (node.last_access, anchor) if pin is not None and pin in view.point]
    around_read, around_kill = max(pins, key=len, default=()), _nest_of(graph, killer)
    between = tuple([each for each in around_kill if each not in around_read])
    shared = around_kill[len(between) :]
    yield from _of_nest(graph, "around the read", around_read)
    yield from _of_nest(graph, "between read and kill", between)
    yield from _of_nest(graph, "around read and kill", shared)
    if (limit := graph.derived(Hazards).limit.get(read)) is not None:
        yield from _of_nest(graph, "around the use", around[view.block_at[limit]])
    with_uses = {each for block in _blocks_of_uses(graph, read) for each in around[block]}
    for where, nest in (("between read and kill", between), ("around read and kill", shared)):
        for level, construct in enumerate(nest[:CONTEXT_DEPTH], 1):
            yield f"construct {level} {where} has {'a' if construct in with_uses else 'no'} use"


def _nest_of(graph: Graph, fixed: int) -> tuple[NestLevel, ...]:
    view = graph.derived(view_of)
    return graph.derived(nests)[view.block_at[view.point[fixed]]]


def _blocks_of_uses(graph: Graph, read: int) -> Iterator[int]:
    """A phi uses each input at the end of its predecessor."""
    view, users = graph.derived(view_of), reached(graph, read)
    values = {read, *(user.id for user in users if user.id not in view.phis)}
    for user in users:
        if user.id in view.phis:
            edges = zip(user.inputs, view.phis[user.id][1], strict=True)
            yield from (block for source, block in edges if source in values)
        elif user.id in view.point and user.id not in view.proxies:
            yield view.block_at[view.point[user.id]]


@shared
def _of_nest(graph: Graph, where: str, nest: Sequence[NestLevel]) -> Iterator[str]:
    """The constructs come from the inside out."""
    yield from number(f"depth {where}", len(nest), least=0)
    for level, construct in enumerate(nest, 1):
        for kind in _kinds(graph, construct):
            yield f"{kind} {where}"
            yield from [f"{kind} is construct {level} {where}"] * (level <= CONTEXT_DEPTH)
            yield from [f"{kind} is outermost {where}"] * (level == len(nest))
    for inner, outer in pairwise(nest):
        yield from (f"{one} directly in {other} {where}" for one in _families(inner) for other in _families(outer))
    depths = Counter([family for construct in nest for family in _families(construct)])
    for family in ("loop", "exit", "if", "switch", "branch"):
        yield from count(f"{family} depth {where}", depths[family], least=0)


def _families(construct: NestLevel) -> list[str]:
    return [construct.kind, "branch"] if construct.kind in ("if", "switch") else [construct.kind]


@shared
def _kinds(graph: Graph, construct: NestLevel) -> Iterator[str]:
    """All that can be said of one construct."""
    arm, arms = construct.arm, construct.arms
    sizes = {"arms": arms}
    if construct.kind == "loop":
        exits = sum(graph.nodes[block].loop == construct.block for block in graph.derived(view_of).flow.order)
        sizes = {"exits": exits, "back edges": len(graph.nodes[construct.block].ends) - 1}
    for family in _families(construct):
        yield family
        for parts, size in sizes.items():
            yield from (each.replace(" is ", " of ") + f" {parts}" for each in count(family, size))
        if arms > 1:
            yield from (f"arm {min(arm, MANY)} of {family}", f"{'last' if arm == arms else 'early'} arm of {family}")
            yield from [f"later arm of {family}"] * (arm > 1)
            yield from [f"middle arm of {family}"] * (1 < arm < arms)
            yield from (f"arm {least} or later of {family}" for least in range(3, min(arm, MANY) + 1))
