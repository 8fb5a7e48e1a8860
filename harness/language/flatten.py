"""The first step of lowering: a program as straight-line pieces and jumps, with its true loops marked.

A loop statement whose end is never reached is no loop, and a piece that cannot reach a loop's back edge lies
outside it, wherever it stands in the source.
"""

from harness.language import tree
from harness.language.jumps import Scope, target
from harness.language.tree import Assign, Body, Compare, Const, Local, Program, Term

Simple = Assign | tree.Write | tree.Invoke


class Piece:
    """Statements, then a return (no successor), a jump (one) or a split (more) on `operand`."""

    __slots__ = ("assigned", "back_edges", "entries", "loops", "operand", "statements", "successors")

    def __init__(self) -> None:
        self.statements: list[Simple] = []
        self.operand: Term = Const(0)
        self.successors: list[Piece] = []
        self.entries: list[Piece] = []
        self.back_edges: list[Piece] = []
        #: The headers of the loops around this piece, outermost first.
        self.loops: tuple[Piece, ...] = ()
        #: For a header, the locals that its loop assigns.
        self.assigned: set[str] = set()


def flatten(program: Program) -> list[Piece]:
    """The reachable pieces, each after those that jump forwards to it."""
    flattener = _Flattener()
    flattener.body(program.body)
    for header in flattener.pieces:
        if header.back_edges:
            _mark_loop(header)
    return flattener.pieces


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
        header.assigned.update([s.name for s in piece.statements if isinstance(s, Assign)])


class _Flattener:
    def __init__(self) -> None:
        self.pieces = [Piece()]
        #: None where control cannot be.
        self.current: Piece | None = self.pieces[0]
        self.scopes: list[Scope] = []
        #: For each scope, where `break` and `continue` go.
        self.targets: list[tuple[Piece, Piece]] = []

    def enter(self, piece: Piece) -> None:
        self.current = piece if piece.entries else None
        if piece.entries:
            self.pieces.append(piece)

    def jump(self, to: Piece, back: bool = False) -> None:
        if self.current:
            self.current.successors = [to]
            (to.back_edges if back else to.entries).append(self.current)
            self.current = None

    def split(self, operand: Term, ways: int) -> list[Piece]:
        arms = [Piece() for _ in range(ways)]
        if self.current:
            self.current.operand, self.current.successors = operand, arms
            for arm in arms:
                arm.entries.append(self.current)
        return arms

    def body(self, body: Body) -> None:
        for statement in body:
            if self.current is None:
                return
            match statement:
                case Assign() | tree.Write() | tree.Invoke():
                    self.current.statements.append(statement)
                case tree.Return():
                    self.current.operand, self.current = statement.value, None
                case tree.Break() | tree.Continue():
                    position = target(statement, self.scopes)
                    assert position is not None, "the program has a stray jump"
                    after, again = self.targets[position]
                    if isinstance(statement, tree.Break):
                        self.jump(after)
                    else:
                        self.jump(again, back=not isinstance(self.scopes[position], tree.DoWhile))
                case tree.If() | tree.Switch():
                    inner = tree.bodies(statement)
                    after = Piece()
                    for arm, code in zip(self.split(tree.operands(statement)[0], len(inner)), inner, strict=True):
                        self.enter(arm)
                        self.body(code)
                        self.jump(after)
                    self.enter(after)
                case tree.Block():
                    after = Piece()
                    self.scoped(statement, after, after)
                    self.jump(after)
                    self.enter(after)
                case tree.Repeat() | tree.While() | tree.DoWhile():
                    self.loop(statement, self.current)
                case _:
                    raise NotImplementedError(f"{type(statement).__name__} cannot be lowered yet")

    def scoped(self, scope: Scope, after: Piece, again: Piece) -> None:
        self.scopes.append(scope)
        self.targets.append((after, again))
        self.body(scope.body)
        del self.scopes[-1], self.targets[-1]

    def loop(self, loop: tree.Repeat | tree.While | tree.DoWhile, before: Piece) -> None:
        header, after = Piece(), Piece()
        counter = f"#{len(self.scopes)}"  # No program can spell this name.
        if isinstance(loop, tree.Repeat):
            before.statements.append(Assign(counter, loop.count))
        self.jump(header)
        self.enter(header)
        if isinstance(loop, tree.DoWhile):
            test = Piece()
            self.scoped(loop, after, test)
            self.jump(test)
            self.enter(test)
            self.stay_if(loop.condition, after)
        else:
            if isinstance(loop, tree.Repeat):
                stay = self.stay_if(Compare("less", Const(0), Local(counter)), after)
                stay.statements.append(Assign(counter, tree.Binary("sub", Local(counter), Const(1))))
            elif loop.condition:
                self.stay_if(loop.condition, after)
            self.scoped(loop, after, header)
        self.jump(header, back=True)
        self.enter(after)

    def stay_if(self, condition: Compare, after: Piece) -> Piece:
        stay, leave = self.split(condition, 2)
        self.enter(leave)
        self.jump(after)
        self.enter(stay)
        return stay
