"""A program's statements as the body of a Java method.

Java rejects unreachable statements, which programs may have. It does not look through `if (true)`, and that
leaves no trace in the bytecode, so whatever could end the flow of control is written behind one.
"""

from collections.abc import Iterator

from msgspec import Struct

from harness.language import tree
from harness.language.jumps import Scope, target
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Compare, Const, Expression, Program, Statement, Term
from harness.targets.graal.java_memory import Layout
from oracles.machine import CELLS


class Callee(Struct, frozen=True):
    """The calls that share one Java method."""

    kills: tuple[str, ...]
    arguments: int
    state: int


class JavaMethod:
    def __init__(self, program: Program, layout: Layout) -> None:
        self._layout = layout
        self._scopes: list[Scope] = []
        self._locals: set[str] = set()
        #: The name of each method that the body calls.
        self.callees: dict[Callee, str] = {}
        body = program.body
        last = body[-1] if body else None
        lines = list(self._body(body[:-1] if isinstance(last, tree.Return) else body))
        lines.append(f"return {self._term(last.value if isinstance(last, tree.Return) else Const(0))};")
        self.lines = [*(f"int {name} = 0;" for name in sorted(self._locals)), *lines]

    def _body(self, body: Body) -> Iterator[str]:
        for statement in body:
            yield from self._statement(statement)

    def _indented(self, body: Body) -> list[str]:
        return [f"    {line}" for line in self._body(body)]

    def _statement(self, statement: Statement) -> list[str]:
        match statement:
            case tree.Assign(name, value):
                return [f"{self._local(name)} = {self._term(value)};"]
            case tree.Write():
                return [self._write(statement)]
            case tree.Invoke(call):
                return [f"{self._term(call)};"]
            case tree.Return(value):
                return [f"if (true) return {self._term(value)};"]
            case tree.Break() | tree.Continue():
                # Always by label, since a plain `break` would only leave a Java switch.
                keyword = "break" if isinstance(statement, tree.Break) else "continue"
                return [f"if (true) {keyword} scope{target(statement, self._scopes)};"]
            case tree.If(condition, then, otherwise):
                first = [f"if ({self._term(condition)}) {{", *self._indented(then)]
                return [*first, *(["} else {", *self._indented(otherwise)] if otherwise else []), "}"]
            case tree.Switch(value, arms):
                lines = [f"switch ({self._term(value)}) {{"]
                for number, arm in enumerate(arms):
                    lines.append("default:" if number == len(arms) - 1 else f"case {number}:")
                    lines += [*self._indented(arm), "    break;"]
                return [*lines, "}"]
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.Block():
                return self._scope(statement)
        raise NotImplementedError(f"{type(statement).__name__} cannot be written as Java yet")

    def _scope(self, scope: Scope) -> list[str]:
        depth = len(self._scopes)
        self._scopes.append(scope)
        body = self._indented(scope.body)
        self._scopes.pop()
        label = f"scope{depth}:"
        match scope:
            case tree.Block():
                return [f"{label} {{", *body, "}"]
            case tree.Repeat(count):
                left = f"left{depth}"
                return [f"{label} for (int {left} = {self._term(count)}; {left} > 0; {left}--) {{", *body, "}"]
            case tree.DoWhile(condition):
                shield = "if (true) " if _is_constant(condition) else ""
                return [f"{shield}{label} do {{", *body, f"}} while ({self._term(condition)});"]
            case tree.While(test):
                if test and not _is_constant(test):
                    return [f"{label} while ({self._term(test)}) {{", *body, "}"]
                leave = [f"    if (!({self._term(test)})) break;"] if test else []
                return [f"if (true) {label} while (true) {{", *leave, *body, "}"]
        raise NotImplementedError(f"{type(scope).__name__} cannot be written as Java yet")

    def _write(self, write: tree.Write) -> str:
        if not write.state:
            return f"{self._cell(write.location, write.address)} = {self._term(write.value)};"
        # Java has no way to name a frame state, but its values are still computed, after the other operands.
        values = [self._term(term) for term in (write.address, write.value, *write.state)]
        declared = ", ".join(f"operand{number} = {value}" for number, value in enumerate(values))
        if write.location in self._layout.arrays:
            cell = f"{self._layout.array(write.location)}[operand0 & {CELLS - 1}]"
        else:
            cell = self._cell(write.location, write.address)
        return f"{{ int {declared}; {cell} = operand1; }}"

    def _cell(self, location: str, address: Expression, guard: Compare | None = None) -> str:
        if isinstance(address, Const) and guard is None:
            return self._layout.cell(location, address.value % CELLS)
        # The bounds check is Graal's own kind of guard on a read.
        guarded = f" | ({self._term(guard)} ? 0 : -1)" if guard else ""
        return f"{self._layout.array(location)}[{self._operand(address)} & {CELLS - 1}{guarded}]"

    def _local(self, name: str) -> str:
        self._locals.add(f"local_{name}")
        return f"local_{name}"

    def _operand(self, term: Term) -> str:
        return f"({self._term(term)})" if isinstance(term, tree.Binary) else self._term(term)

    def _term(self, term: Term) -> str:
        match term:
            case Const(value):
                return str(value)
            case tree.Param(index):
                return f"p{index}"
            case tree.Local(name):
                return self._local(name)
            case tree.Binary(op, left, right):
                return f"{self._operand(left)} {OPERATORS[op]} {self._operand(right)}"
            case Compare(test, left, right, swapped, negated):
                return f"{self._operand(left)} {COMPARISONS[test, swapped, negated]} {self._operand(right)}"
            case tree.Read(location, address, guard):
                return self._cell(location, address, guard)
            case tree.Call(kills, arguments, state):
                callee = Callee(kills, len(arguments), len(state or ()))
                name = self.callees.setdefault(callee, f"call{len(self.callees)}")
                return f"{name}({', '.join([self._term(value) for value in (*arguments, *(state or ()))])})"
        raise NotImplementedError(f"{type(term).__name__} cannot be written as Java yet")


def _is_constant(condition: Compare) -> bool:
    return all(isinstance(term, (Const, tree.Binary)) for term in tree.terms(condition))
