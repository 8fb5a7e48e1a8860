"""The one writer of source. It walks the core of the language, in the syntax that Java and JavaScript share.

A dialect overrides what it says otherwise. A node or an operation that it cannot say makes the program `Unsupported`.

Java rejects unreachable statements, which programs may have, so they are left out. Where Java's rules for that are
intricate, a statement is written behind `if (true)`: they do not look through it, and it leaves no bytecode.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import ClassVar, Final, assert_never

from msgspec import Struct
from msgspec.structs import replace

from harness.language import tree
from harness.language.jumps import Scope, target
from harness.language.statics import Namespace, identifier
from harness.language.syntax.printer import COMPARISONS, is_unordered
from harness.language.tree import Body, Compare, Const, Expression, Field, Local, Statement, Term, Type
from oracles.errors import InputError
from oracles.operations import Operation
from oracles.types import INT

INDENT: Final = "    "
Lines = list[str]
# An operand in a row's source. Where it stands alone between brackets or commas, it needs no parentheses.
_OPERAND: Final = re.compile(r"(?:(?<=[(\[])|(?<=, ))\{(\d)\}(?=[),\]])|\{(\d)\}")
_INNERMOST: Final = re.compile(r"(?<=[\w}])(\([^()]*\)|\[[^\[\]]*\])")
# A `match` tries each class in turn, which for these would take much of a writer's time.
_COMMONEST_STATEMENTS: Final = frozenset({tree.Assign, tree.StoreField, tree.StoreElement, tree.Apply})
COMMONEST_TERMS: Final = frozenset({Local, Const, tree.Binary, tree.LoadField, tree.LoadElement, Compare})


class Unsupported(InputError):
    """The language cannot say this program."""


def block(opening: str, lines: Iterable[str]) -> Lines:
    return [f"{opening} {{", *[INDENT + line if line else "" for line in lines], "}"]


def paragraphs(parts: Iterable[Lines]) -> Lines:
    return [line for part in parts if part for line in ("", *part)][1:]


class Fragment(Struct):
    lines: Lines
    #: Whether Java holds that what follows can be reached.
    completes: bool = True


class OpenScope(Struct):
    """A loop or block that is being written, and the jumps to it so far."""

    switches: int
    is_left: bool = False
    is_continued: bool = False
    needs_label: bool = False


class Writer:
    language: ClassVar[str]
    NOT: ClassVar[str] = "!"
    #: The dialect's own signs for comparisons.
    SIGNS: ClassVar[dict[str, str]] = {}

    def __init__(self, names: Namespace, fields: Namespace) -> None:
        self.names, self.fields = names, fields
        self.scopes: list[Scope] = []
        self.open: list[OpenScope] = []
        self._switches = 0
        #: The functions for the operations that cannot be written in line.
        self.operations: dict[str, Lines] = {}

    def declaration(self, type: Type) -> str:
        """What stands before the name of a new local."""
        raise NotImplementedError

    def heading(self, name: str, parameters: Sequence[Local], result: Type | None) -> str:
        raise NotImplementedError

    def function_name(self, helper: str) -> str:
        owner, _, method = helper.rpartition(".")
        return self.names.name(f"{method}_{owner}", helper) if owner else helper

    def method_name(self, helper: str) -> str:
        """Of the method that each class has for a virtual call, and which calls the function that overrides."""
        return self.fields.name(f"{helper}_virtual", "method")

    def function(self, helper: tree.Helper, prologue: Sequence[str] = ()) -> Lines:
        """The first assignment of each local stands at the top level, and declares it."""
        declared, lines = {each.name for each in helper.parameters}, [*prologue]
        for statement in helper.body:
            code = self.statement(statement)
            if isinstance(statement, tree.Assign) and statement.name not in declared:
                declared.add(statement.name)
                code.lines[0] = f"{self.declaration(tree.type_of(statement.value))} {code.lines[0]}"
            lines += code.lines
            if not code.completes:
                break
        return block(self.heading(self.function_name(helper.name), helper.parameters, helper.type), lines)

    def body(self, body: Body) -> Fragment:
        lines: Lines = []
        for statement in body:
            code = self.statement(statement)
            lines += code.lines
            if not code.completes:
                return Fragment(lines, False)
        return Fragment(lines)

    def compound(self, *clauses: tuple[str, Fragment]) -> Lines:
        """Each clause is an opening, such as `if (x < 1)` or `else`, with its code."""
        lines: Lines = []
        for opening, code in clauses:
            lines[-1:] = block(f"}} {opening}" if lines else opening, code.lines)
        return lines

    def statement(self, statement: Statement) -> Fragment:
        if type(statement) in _COMMONEST_STATEMENTS:
            return Fragment([f"{self.simple(statement)};"])
        match statement:
            case tree.Return(value):
                return Fragment([f"return {self.term(value)};"], False)
            case tree.Throw(code):
                return Fragment([self.throw(code)], False)
            case tree.Break() | tree.Continue():
                depth = target(statement, self.scopes)
                assert depth is not None
                return Fragment([self.jump(isinstance(statement, tree.Break), depth)], False)
            case tree.If():
                opening = f"if ({self.term(statement.condition)})"
                then, otherwise = self.body(statement.then), self.body(statement.otherwise)
                lines = self.compound((opening, then), *([("else", otherwise)] if otherwise.lines else []))
                return Fragment(lines, then.completes or otherwise.completes)
            case tree.Switch():
                return self.switch(statement)
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For() | tree.Block():
                jumps = OpenScope(self._switches)
                self.scopes.append(statement)
                self.open.append(jumps)
                body = self.body(statement.body)
                del self.scopes[-1], self.open[-1]
                return self.scope(statement, body, jumps)
            case tree.Synchronized():
                return self.synchronized(statement.lock, self.body(statement.body))
            case tree.TryCatch():
                tried, (opening, code_of) = self.body(statement.body), self.catch()
                handler = self.body(statement.handler)
                handler.lines[:0] = [f"{self.term(Local(statement.name))} = {code_of};"] if statement.name else []
                return Fragment(self.compound(("try", tried), (opening, handler)), tried.completes or handler.completes)
            case tree.TryFinally():
                return self.try_finally(self.body(statement.body), self.body(statement.cleanup))
        return Fragment([f"{self.simple(statement)};"])

    def simple(self, statement: Statement) -> str:
        match statement:
            case tree.Assign(name, value):
                return f"{self.term(Local(name))} = {self.term(value)}"
            case tree.StoreField(holder, field, value):
                return f"{self.field(holder, field)} = {self.term(value)}"
            case tree.OpStatement():
                return self.operation(statement)
            case tree.Apply(helper, arguments, name):
                call = f"{self.function_name(helper)}({self.listed(arguments)})"
            case tree.Dispatch(helper, arguments, name):
                call = f"{self.operand(arguments[0])}.{self.method_name(helper)}({self.listed(arguments[1:])})"
            case _:
                raise Unsupported(f"{self.language} has no {type(statement).__name__}")
        return call if name is None else f"{self.term(Local(name))} = {call}"

    def throw(self, code: Expression) -> str:
        raise NotImplementedError

    def catch(self) -> tuple[str, str]:
        """The opening of a handler for all exceptions, and the code of the one that it has caught."""
        raise NotImplementedError

    def synchronized(self, lock: Expression, body: Fragment) -> Fragment:
        return Fragment(block(f"synchronized ({self.term(lock)})", body.lines), body.completes)

    def try_finally(self, tried: Fragment, cleanup: Fragment) -> Fragment:
        cleanup = cleanup if cleanup.completes else Fragment(block("if (true)", cleanup.lines))
        return Fragment(self.compound(("try", tried), ("finally", cleanup)), tried.completes)

    def switch(self, switch: tree.Switch) -> Fragment:
        code = Fragment([f"switch ({self.term(switch.value)}) {{"], False)
        self._switches += 1
        for number, arm in enumerate(map(self.body, switch.arms)):
            code.lines.append("default:" if number == len(switch.arms) - 1 else f"case {number}:")
            code.lines += [INDENT + line for line in arm.lines + (["break;"] if arm.completes else [])]
            code.completes |= arm.completes
        self._switches -= 1
        code.lines.append("}")
        return code

    def jump(self, is_break: bool, depth: int) -> str:
        scope, keyword = self.open[depth], "break" if is_break else "continue"
        scope.is_left |= is_break
        scope.is_continued |= not is_break
        # A plain `break` leaves the nearest loop or `switch`.
        if depth == target(tree.Break(), self.scopes) and not (is_break and self._switches > scope.switches):
            return f"{keyword};"
        scope.needs_label = True
        return f"{keyword} label{depth};"

    def scope(self, scope: Scope, body: Fragment, jumps: OpenScope) -> Fragment:
        depth = len(self.scopes)
        label = f"label{depth}: " if jumps.needs_label else ""
        match scope:
            case tree.Block():
                return Fragment([f"{label}{{", *block("", body.lines)[1:]], body.completes or jumps.is_left)
            case tree.Repeat(count):
                left = self.names.name(f"left{depth}")
                opening = f"for ({self.declaration(INT)} {left} = {self.term(count)}; {left} > 0; {left}--)"
            case tree.For(name, start, stop, step):
                test = f"{name} {'<' if step > 0 else '>'} {self.operand(stop)}"
                opening = f"for ({name} = {self.term(start)}; {test}; {self.step(scope)})"
            case tree.DoWhile(condition):
                is_constant = _is_constant(condition)
                lines = block(f"{'if (true) ' if is_constant else ''}{label}do", body.lines)
                lines[-1] += f" while ({self.term(condition)});"
                return Fragment(lines, is_constant or body.completes or jumps.is_continued or jumps.is_left)
            case tree.While(None):
                return Fragment(block(f"{label}while (true)", body.lines), jumps.is_left)
            case tree.While(stays):
                assert stays is not None
                opening = f"while ({self.term(stays)})"
                if _is_constant(stays):
                    opening = "while (true)"
                    body.lines.insert(0, f"if (!({self.term(stays)})) break;")
            case _:
                assert_never(scope)
        return Fragment(block(label + opening, body.lines))

    def step(self, loop: tree.For) -> str:
        sign, stride = "+" if loop.step > 0 else "-", abs(loop.step)
        return f"{loop.name}{sign}{sign}" if stride == 1 else f"{loop.name} {sign}= {stride}"

    def term(self, term: Term) -> str:
        match term:
            case Local():
                return term.name
            case tree.LoadField():
                return self.field(term.object, term.field)
            case Const():
                return str(term.value)
            case tree.Binary() | tree.Op():
                return self.operation(term)
            case Compare():
                return self.comparison(term)
            case tree.Param(index):
                return f"p{index}"
            case tree.LoadElement(array, index):
                return f"{self.operand(array)}[{self.term(index)}]"
            case tree.Length(array):
                return f"{self.operand(array)}.length"
        raise Unsupported(f"{self.language} has no {type(term).__name__}")

    def comparison(self, test: Compare) -> str:
        if is_unordered(test):
            return f"{self.NOT}({self.comparison(replace(test, negated=False))})"
        sign = COMPARISONS[test.op, test.swapped, test.negated]
        return f"{self.operand(test.left)} {self.SIGNS.get(sign, sign)} {self.operand(test.right)}"

    def field(self, holder: Expression | None, field: Field) -> str:
        return field.name if holder is None else f"{self.operand(holder)}.{self.fields.name(field.name)}"

    def listed(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.term, terms))

    def operand(self, term: Term) -> str:
        """In parentheses, unless it binds as tightly as a name."""
        text = self.term(term)
        if isinstance(term, (tree.Binary, tree.Op)):
            source = self.source(term)
            is_tight = _is_postfix(source) or self._needs_function(term, source)
        else:
            is_tight = not isinstance(term, tree.NewArray)
        # A brace could be taken for a block, and a minus could follow that of `neg`, which takes no int.
        is_ambiguous = text.startswith(("{", "-")) and not isinstance(term, Const)
        return text if is_tight and not is_ambiguous else f"({text})"

    def source(self, node: tree.OperationNode) -> str:
        row = tree.row_of(node)
        if self.language not in row.source:
            raise Unsupported(f"{self.language} has no {row.key}")
        return row.source[self.language]

    def checks(self, node: tree.OperationNode) -> Lines:
        """The statements, with `{0}` for an operand, that make the row's checks if its source does not."""
        return []

    def operation(self, node: tree.OperationNode) -> str:
        operands, source = tree.operands(node), self.source(node)
        if self._needs_function(node, source):
            return f"{self._operation_function(node)}({self.listed(operands)})"
        layout, is_bare = _layout(source)
        texts = [self.term(x) if bare else self.operand(x) for x, bare in zip(operands, is_bare, strict=True)]
        return layout % tuple(texts)

    def _needs_function(self, node: tree.OperationNode, source: str) -> bool:
        return not _is_inline(source, len(tree.row_of(node).parameters)) or bool(self.checks(node))

    def _operation_function(self, node: tree.OperationNode) -> str:
        row: Operation = tree.row_of(node)
        name = self.names.name(f"{row.name}_{identifier(row.parameters[0])}", row.key)
        parameters = [Local(self.names.name(f"operand{n}"), type) for n, type in enumerate(row.parameters)]
        *first, last = self.source(node).splitlines()
        lines = [*self.checks(node), *first, f"return {last};" if row.result else f"{last};"]
        lines = [_OPERAND.sub(lambda match: parameters[int(match[1] or match[2])].name, line) for line in lines]
        # One use may need the checks and another not.
        if len(lines) + 2 > len(self.operations.get(name, ())):
            self.operations[name] = block(self.heading(name, parameters, row.result), lines)
        return name


@cache
def _is_inline(source: str, arity: int) -> bool:
    """Whether it is one expression that computes each operand once, in order."""
    return "\n" not in source and [int(alone or other) for alone, other in _OPERAND.findall(source)] == [*range(arity)]


@cache
def _layout(source: str) -> tuple[str, list[bool]]:
    """A source that is written in line, as a format for `%`, and for each operand whether it needs no parentheses."""
    return _OPERAND.sub("%s", source.replace("%", "%%")), [bool(alone) for alone, _ in _OPERAND.findall(source)]


@cache
def _is_postfix(source: str) -> bool:
    """Whether it is a chain of calls and selections, such as `Math.imul({0}, {1})`."""
    while (shorter := _INNERMOST.sub("", source)) != source:
        source = shorter
    return re.fullmatch(r"[\w.{}]+", source) is not None


def _is_constant(condition: Compare) -> bool:
    """Whether Java might take it for a constant expression."""
    return all(isinstance(term, (Const, tree.TypedConst, tree.Binary, tree.Op)) for term in tree.terms(condition))
