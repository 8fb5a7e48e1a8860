"""The form between a program and its graph: basic blocks of instructions on locals."""

from typing import Any

from msgspec import Struct

from harness.language import tree
from harness.language.tree import Term
from oracles.ops import Opcode


class Primitive(Struct, frozen=True):
    """One node of the graph, still without its id and its edges."""

    op: Opcode
    operands: tuple["Operand", ...] = ()
    #: Its other fields, by name.
    fields: dict[str, Any] = {}
    state: tuple["Operand", ...] | None = None
    #: A condition for it to get a `guard` of.
    guard: "Operand | None" = None
    #: Whether its `guard` is the last check or branch before it.
    is_checked: bool = False


# A term here is of version 1, and lowers as it stands.
Operand = Term | Primitive


class Let(Struct, frozen=True):
    """Computes a value, and assigns it to a local if there is a name."""

    name: str | None
    value: Operand


Instruction = Let | tree.Write
# The local in which an `invoke` leaves its result or its exception. No name in a program has a `#`.
INVOKED = "#invoked"


class BasicBlock:
    """Statements, then a jump to the one successor, or else the node `last`: a split or a way out."""

    __slots__ = ("assigned", "back_edges", "last", "loops", "predecessors", "statements", "successors")

    def __init__(self) -> None:
        self.statements: list[Instruction] = []
        self.last: Primitive | None = None
        self.successors: list[BasicBlock] = []
        #: Without the back edges.
        self.predecessors: list[BasicBlock] = []
        self.back_edges: list[BasicBlock] = []
        #: The headers of the loops around this block, outermost first.
        self.loops: tuple[BasicBlock, ...] = ()
        #: For a header, the locals that its loop assigns.
        self.assigned: set[str] = set()


class BlockBuilder:
    """Appends to the current block. Unreachable code is dropped."""

    def __init__(self) -> None:
        self.all = [BasicBlock()]
        self.current: BasicBlock | None = self.all[0]

    def add(self, statement: Instruction) -> None:
        if self.current:
            self.current.statements.append(statement)

    def enter(self, block: BasicBlock) -> None:
        self.current = block if block.predecessors else None
        if block.predecessors:
            self.all.append(block)

    def jump(self, to: BasicBlock, back: bool = False) -> None:
        if self.current:
            self.current.successors = [to]
            (to.back_edges if back else to.predecessors).append(self.current)
            self.current = None

    def split(self, last: Primitive, ways: int) -> list[BasicBlock]:
        arms = [BasicBlock() for _ in range(ways)]
        if self.current:
            self.current.last, self.current.successors = last, arms
            for arm in arms:
                arm.predecessors.append(self.current)
        return arms

    def leave(self, last: Primitive) -> None:
        if self.current:
            self.current.last, self.current = last, None

    def finish(self) -> list[BasicBlock]:
        for header in self.all:
            if header.back_edges:
                _mark_loop(header)
        return self.all


def _mark_loop(header: BasicBlock) -> None:
    members, stack = {header}, list(header.back_edges)
    while stack:
        block = stack.pop()
        if block not in members:
            members.add(block)
            stack += block.predecessors
            stack += block.back_edges
    for block in members:
        block.loops += (header,)
        header.assigned.update([s.name for s in block.statements if isinstance(s, Let) and s.name])
