"""Rewrites a program's own code so that it uses the runtime. Calls and guards become statements, in the same order."""

from itertools import count

from msgspec.structs import replace

from harness.language import tree
from harness.language.spelling.runtime import Runtime, plus
from harness.language.tree import Assign, Body, Compare, Const, Expression, If, Local, Shaped, Statement, Term, Type
from oracles.values import OUT_OF_BOUNDS


class Rewriter:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._temporaries = count()
        #: The result type of the function being rewritten.
        self._type: Type = "int"

    def body(self, body: Body, type: Type) -> Body:
        self._type = type
        out: list[Statement] = []
        for statement in body:
            inner = tuple([self.body(code, type) for code in tree.bodies(statement)])
            self._statement(tree.with_bodies(statement, inner), out)
        return tuple(out)

    def _statement(self, statement: Statement, out: list[Statement]) -> None:
        runtime = self._runtime
        if isinstance(statement, (Assign, tree.For, tree.TryCatch, tree.Apply)) and statement.name is not None:
            statement = replace(statement, name=runtime.name("local", statement.name))
        match statement:
            case tree.Invoke(call):
                self._call(call, None, out)
            case Assign(name, tree.Call() as call):
                self._call(call, name, out)
            case tree.Write(location, address, value, state):
                # A frame state has no place in source, but its values are still computed.
                given = [self._kept(self._value(each, out), out) for each in (address, value, *state)] if state else []
                plain = (
                    replace(statement, address=given[0], value=given[1]) if given else self._operands(statement, out)
                )
                out.append(runtime.store(runtime.cell(location, plain.address), plain.value))
            case tree.StoreField(None, field, value):
                out.append(tree.StoreField(None, runtime.static(field), self._value(value, out)))
            case tree.Apply(helper):
                out.append(replace(self._operands(statement, out), helper=runtime.name("helper", helper)))
                if runtime.fails_by_flag:
                    out.append(If(Compare("equal", runtime.thrown, Const(1)), (self._leave(),)))
            case tree.While(test) | tree.DoWhile(test) | tree.For(stop=test) if test and self._needs_statements(test):
                self._loop(statement, out)
            case _:
                out.append(self._operands(statement, out))

    def _loop(self, loop: tree.While | tree.DoWhile | tree.For, out: list[Statement]) -> None:
        """The test moves to the top of an endless loop, where `continue` still meets it."""
        test: list[Statement] = []
        step: Body = ()
        if isinstance(loop, tree.For):
            out.append(Assign(loop.name, self._value(loop.start, out)))
            stays = Compare("less", Local(loop.name), self._value(loop.stop, test), swapped=loop.step < 0)
            step = (Assign(loop.name, plus(Local(loop.name), Const(loop.step))),)
        else:
            assert loop.condition is not None
            stays = self._operands(loop.condition, test)
        test.append(If(replace(stays, negated=not stays.negated), (tree.Break(),)))
        if not isinstance(loop, tree.While):
            again = self._temporary("int")
            out.append(Assign(again.name, Const(0)))
            later, always = (step, test) if step else (tuple(test), [])
            test = [If(Compare("equal", again, Const(1)), later), Assign(again.name, Const(1)), *always]
        out.append(tree.While(None, (*test, *loop.body), loop.label))

    def _needs_statements(self, term: Term) -> bool:
        return any(
            isinstance(each, tree.Call)
            or (isinstance(each, tree.Read) and each.guard is not None)
            or (isinstance(each, tree.New) and bool(self._runtime.reference_fields))
            for each in (term, *tree.terms(term))
        )

    def _operands(self, node: Shaped, out: list[Statement]) -> Shaped:
        """An operand that comes before one that needs statements is computed ahead of those."""
        waiting = list(reversed(tree.operands(node)))

        def rewritten(operand: Term) -> Term:
            waiting.pop()
            if isinstance(operand, Compare):
                return self._operands(operand, out)
            value = self._value(operand, out)
            return self._kept(value, out) if any(map(self._needs_statements, waiting)) else value

        return tree.map_operands(node, rewritten)

    def _value(self, term: Expression, out: list[Statement]) -> Expression:
        runtime = self._runtime
        match term:
            case Local(name, type):
                return Local(runtime.name("local", name), type)
            case tree.Param():
                return runtime.argument(term)
            case tree.Shared(type, member):
                return runtime.pooled(type, member)
            case tree.LoadField(None, field):
                return tree.LoadField(None, runtime.static(field))
            case tree.Read(location, address, None):
                return runtime.cell(location, self._value(address, out))
            case tree.Read(location, address, Compare() as guard):
                address = self._kept(self._value(address, out), out)
                failure: Body = (tree.Throw(Const(OUT_OF_BOUNDS)),)
                if runtime.fails_by_flag:
                    failure = runtime.store(runtime.thrown, Const(1)), self._leave()
                out.append(If(replace(self._operands(guard, out), negated=True), failure))
                return runtime.cell(location, address)
            case tree.Call():
                result = self._temporary("int")
                self._call(term, result.name, out)
                return result
            case tree.New() if runtime.reference_fields:
                made = self._kept(term, out)
                out += [tree.StoreField(made, field, runtime.default(field.type)) for field in runtime.reference_fields]
                return made
        return self._operands(term, out)

    def _call(self, call: tree.Call, result: str | None, out: list[Statement]) -> None:
        plain = self._operands(call, out)
        out.append(tree.Apply(self._runtime.callee(call), (*plain.arguments, *(plain.state or ())), result))

    def _leave(self) -> Statement:
        return tree.Return(self._runtime.default(self._type))

    def _kept(self, value: Expression, out: list[Statement]) -> Expression:
        if isinstance(value, (Const, Local)):
            return value
        temporary = self._temporary(tree.type_of(value))
        out.append(Assign(temporary.name, value))
        return temporary

    def _temporary(self, type: Type) -> Local:
        return Local(self._runtime.name("ours", f"t{next(self._temporaries)}"), type)
