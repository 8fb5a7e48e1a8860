"""A program's statements as basic blocks, with its loops marked.

A loop statement whose end is never reached is no loop, and a block that cannot reach a loop's back edge lies
outside it, wherever it stands in the source. Helpers are inlined, and a virtual call becomes tests of its
receiver's class. A cleanup, be it a `finally` or the release of a monitor, is copied to each way out of what it
protects, and once more for all exceptions.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.jumps import Scope, target
from harness.language.lowering.blocks import BasicBlock, BlockBuilder, Let, Operand
from harness.language.lowering.expressions import Expressions, Handler, default, primitive
from harness.language.methods import devirtualized
from harness.language.tree import Body, Compare, Const, Local, Program
from oracles.operations import operation


def basic_blocks(program: Program) -> list[BasicBlock]:
    """The reachable blocks, each after those that jump forwards to it."""
    statements = _Statements(program)
    statements.body(program.body, _Context())
    statements.return_(Const(0), _Context())
    return statements.blocks.finish()


class _Context(Struct, frozen=True):
    """The constructs around a statement, within its own function, outermost first."""

    scopes: tuple[Scope, ...] = ()
    #: For each scope, where `break` and `continue` go, and how many of the cleanups lie outside it.
    targets: tuple[tuple[BasicBlock, BasicBlock, int], ...] = ()
    #: Each adds a copy of itself, and comes with the handler that is in force while it runs.
    cleanups: tuple[tuple[Callable[[], None], Handler | None], ...] = ()
    #: In a helper, where `return` goes and the local that takes its value.
    caller: tuple[BasicBlock, str] | None = None

    def within(self, scope: Scope, after: BasicBlock, again: BasicBlock) -> "_Context":
        targets = *self.targets, (after, again, len(self.cleanups))
        return _Context((*self.scopes, scope), targets, self.cleanups, self.caller)


class _Statements:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.blocks = BlockBuilder()
        self.terms = Expressions(program, self.blocks)
        self.numbers = count()

    def fresh(self) -> str:
        return f"#k{next(self.numbers)}"

    def body(self, body: Body, context: _Context) -> None:
        blocks, terms = self.blocks, self.terms
        for statement in body:
            if blocks.current is None:
                return
            terms.temporaries = 0
            match statement:
                case tree.Assign():
                    blocks.add(Let(statement.name + terms.suffix, terms.root(statement.value)))
                case tree.Write() if all(map(terms.is_of_version_1, tree.operands(statement))):
                    blocks.add(statement)
                case tree.If() | tree.Switch():
                    inner, after = tree.bodies(statement), BasicBlock()
                    if isinstance(statement, tree.If):
                        arms = self.test(statement.condition)
                    else:
                        arms = blocks.split(primitive("switch", terms.root(statement.value)), len(inner))
                    for arm, code in zip(arms, inner, strict=True):
                        blocks.enter(arm)
                        self.body(code, context)
                        blocks.jump(after)
                    blocks.enter(after)
                case tree.Invoke():
                    blocks.add(Let(None, terms.root(statement.call)))
                case tree.Return():
                    self.return_(terms.root(statement.value), context)
                case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For():
                    self.loop(statement, context)
                case tree.Break() | tree.Continue():
                    self.escape(statement, context)
                case tree.Block():
                    after = BasicBlock()
                    self.body(statement.body, context.within(statement, after, after))
                    blocks.jump(after)
                    blocks.enter(after)
                case tree.Write() | tree.StoreField() | tree.StoreElement() | tree.Copy() | tree.Fill():
                    terms.store(statement)
                case tree.Apply():
                    self.inline(statement)
                case tree.Dispatch():
                    self.dispatch(statement, context)
                case tree.OpStatement():
                    terms.write_view(statement)
                case tree.Throw():
                    terms.throw(terms.root(statement.code))
                case tree.TryCatch():
                    self.catching(statement, context)
                case tree.TryFinally():
                    self.protected(
                        statement.body, partial(self.body, statement.cleanup, context), context, can_resume=True
                    )
                case tree.Synchronized():
                    self.synchronized(statement, context)
                case _:
                    assert_never(statement)

    def test(self, condition: Compare) -> list[BasicBlock]:
        """The blocks for where it holds and where it does not."""
        self.terms.temporaries = 0
        arms = self.blocks.split(primitive("if", self.terms.root(condition)), 2)
        return arms[::-1] if condition.negated else arms

    def return_(self, value: Operand, context: _Context) -> None:
        if context.caller or context.cleanups:
            name = context.caller[1] if context.caller else self.fresh()
            self.blocks.add(Let(name, value))
            self.clean_up(context, 0)
            value = Local(name)
        if context.caller:
            self.blocks.jump(context.caller[0])
        else:
            self.blocks.leave(primitive("return", value))

    def escape(self, jump: tree.Break | tree.Continue, context: _Context) -> None:
        position = target(jump, context.scopes)
        assert position is not None, "the program has a stray jump"
        after, again, outside = context.targets[position]
        self.clean_up(context, outside)
        if isinstance(jump, tree.Break):
            self.blocks.jump(after)
        else:
            self.blocks.jump(again, back=isinstance(context.scopes[position], (tree.Repeat, tree.While)))

    def clean_up(self, context: _Context, outside: int) -> None:
        inner = self.terms.handler
        for cleanup, self.terms.handler in reversed(context.cleanups[outside:]):
            cleanup()
        self.terms.handler = inner

    def loop(self, loop: tree.Loop, context: _Context) -> None:
        blocks, terms = self.blocks, self.terms
        header, after = BasicBlock(), BasicBlock()
        counter = Local(f"#{len(context.scopes)}")
        if isinstance(loop, tree.Repeat):
            blocks.add(Let(counter.name + terms.suffix, terms.root(loop.count)))
        elif isinstance(loop, tree.For):
            counter = Local(loop.name, tree.type_of(loop.start))
            blocks.add(Let(counter.name + terms.suffix, terms.root(loop.start)))
        blocks.jump(header)
        blocks.enter(header)
        if isinstance(loop, tree.Repeat):
            self.stay_if(Compare("less", Const(0), counter), after)
            self.step(counter, "sub", 1)
        elif isinstance(loop, tree.For):
            self.stay_if(Compare("less", counter, loop.stop, swapped=loop.step < 0), after)
        elif isinstance(loop, tree.While) and loop.condition:
            self.stay_if(loop.condition, after)
        again = BasicBlock() if isinstance(loop, (tree.DoWhile, tree.For)) else header
        self.body(loop.body, context.within(loop, after, again))
        if again is not header:
            blocks.jump(again)
            blocks.enter(again)
        if isinstance(loop, tree.DoWhile):
            self.stay_if(loop.condition, after)
        elif isinstance(loop, tree.For):
            self.step(counter, "add", loop.step)
        blocks.jump(header, back=True)
        blocks.enter(after)

    def step(self, counter: Local, op: tree.Operator, by: int) -> None:
        stepped = tree.operation(operation(counter.type, op), (counter, tree.constant(counter.type, by)))
        self.blocks.add(Let(counter.name + self.terms.suffix, self.terms.root(stepped)))

    def stay_if(self, condition: Compare, after: BasicBlock) -> None:
        stay, leave = self.test(condition)
        self.blocks.enter(leave)
        self.blocks.jump(after)
        self.blocks.enter(stay)

    def inline(self, apply: tree.Apply) -> None:
        blocks, terms = self.blocks, self.terms
        helper = next(helper for helper in self.program.helpers if helper.name == apply.helper)
        values = {local: default(local.type) for local in mentions.locals_of(helper.body)}
        values.update(zip(helper.parameters, map(terms.value, apply.arguments), strict=True))
        # No helper applies itself, so its name is enough to set its locals apart.
        outer, terms.suffix = terms.suffix, f"#{helper.name}"
        for local, value in values.items():
            blocks.add(Let(local.name + terms.suffix, value))
        after, result = BasicBlock(), "#result" + terms.suffix
        context = _Context(caller=(after, result))
        self.body(helper.body, context)
        self.return_(default(helper.type), context)
        blocks.enter(after)
        terms.suffix = outer
        if apply.name is not None:
            blocks.add(Let(apply.name + outer, Local(result)))

    def dispatch(self, call: tree.Dispatch, context: _Context) -> None:
        arguments = tuple([Local(self.fresh(), tree.type_of(argument)) for argument in call.arguments])
        for local, argument in zip(arguments, call.arguments, strict=True):
            self.blocks.add(Let(local.name + self.terms.suffix, self.terms.value(argument)))
        self.terms.check_null(call.arguments[0], self.terms.value(arguments[0]))
        self.body(devirtualized(self.program, call, arguments), context)

    def catching(self, statement: tree.TryCatch, context: _Context) -> None:
        name = self.fresh() if statement.name is None else statement.name + self.terms.suffix
        handler, after = Handler(BasicBlock(), name, can_resume=True), BasicBlock()
        self.handled(statement.body, handler, context)
        self.blocks.jump(after)
        self.blocks.enter(handler.block)
        self.body(statement.handler, context)
        self.blocks.jump(after)
        self.blocks.enter(after)

    def synchronized(self, statement: tree.Synchronized, context: _Context) -> None:
        lock, outer = Local(self.fresh()), self.terms.handler
        self.blocks.add(Let(lock.name, self.terms.value(statement.lock)))
        self.terms.check_null(statement.lock, lock)
        self.blocks.add(Let(None, primitive("monitor_enter", lock)))
        unlock = partial(self.blocks.add, Let(None, primitive("monitor_exit", lock)))
        self.protected(statement.body, unlock, context, can_resume=outer is not None and outer.can_resume)

    def protected(self, body: Body, cleanup: Callable[[], None], context: _Context, can_resume: bool) -> None:
        handler, after = Handler(BasicBlock(), self.fresh(), can_resume), BasicBlock()
        self.handled(body, handler, replace(context, cleanups=(*context.cleanups, (cleanup, self.terms.handler))))
        cleanup()
        self.blocks.jump(after)
        self.blocks.enter(handler.block)
        cleanup()
        self.terms.throw(Local(handler.code))
        self.blocks.enter(after)

    def handled(self, body: Body, handler: Handler, context: _Context) -> None:
        outer, self.terms.handler = self.terms.handler, handler
        self.body(body, context)
        self.terms.handler = outer
