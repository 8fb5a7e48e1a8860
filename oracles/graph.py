"""The one graph type. Nodes are immutable, so graphs share them; `ops` gives each op's fields."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final, Literal, TypeVar, assert_never

from msgspec import Struct, field

from oracles.classes import Class
from oracles.ops import OPS, Opcode
from oracles.types import TYPES, Type

ANY: Final = "any"
FINAL: Final = "final"

Strategy = Literal["earliest", "latest", "latest-out-of-loops"]
STRATEGIES: Final[tuple[Strategy, ...]] = ("earliest", "latest", "latest-out-of-loops")

Form = Literal["open", "memory-proxies", "closed", "floating-writes", "irreducible", "irreducible-floating-writes"]
# These differ in their proxies. Any scheduler gets them unless it says otherwise.
FORMS: Final[tuple[Form, ...]] = ("open", "memory-proxies", "closed")
# These are open graphs of version 4. Each has the forms that a scheduler must have declared to get it.
DECLARED_FORMS: Final[dict[Form, frozenset[Form]]] = {
    "floating-writes": frozenset({"floating-writes"}),
    "irreducible": frozenset({"irreducible"}),
    "irreducible-floating-writes": frozenset({"irreducible", "floating-writes"}),
}
ALL_FORMS: Final = (*FORMS, *DECLARED_FORMS)

# Each block, named by its beginning node, with its nodes in execution order.
Schedule = dict[int, list[int]]


class SplitSchedule(Schedule):
    """A schedule that may list a floating node more than once. Each listing is a copy, which computes it again."""

    def __eq__(self, other: object) -> bool:
        # The same lists are a fault in a plain schedule, so the two must not pass for each other.
        return isinstance(other, SplitSchedule) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


T = TypeVar("T")


class Node(Struct, frozen=True, gc=False, repr_omit_defaults=True):
    """One node. Edges are node ids; a field that the op does not have is empty or None."""

    id: int
    op: Opcode
    inputs: tuple[int, ...] = ()
    next: tuple[int, ...] = ()
    ends: tuple[int, ...] = ()
    location: str | None = None
    kills: tuple[str, ...] = ()
    last_access: int | None = None
    guard: int | None = None
    state: int | None = None
    anchor: int | None = None
    merge: int | None = None
    exit: int | None = None
    loop: int | None = None
    index: int | None = None
    value: int | None = None
    replaces: tuple[int, ...] = field(default=(), name="from")
    throws: int | None = None
    type: Type | None = None
    nullable: bool | None = None
    name: str | None = None
    source: str | None = None
    references: int | None = None
    text: str | None = None
    classes: tuple[Class, ...] = ()
    irreducible: bool | None = None


def killed_by(node: Node) -> tuple[str, ...]:
    """The locations that the node's row says it kills."""
    match killed := OPS[node.op].kills:
        case "location":
            return (str(node.location), *node.kills)
        case "kills":
            return node.kills
        case "any":
            return (ANY,)
        case "nothing":
            return ()
        case _:
            assert_never(killed)


class Graph:
    """Nodes by id. A graph never changes, so what is derived from it is computed once."""

    __slots__ = ("_derived", "form", "nodes")

    def __init__(self, nodes: Mapping[int, Node] | Iterable[Node], form: Form = "closed") -> None:
        self.nodes: Mapping[int, Node] = nodes if isinstance(nodes, Mapping) else {node.id: node for node in nodes}
        #: Another form than `closed` says that proxies were taken out on purpose.
        self.form: Form = form
        self._derived: dict[object, Any] = {}

    def derived(self, analysis: Callable[["Graph"], T]) -> T:
        """`analysis(self)`, remembered for as long as the graph lives."""
        if analysis not in self._derived:
            self._derived[analysis] = analysis(self)
        result: T = self._derived[analysis]
        return result

    def __reduce__(self) -> tuple[type["Graph"], tuple[Mapping[int, Node], Form]]:
        return Graph, (self.nodes, self.form)

    def __repr__(self) -> str:
        return f"Graph({list(self.nodes.values())})"


def forms_needed(graph: Graph) -> frozenset[Form]:
    """What a scheduler must have declared to be given the graph. Ask it as `graph.derived(forms_needed)`."""
    needed: set[Form] = set()
    for node in graph.nodes.values():
        if node.irreducible:
            needed.add("irreducible")
        elif node.op == "floating_write" or node.op == "memory_use":
            needed.add("floating-writes")
    return frozenset(needed)


def version_of(graph: Graph) -> int:
    """The oldest version of the format that can hold the graph. Ask it as `graph.derived(version_of)`."""
    if graph.derived(forms_needed):
        return 4
    nodes, version = graph.nodes, 1
    for node in nodes.values():
        since = _SINCE.get(node.op)
        if since == 3 or node.classes or node.type in _NEWEST_TYPES:
            return 3
        if since == 2 or node.type or node.nullable or node.references or (node.kills and node.op == "write"):
            version = 2
        elif node.guard is not None or node.op == "anchor":
            held = node.inputs if node.guard is None else (node.guard,)
            if any(id in nodes and nodes[id].op != "guard" for id in held):
                version = 2
    return version


_SINCE: Final = {op: row.since for op, row in OPS.items()}
_NEWEST_TYPES: Final = frozenset(name for name, row in TYPES.items() if row.feature)
