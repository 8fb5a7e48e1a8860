"""Rewrites a program's own code into the core of the language, which is all that a writer must know.

The core has no `Read`, `Write`, `Call`, `Invoke`, `Param` or `Shared`. Locations and pools become statics. Calls and
guards become statements, and the operands that run ahead of them go to temporaries, so that the order stays the same.
"""

from collections.abc import Mapping
from itertools import count
from typing import Literal

from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.runtime import Runtime, if_equal
from harness.language.statics import Statics, store
from harness.language.tree import Assign, Body, Compare, Const, Expression, If, Local, Shaped, Statement, Term, Type
from oracles.operations import operation
from oracles.types import INT, is_reference
from oracles.values import OUT_OF_BOUNDS

#: A failed guard becomes an index out of bounds, a `throw`, or the flag `thrown` and a return from each function.
FailedGuard = Literal["index", "throw", "flag"]


class Desugaring:
    def __init__(
        self, statics: Statics, runtime: Runtime, arguments: Mapping[int, Local], failed_guard: FailedGuard
    ) -> None:
        self._statics, self._runtime, self._arguments, self._failed_guard = statics, runtime, arguments, failed_guard
        self._reference_fields = [field for field in statics.layout.fields if is_reference(field.type)]
        self._temporaries = count()
        #: The result type of the function being rewritten.
        self._type: Type = INT
        self._locals: dict[Local, None] = {}

    def helper(self, helper: tree.Helper) -> tree.Helper:
        parameters = tuple(map(self._local, helper.parameters))
        return self.function(replace(helper, name=self._helper_name(helper.name), parameters=parameters))

    def function(self, function: tree.Helper) -> tree.Helper:
        """Its name and its parameters stay as they are."""
        self._type, self._locals = function.type, {}
        body = self._body(function.body)
        return self._statics.completed(replace(function, body=body), self._locals)

    def _body(self, body: Body) -> Body:
        out: list[Statement] = []
        for statement in body:
            self._statement(tree.with_bodies(statement, tuple(map(self._body, tree.bodies(statement)))), out)
        return tuple(out)

    def _helper_name(self, name: str) -> str:
        """A JVM's options can then name all the code under test as `run*`."""
        owner, dot, method = name.rpartition(".")
        return owner + dot + self._statics.names.name(f"run_{method}", "helper")

    def _local(self, local: Local) -> Local:
        renamed = Local(self._statics.names.name(local.name, "local"), local.type)
        self._locals[renamed] = None
        return renamed

    def _statement(self, statement: Statement, out: list[Statement]) -> None:
        statics = self._statics
        if local := mentions.assigned(statement):
            statement = replace(statement, name=self._local(local).name)
        match statement:
            case tree.Invoke(call):
                self._call(call, None, out)
            case Assign(name, tree.Call() as call):
                self._call(call, name, out)
            case tree.Write(location, address, value, state) if state:
                # Source has no frame states, but their values are still computed.
                address, value, *_ = [self._kept(self._value(each, out), out) for each in (address, value, *state)]
                out.append(store(statics.cell(location, address), value))
            case tree.Write():
                write = self._operands(statement, out)
                out.append(store(statics.cell(write.location, write.address), write.value))
            case tree.StoreField(None, field, value):
                out.append(store(statics.static(field), self._value(value, out)))
            case tree.Apply(helper) | tree.Dispatch(helper):
                out.append(replace(self._operands(statement, out), helper=self._helper_name(helper)))
                if self._failed_guard == "flag":
                    out.append(if_equal(self._runtime.thrown, Const(1), self._leave()))
            case tree.While(test) | tree.DoWhile(test) | tree.For(stop=test) if test and self._needs_statements(test):
                self._loop(statement, out)
            case _:
                out.append(self._operands(statement, out))

    def _loop(self, loop: tree.While | tree.DoWhile | tree.For, out: list[Statement]) -> None:
        """The test moves to the top of an endless loop, where `continue` still meets it."""
        test: list[Statement] = []
        step: Body = ()
        if isinstance(loop, tree.For):
            counter = Local(loop.name, tree.type_of(loop.start))
            out.append(Assign(loop.name, self._value(loop.start, out)))
            stays = Compare("less", counter, self._value(loop.stop, test), swapped=loop.step < 0)
            stepped = tree.operation(operation(counter.type, "add"), (counter, tree.constant(counter.type, loop.step)))
            step = (Assign(loop.name, stepped),)
        else:
            assert loop.condition is not None
            stays = self._operands(loop.condition, test)
        test.append(If(replace(stays, negated=not stays.negated), (tree.Break(),)))
        if not isinstance(loop, tree.While):
            again = self._temporary(INT)
            out.append(Assign(again.name, Const(0)))
            later, always = (step, test) if step else (tuple(test), [])
            test = [if_equal(again, Const(1), *later), Assign(again.name, Const(1)), *always]
        out.append(tree.While(None, (*test, *loop.body), loop.label))

    def _needs_statements(self, term: Term) -> bool:
        if isinstance(term, tree.Call) or (isinstance(term, tree.Read) and term.guard is not None):
            return True
        if isinstance(term, (tree.New, tree.Construct)) and self._reference_fields:
            return True
        return any(map(self._needs_statements, tree.operands(term)))

    def _operands(self, node: Shaped, out: list[Statement]) -> Shaped:
        """An operand that comes before one that needs statements is computed ahead of those."""
        waiting = list(reversed(tree.operands(node)))

        def rewritten(operand: Term) -> Term:
            waiting.pop()
            if isinstance(operand, Compare):
                return self._operands(operand, out)
            value = self._value(operand, out)
            value = self._kept(value, out) if any(map(self._needs_statements, waiting)) else value
            # A temporary is of no class, and a class's field is reached only through a term that is.
            is_field_access = isinstance(node, (tree.LoadField, tree.StoreField))
            if is_field_access and isinstance(operand, (tree.Cast, tree.Construct)) and isinstance(value, Local):
                return tree.Cast(value, operand.class_name)
            return value

        return tree.map_operands(node, rewritten)

    def _value(self, term: Expression, out: list[Statement]) -> Expression:
        statics = self._statics
        match term:
            case Const():
                return term
            case Local():
                return self._local(term)
            case tree.Param(index):
                return self._arguments[index]
            case tree.Shared(type, member):
                return statics.pooled(type, member)
            case tree.LoadField(None, field):
                return statics.static(field)
            case tree.Read(location, address, None):
                return statics.cell(location, self._value(address, out))
            case tree.Read(location, address, Compare() as guard):
                return self._guarded(location, address, guard, out)
            case tree.Call():
                result = self._temporary(INT)
                self._call(term, result.name, out)
                return result
            case tree.New() | tree.Construct() if self._reference_fields:
                made = self._kept(self._operands(term, out), out)
                out += [tree.StoreField(made, field, statics.default(field.type)) for field in self._reference_fields]
                return made
        return self._operands(term, out)

    def _guarded(self, location: str, address: Expression, guard: Compare, out: list[Statement]) -> Expression:
        cell = self._statics.cell(location, self._value(address, out))
        assert isinstance(cell, tree.LoadElement)
        index = self._temporary(INT)
        out.append(Assign(index.name, cell.index))
        failures: dict[FailedGuard, Body] = {
            "index": (Assign(index.name, Const(-1)),),
            "throw": (tree.Throw(Const(OUT_OF_BOUNDS)),),
            "flag": (store(self._runtime.thrown, Const(1)), self._leave()),
        }
        out.append(If(replace(self._operands(guard, out), negated=True), failures[self._failed_guard]))
        return replace(cell, index=index)

    def _call(self, call: tree.Call, result: str | None, out: list[Statement]) -> None:
        plain = self._operands(call, out)
        out.append(tree.Apply(self._runtime.callee(call), (*plain.arguments, *(plain.state or ())), result))

    def _leave(self) -> Statement:
        return tree.Return(self._statics.default(self._type))

    def _kept(self, value: Expression, out: list[Statement]) -> Expression:
        if isinstance(value, (Const, Local)):
            return value
        temporary = self._temporary(tree.type_of(value))
        out.append(Assign(temporary.name, value))
        return temporary

    def _temporary(self, type: Type) -> Local:
        temporary = self._statics.local(f"t{next(self._temporaries)}", type)
        self._locals[temporary] = None
        return temporary
