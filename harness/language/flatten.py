"""The first step of lowering: a program as straight-line pieces and jumps, with its true loops marked.

A loop statement whose end is never reached is no loop, and a piece that cannot reach a loop's back edge lies
outside it, wherever it stands in the source. Helpers are inlined. A cleanup, be it a `finally` or the release of a
monitor, is copied to each way out of what it protects, and once more for all exceptions.
"""

from collections.abc import Callable
from functools import partial
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.expansion import Expansion, Handler, default, primitive
from harness.language.jumps import Scope, target
from harness.language.pieces import Let, Piece, Pieces, Value
from harness.language.tree import Body, Compare, Const, Local, Program


def flatten(program: Program) -> list[Piece]:
    """The reachable pieces, each after those that jump forwards to it."""
    flattener = _Flattener(program)
    flattener.body(program.body, _Around())
    flattener.give(Const(0), _Around())
    return flattener.pieces.finish()


class _Around(Struct, frozen=True):
    """What a statement lies in, within its own function, outermost first."""

    scopes: tuple[Scope, ...] = ()
    #: For each scope, where `break` and `continue` go, and how many of the cleanups lie outside it.
    targets: tuple[tuple[Piece, Piece, int], ...] = ()
    #: Each adds a copy of itself, and comes with the handler that is in force while it runs.
    cleanups: tuple[tuple[Callable[[], None], Handler | None], ...] = ()
    #: In a helper, where `return` goes and the local that takes its value.
    caller: tuple[Piece, str] | None = None

    def within(self, scope: Scope, after: Piece, again: Piece) -> "_Around":
        targets = *self.targets, (after, again, len(self.cleanups))
        return _Around((*self.scopes, scope), targets, self.cleanups, self.caller)


class _Flattener:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.pieces = Pieces()
        self.terms = Expansion(program, self.pieces)
        self.numbers = count()

    def fresh(self) -> str:
        return f"#k{next(self.numbers)}"

    def body(self, body: Body, around: _Around) -> None:
        pieces, terms = self.pieces, self.terms
        for statement in body:
            if pieces.current is None:
                return
            terms.temporaries = 0
            match statement:
                case tree.Assign():
                    pieces.add(Let(statement.name + terms.suffix, terms.whole(statement.value)))
                case tree.Write() if all(
                    map(terms.is_plain, (statement.address, statement.value, *(statement.state or ())))
                ):
                    pieces.add(statement)
                case tree.If() | tree.Switch():
                    inner, after = tree.bodies(statement), Piece()
                    if isinstance(statement, tree.If):
                        arms = self.test(statement.condition)
                    else:
                        arms = pieces.split(primitive("switch", terms.whole(statement.value)), len(inner))
                    for arm, code in zip(arms, inner, strict=True):
                        pieces.enter(arm)
                        self.body(code, around)
                        pieces.jump(after)
                    pieces.enter(after)
                case tree.Invoke():
                    pieces.add(Let(None, terms.whole(statement.call)))
                case tree.Return():
                    self.give(terms.whole(statement.value), around)
                case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For():
                    self.loop(statement, around)
                case tree.Break() | tree.Continue():
                    self.escape(statement, around)
                case tree.Block():
                    after = Piece()
                    self.body(statement.body, around.within(statement, after, after))
                    pieces.jump(after)
                    pieces.enter(after)
                case tree.Write() | tree.StoreField() | tree.StoreElement() | tree.Copy() | tree.Fill():
                    terms.store(statement)
                case tree.Apply():
                    self.inline(statement)
                case tree.Throw():
                    terms.throw(terms.whole(statement.code))
                case tree.TryCatch():
                    self.catching(statement, around)
                case tree.TryFinally():
                    self.protected(
                        statement.body, partial(self.body, statement.cleanup, around), around, can_resume=True
                    )
                case tree.Synchronized():
                    self.synchronized(statement, around)
                case _:
                    raise NotImplementedError(f"{type(statement).__name__} is not lowered yet")

    def test(self, condition: Compare) -> list[Piece]:
        """The pieces for where it holds and where it does not."""
        self.terms.temporaries = 0
        arms = self.pieces.split(primitive("if", self.terms.whole(condition)), 2)
        return arms[::-1] if condition.negated else arms

    def give(self, value: Value, around: _Around) -> None:
        if around.caller or around.cleanups:
            name = around.caller[1] if around.caller else self.fresh()
            self.pieces.add(Let(name, value))
            self.clean_up(around, 0)
            value = Local(name)
        if around.caller:
            self.pieces.jump(around.caller[0])
        else:
            self.pieces.leave(primitive("return", value))

    def escape(self, jump: tree.Break | tree.Continue, around: _Around) -> None:
        position = target(jump, around.scopes)
        assert position is not None, "the program has a stray jump"
        after, again, outside = around.targets[position]
        self.clean_up(around, outside)
        if isinstance(jump, tree.Break):
            self.pieces.jump(after)
        else:
            self.pieces.jump(again, back=isinstance(around.scopes[position], (tree.Repeat, tree.While)))

    def clean_up(self, around: _Around, outside: int) -> None:
        inner = self.terms.handler
        for cleanup, self.terms.handler in reversed(around.cleanups[outside:]):
            cleanup()
        self.terms.handler = inner

    def loop(self, loop: tree.Loop, around: _Around) -> None:
        pieces, terms = self.pieces, self.terms
        header, after = Piece(), Piece()
        counter = Local(f"#{len(around.scopes)}")
        if isinstance(loop, tree.Repeat):
            pieces.add(Let(counter.name + terms.suffix, terms.whole(loop.count)))
        elif isinstance(loop, tree.For):
            counter = Local(loop.name)
            pieces.add(Let(counter.name + terms.suffix, terms.whole(loop.start)))
        pieces.jump(header)
        pieces.enter(header)
        if isinstance(loop, tree.Repeat):
            self.stay_if(Compare("less", Const(0), counter), after)
            self.step(counter, "sub", 1)
        elif isinstance(loop, tree.For):
            self.stay_if(Compare("less", counter, loop.stop, swapped=loop.step < 0), after)
        elif isinstance(loop, tree.While) and loop.condition:
            self.stay_if(loop.condition, after)
        again = Piece() if isinstance(loop, (tree.DoWhile, tree.For)) else header
        self.body(loop.body, around.within(loop, after, again))
        if again is not header:
            pieces.jump(again)
            pieces.enter(again)
        if isinstance(loop, tree.DoWhile):
            self.stay_if(loop.condition, after)
        elif isinstance(loop, tree.For):
            self.step(counter, "add", loop.step)
        pieces.jump(header, back=True)
        pieces.enter(after)

    def step(self, counter: Local, op: tree.Operator, by: int) -> None:
        self.pieces.add(Let(counter.name + self.terms.suffix, self.terms.whole(tree.Binary(op, counter, Const(by)))))

    def stay_if(self, condition: Compare, after: Piece) -> None:
        stay, leave = self.test(condition)
        self.pieces.enter(leave)
        self.pieces.jump(after)
        self.pieces.enter(stay)

    def inline(self, apply: tree.Apply) -> None:
        pieces, terms = self.pieces, self.terms
        helper = next(helper for helper in self.program.helpers if helper.name == apply.helper)
        values = {local: default(local.type) for local in mentions.locals_of(helper.body)}
        values.update(zip(helper.parameters, map(terms.value, apply.arguments), strict=True))
        # No helper applies itself, so its name is enough to set its locals apart.
        outer, terms.suffix = terms.suffix, f"#{helper.name}"
        for local, value in values.items():
            pieces.add(Let(local.name + terms.suffix, value))
        after, result = Piece(), "#result" + terms.suffix
        around = _Around(caller=(after, result))
        self.body(helper.body, around)
        self.give(default(helper.type), around)
        pieces.enter(after)
        terms.suffix = outer
        if apply.name is not None:
            pieces.add(Let(apply.name + outer, Local(result)))

    def catching(self, statement: tree.TryCatch, around: _Around) -> None:
        name = self.fresh() if statement.name is None else statement.name + self.terms.suffix
        handler, after = Handler(Piece(), name, can_resume=True), Piece()
        self.handled(statement.body, handler, around)
        self.pieces.jump(after)
        self.pieces.enter(handler.piece)
        self.body(statement.handler, around)
        self.pieces.jump(after)
        self.pieces.enter(after)

    def synchronized(self, statement: tree.Synchronized, around: _Around) -> None:
        lock, outer = Local(self.fresh()), self.terms.handler
        self.pieces.add(Let(lock.name, self.terms.value(statement.lock)))
        self.terms.check_null(statement.lock, lock)
        self.pieces.add(Let(None, primitive("monitor_enter", lock)))
        unlock = partial(self.pieces.add, Let(None, primitive("monitor_exit", lock)))
        self.protected(statement.body, unlock, around, can_resume=outer is not None and outer.can_resume)

    def protected(self, body: Body, cleanup: Callable[[], None], around: _Around, can_resume: bool) -> None:
        handler, after = Handler(Piece(), self.fresh(), can_resume), Piece()
        self.handled(body, handler, replace(around, cleanups=(*around.cleanups, (cleanup, self.terms.handler))))
        cleanup()
        self.pieces.jump(after)
        self.pieces.enter(handler.piece)
        cleanup()
        self.terms.throw(Local(handler.code))
        self.pieces.enter(after)

    def handled(self, body: Body, handler: Handler, around: _Around) -> None:
        outer, self.terms.handler = self.terms.handler, handler
        self.body(body, around)
        self.terms.handler = outer
