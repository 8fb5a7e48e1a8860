"""A program's statements as the body of a Java method.

Java rejects unreachable statements, which programs may have, so they are left out. Where Java's rules for that are
intricate, a statement is written behind `if (true)`: they do not look through it, and it leaves no bytecode.
"""

from typing import assert_never

from msgspec import Struct

from harness.language import tree
from harness.language.emit.common import INDENT, Callee
from harness.language.emit.java_names import java_type
from harness.language.emit.names import Names, default_value, pool_member
from harness.language.jumps import Scope, target
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Compare, Const, Expression, Local, Statement, Term, Type
from oracles.values import CELLS


class _Code(Struct):
    lines: list[str]
    #: Whether Java holds that what follows can be reached.
    completes: bool = True

    @property
    def indented(self) -> list[str]:
        return [INDENT + line for line in self.lines]


class _OpenScope(Struct):
    """A loop or block that is being written, and the jumps to it so far."""

    switches: int
    is_left: bool = False
    is_continued: bool = False
    needs_label: bool = False


class MethodWriter:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._scopes: list[Scope] = []
        self._open: list[_OpenScope] = []
        self._switches = self._handlers = 0
        self._locals: dict[Local, None] = {}
        #: The name of each method that stands for calls.
        self.callees: dict[Callee, str] = {}
        #: Whether the code so far uses the class `Thrown`.
        self.throws = False

    def method(self, name: str, parameters: list[str], body: Body, type: Type, given: tuple[Local, ...]) -> list[str]:
        self._locals = {}
        code = self._body(body)
        declared = [
            f"{java_type(local.type)} {self._names.local(local.name)} = {default_value(local.type)};"
            for local in self._locals
            if local not in given
        ]
        whole = _Code([*declared, *code.lines, *([f"return {default_value(type)};"] if code.completes else [])])
        return [f"static {java_type(type)} {name}({', '.join(parameters)}) {{", *whole.indented, "}"]

    def _body(self, body: Body) -> _Code:
        lines: list[str] = []
        for statement in body:
            code = self._statement(statement)
            lines += code.lines
            if not code.completes:
                return _Code(lines, False)
        return _Code(lines)

    def _statement(self, statement: Statement) -> _Code:
        term = self._term
        match statement:
            case tree.Assign(name, value):
                line = f"{self._local(Local(name, tree.type_of(value)))} = {term(value)};"
            case tree.Write():
                line = self._write(statement)
            case tree.Invoke(call):
                line = f"{term(call)};"
            case tree.StoreField(holder, field, value):
                line = f"{self._field(holder, field)} = {term(value)};"
            case tree.StoreElement(array, index, value):
                line = f"{self._primary(array)}[{term(index)}] = {self._element(array, value)};"
            case tree.Copy():
                line = f"System.arraycopy({', '.join(map(term, tree.operands(statement)))});"
            case tree.Fill(array, start, stop, value):
                line = (
                    f"java.util.Arrays.fill({term(array)}, {term(start)}, {term(stop)}, {self._element(array, value)});"
                )
            case tree.Apply(helper, arguments, name, type):
                line = f"{self._names.helper(helper)}({', '.join(map(term, arguments))});"
                line = line if name is None else f"{self._local(Local(name, type))} = {line}"
            case tree.Throw(code):
                self.throws = True
                return _Code([f"throw new Thrown({term(code)});"], False)
            case tree.Return(value):
                return _Code([f"return {term(value)};"], False)
            case tree.Break() | tree.Continue():
                return _Code([self._jump(statement)], False)
            case tree.If():
                return self._if(statement)
            case tree.Switch():
                return self._switch(statement)
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For() | tree.Block():
                return self._scope(statement)
            case tree.Synchronized(lock, body):
                opening, inner = f"synchronized ({term(lock)}) {{", self._body(body)
                return _Code([opening, *inner.indented, "}"], inner.completes)
            case tree.TryCatch():
                return self._try_catch(statement)
            case tree.TryFinally():
                tried, cleanup = self._body(statement.body), self._body(statement.cleanup)
                if not cleanup.completes:
                    cleanup = _Code(["if (true) {", *cleanup.indented, "}"])
                return _Code(["try {", *tried.indented, "} finally {", *cleanup.indented, "}"], tried.completes)
            case _:
                assert_never(statement)
        return _Code([line])

    def _if(self, statement: tree.If) -> _Code:
        opening = f"if ({self._term(statement.condition)}) {{"
        then, otherwise = self._body(statement.then), self._body(statement.otherwise)
        rest = ["} else {", *otherwise.indented] if otherwise.lines else []
        return _Code([opening, *then.indented, *rest, "}"], then.completes or otherwise.completes)

    def _switch(self, switch: tree.Switch) -> _Code:
        code = _Code([f"switch ({self._term(switch.value)}) {{"], False)
        self._switches += 1
        for number, arm in enumerate(map(self._body, switch.arms)):
            code.lines += ["default:" if number == len(switch.arms) - 1 else f"case {number}:", *arm.indented]
            if arm.completes:
                code.lines.append(f"{INDENT}break;")
                code.completes = True
        self._switches -= 1
        code.lines.append("}")
        return code

    def _try_catch(self, statement: tree.TryCatch) -> _Code:
        tried = self._body(statement.body)
        self._handlers += 1
        caught = self._names.temporary(f"caught{self._handlers}")
        handler = self._body(statement.handler)
        self._handlers -= 1
        if statement.name is not None:
            handler.lines.insert(0, f"{self._local(Local(statement.name))} = codeOf({caught});")
        lines = ["try {", *tried.indented, f"}} catch (RuntimeException {caught}) {{", *handler.indented, "}"]
        return _Code(lines, tried.completes or handler.completes)

    def _jump(self, jump: tree.Break | tree.Continue) -> str:
        depth = target(jump, self._scopes)
        assert depth is not None
        scope, is_break = self._open[depth], isinstance(jump, tree.Break)
        scope.is_left |= is_break
        scope.is_continued |= not is_break
        keyword = "break" if is_break else "continue"
        # In Java a plain `break` leaves the nearest loop or `switch`.
        if depth == target(tree.Break(), self._scopes) and not (is_break and self._switches > scope.switches):
            return f"{keyword};"
        scope.needs_label = True
        return f"{keyword} label{depth};"

    def _scope(self, scope: Scope) -> _Code:
        depth, jumps = len(self._scopes), _OpenScope(self._switches)
        self._scopes.append(scope)
        self._open.append(jumps)
        body = self._body(scope.body)
        del self._scopes[-1], self._open[-1]
        label = f"label{depth}: " if jumps.needs_label else ""
        closing, completes = "}", True
        match scope:
            case tree.Block():
                opening, completes = f"{label}{{", body.completes or jumps.is_left
            case tree.Repeat(count):
                left = self._names.temporary(f"left{depth}")
                opening = f"{label}for (int {left} = {self._term(count)}; {left} > 0; {left}--) {{"
            case tree.For(name, start, stop, step):
                counter = self._local(Local(name))
                test = f"{counter} {'<' if step > 0 else '>'} {self._operand(stop)}"
                stride = {1: "++", -1: "--"}.get(step) or f" {'+' if step > 0 else '-'}= {abs(step)}"
                opening = f"{label}for ({counter} = {self._term(start)}; {test}; {counter}{stride}) {{"
            case tree.DoWhile(condition):
                opening, closing = f"{label}do {{", f"}} while ({self._term(condition)});"
                if _is_constant(condition):
                    opening = f"if (true) {opening}"
                else:
                    completes = body.completes or jumps.is_continued or jumps.is_left
            case tree.While(None):
                opening, completes = f"{label}while (true) {{", jumps.is_left
            case tree.While(stays):
                assert stays is not None
                opening = f"{label}while ({self._term(stays)}) {{"
                if _is_constant(stays):
                    opening = f"{label}while (true) {{"
                    body.lines.insert(0, f"if (!({self._term(stays)})) break;")
            case _:
                assert_never(scope)
        return _Code([opening, *body.indented, closing], completes)

    def _write(self, write: tree.Write) -> str:
        if not write.state:
            return f"{self._cell(write.location, write.address)} = {self._term(write.value)};"
        # Java has no way to name a frame state, but its values are still computed, after the other operands.
        values = [self._term(term) for term in (write.address, write.value, *write.state)]
        names = [self._names.temporary(f"operand{number}") for number in range(len(values))]
        declared = ", ".join([f"{name} = {value}" for name, value in zip(names, values, strict=True)])
        if write.location in self._names.arrays:
            cell = f"{self._names.array(write.location)}[{names[0]} & {CELLS - 1}]"
        else:
            cell = self._cell(write.location, write.address)
        return f"{{ int {declared}; {cell} = {names[1]}; }}"

    def _cell(self, location: str, address: Expression, guard: Compare | None = None) -> str:
        if isinstance(address, Const) and guard is None:
            return self._names.cell(location, address.value % CELLS)
        # The bounds check is a JVM's own kind of guard on a read.
        guarded = f" | ({self._term(guard)} ? 0 : -1)" if guard else ""
        return f"{self._names.array(location)}[{self._operand(address)} & {CELLS - 1}{guarded}]"

    def _field(self, holder: Expression | None, field: tree.Field) -> str:
        if holder is None:
            return self._names.static(field)
        return f"{self._primary(holder)}.{self._names.fields.name(field.name)}"

    def _element(self, array: Expression, value: Expression) -> str:
        type = tree.type_of(array).removesuffix("[]")
        return self._term(value) if type == "int" else f"({type}) {self._operand(value)}"

    def _local(self, local: Local) -> str:
        self._locals[local] = None
        return self._names.local(local.name)

    def _operand(self, term: Term) -> str:
        return f"({self._term(term)})" if isinstance(term, tree.Binary) else self._term(term)

    def _primary(self, reference: Expression) -> str:
        text = self._term(reference)
        return f"({text})" if isinstance(reference, (tree.Null, tree.NewArray)) else text

    def _term(self, term: Term) -> str:
        match term:
            case Const(value):
                return str(value)
            case tree.Param(index):
                return f"p{index}"
            case Local():
                return self._local(term)
            case tree.Binary(op, left, right):
                return f"{self._operand(left)} {OPERATORS[op]} {self._operand(right)}"
            case Compare(test, left, right, swapped, negated):
                return f"{self._operand(left)} {COMPARISONS[test, swapped, negated]} {self._operand(right)}"
            case tree.Read(location, address, guard):
                return self._cell(location, address, guard)
            case tree.Call(kills, arguments, state, throws):
                callee = Callee(kills, tuple(map(tree.type_of, arguments)), len(state or ()), throws)
                name = self.callees.setdefault(callee, f"call{len(self.callees)}")
                self.throws |= throws
                return f"{name}({', '.join(map(self._term, (*arguments, *(state or ()))))})"
            case tree.LoadField(holder, field):
                return self._field(holder, field)
            case tree.LoadElement(array, index):
                return f"{self._primary(array)}[{self._term(index)}]"
            case tree.Length(array):
                return f"{self._primary(array)}.length"
            case tree.Null(type):
                return f"({java_type(type)}) null"
            case tree.Shared(type, member):
                return pool_member(type, member)
            case tree.New():
                return "new Obj()"
            case tree.NewArray(type, length):
                return f"new {type.removesuffix('[]')}[{self._term(length)}]"
            case tree.Clone(original):
                return f"{self._primary(original)}.clone()"
        assert_never(term)


def _is_constant(condition: Compare) -> bool:
    return all(isinstance(term, (Const, tree.Binary)) for term in tree.terms(condition))
