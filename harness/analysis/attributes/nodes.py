"""What the read, its last access and the kill are, what they share, and what uses them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

from harness.analysis.attributes.words import MANY, count, number, rank, shared
from oracles.graph import ANY, Graph, Node, killed_by
from oracles.graph_view import view_of
from oracles.ops import FIXED, PHIS, PROXIES


@shared
def of_kill(graph: Graph, killer: int) -> Iterator[str]:
    yield f"kill is by {graph.nodes[killer].op}"
    yield from _of_effect(graph, "kill", killer)


def of_read(graph: Graph, read: int) -> Iterator[str]:
    node = graph.nodes[read]
    yield "read has no guard" if node.guard is None else "read has a guard"
    constant = all(graph.nodes[source].op == "const" for source in node.inputs)
    yield "read's address is constant" if constant else "read's address is computed"
    yield from _of_operands(graph, "read", read)
    users = graph.derived(_users).get(read, [])
    for user in users:
        yield from (f"read is used by {user.op}", f"read is used by a {_sort_of(user)} node")
    yield from number("number of the read's users", len(users))
    for user in reached(graph, read):
        yield f"read reaches {user.op}"
        yield from [f"read reaches {user.op} of {graph.nodes[user.merge].op}"] if user.merge is not None else ()
    if node.last_access is not None:
        yield f"last access is {graph.nodes[node.last_access].op}"
        yield from _of_effect(graph, "last access", node.last_access)


def of_pair(graph: Graph, read: int, killer: int) -> Iterator[str]:
    nodes, access = graph.nodes, graph.nodes[read].last_access
    effects = {"kill": killer} if access is None else {"last access": access, "kill": killer}
    for whose, id in effects.items():
        listed = nodes[id].kills
        if places := [place for place, killed in enumerate(listed) if killed in (nodes[read].location, ANY)]:
            yield from rank(f"place in the {whose}'s list", places[0], places[0], len(listed))
            yield from number(f"length of the {whose}'s list", len(listed))
    parts = {whose: _parts(graph, id) for whose, id in {"read": read, **effects}.items()}
    for (one, ours), (other, theirs) in combinations(parts.items(), 2):
        for part in ours.keys() & theirs.keys():
            yield f"{one} and {other} {'share' if ours[part] == theirs[part] else 'differ in'} {part}"
    yield "kill needs the read" if nodes[killer] in reached(graph, read) else "kill does not need the read"


@lru_cache(maxsize=1)
def reached(graph: Graph, read: int) -> list[Node]:
    """The nodes that need the read by any edge, as far as the first fixed node or phi on each way."""
    view, found = graph.derived(view_of), {read: graph.nodes[read]}
    for node in (pending := [graph.nodes[read]]):
        if node.id not in view.point or node.id in view.proxies:
            further = [each for each in graph.derived(_needers).get(node.id, ()) if each.id not in found]
            found.update((each.id, each) for each in further)
            pending += further
    return pending[1:]


@shared
def _of_effect(graph: Graph, whose: str, id: int) -> Iterator[str]:
    node = graph.nodes[id]
    yield f"{whose} has no state" if node.state is None else f"{whose} has a state"
    if node.state is not None:
        yield from count(f"number of values in the {whose}'s state", len(graph.nodes[node.state].inputs), least=0)
    yield f"{whose} is of any" if ANY in killed_by(node) else f"{whose} is not of any"
    yield from _of_operands(graph, whose, id)


def _of_operands(graph: Graph, whose: str, id: int) -> Iterator[str]:
    yield from number(f"number of the {whose}'s operands", len(graph.nodes[id].inputs), least=0)
    for place, operand in _operands(graph, id, f"{whose}'s "):
        yield f"{place} is {operand.op}"
        if operand.op != "const":
            yield from (f"{place} is computed", f"{place} is {_sort_of(operand)}")
        yield from [f"{place} has type {operand.type}"] if operand.type else ()
    yield f"{whose}'s value is {'used' if graph.derived(_users).get(id) else 'unused'}"


def _operands(graph: Graph, id: int, whose: str = "") -> Iterator[tuple[str, Node]]:
    """Two levels deep, since an address has a base and an index."""
    for position, source in enumerate(graph.nodes[id].inputs[:MANY], 1):
        yield (place := f"{whose}operand {position}"), graph.nodes[source]
        for inner_position, inner in enumerate(graph.nodes[source].inputs[:MANY], 1):
            yield f"operand {inner_position} of {place}", graph.nodes[inner]


def _sort_of(node: Node) -> str:
    return "joining" if node.op in PHIS | PROXIES else "fixed" if node.op in FIXED else "floating"


def _parts(graph: Graph, id: int) -> dict[str, object]:
    node = graph.nodes[id]
    parts = {"op": node.op, "location": node.location, "list": node.kills, "guard": node.guard}
    return {name: part for name, part in parts.items() if part} | dict(_operands(graph, id))


def _users(graph: Graph) -> dict[int, list[Node]]:
    users: dict[int, list[Node]] = {}
    for node in graph.nodes.values():
        for source in dict.fromkeys(node.inputs):
            users.setdefault(source, []).append(node)
    return users


def _needers(graph: Graph) -> dict[int, list[Node]]:
    needers = {source: [*users] for source, users in graph.derived(_users).items()}
    for node in graph.nodes.values():
        for source in (node.guard, node.state):
            if source is not None:
                needers.setdefault(source, []).append(node)
    return needers
