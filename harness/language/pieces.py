"""What lies between a program and its graph: straight-line pieces, and the jumps and splits that join them."""

from msgspec import Struct

from harness.language import tree
from harness.language.tree import Term
from oracles.graph import Node


class Primitive(Struct, frozen=True):
    """One node of the graph, still without its id and its edges."""

    template: Node
    operands: tuple["Value", ...] = ()
    state: tuple["Value", ...] | None = None
    #: A condition for it to get a `guard` of.
    guard: "Value | None" = None
    #: Whether it hangs on the check that comes just before it.
    is_checked: bool = False


# A term here is of version 1, and lowers as it stands.
Value = Term | Primitive


class Let(Struct, frozen=True):
    """Computes a value, and assigns it to a local if there is a name."""

    name: str | None
    value: Value


Simple = Let | tree.Write
# The local in which an `invoke` leaves its result or its exception. No program can spell a name with a `#`.
INVOKED = "#invoked"


class Piece:
    """Statements, then a jump to the one successor, or else the node `last`: a split or a way out."""

    __slots__ = ("assigned", "back_edges", "entries", "last", "loops", "statements", "successors")

    def __init__(self) -> None:
        self.statements: list[Simple] = []
        self.last: Primitive | None = None
        self.successors: list[Piece] = []
        self.entries: list[Piece] = []
        self.back_edges: list[Piece] = []
        #: The headers of the loops around this piece, outermost first.
        self.loops: tuple[Piece, ...] = ()
        #: For a header, the locals that its loop assigns.
        self.assigned: set[str] = set()


class Pieces:
    """Pieces in the making. What is added where control cannot be is dropped."""

    def __init__(self) -> None:
        self.all = [Piece()]
        self.current: Piece | None = self.all[0]

    def add(self, statement: Simple) -> None:
        if self.current:
            self.current.statements.append(statement)

    def enter(self, piece: Piece) -> None:
        self.current = piece if piece.entries else None
        if piece.entries:
            self.all.append(piece)

    def jump(self, to: Piece, back: bool = False) -> None:
        if self.current:
            self.current.successors = [to]
            (to.back_edges if back else to.entries).append(self.current)
            self.current = None

    def split(self, last: Primitive, ways: int) -> list[Piece]:
        arms = [Piece() for _ in range(ways)]
        if self.current:
            self.current.last, self.current.successors = last, arms
            for arm in arms:
                arm.entries.append(self.current)
        return arms

    def leave(self, last: Primitive) -> None:
        if self.current:
            self.current.last, self.current = last, None

    def finish(self) -> list[Piece]:
        for header in self.all:
            if header.back_edges:
                _mark_loop(header)
        return self.all


def _mark_loop(header: Piece) -> None:
    members, stack = {header}, list(header.back_edges)
    while stack:
        piece = stack.pop()
        if piece not in members:
            members.add(piece)
            stack += piece.entries
            stack += piece.back_edges
    for piece in members:
        piece.loops += (header,)
        header.assigned.update([s.name for s in piece.statements if isinstance(s, Let) and s.name])
