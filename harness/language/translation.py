"""A program as a Python function, for the long loops and many runs that a real compiler is tried with.

It gives the evaluator's result and leaves the evaluator's memory, but keeps no list of effects. No text of the
program reaches the Python source except through `repr`.
"""

from collections.abc import Callable
from typing import Any, Final, assert_never

from harness.language import mentions, tree
from harness.language.evaluator import evaluate
from harness.language.features import features_of
from harness.language.jumps import Scope, target
from harness.language.printer import COMPARISONS, OPERATORS
from harness.language.tree import Body, Const, Expression, Helper, Local, Program, Statement, Term
from oracles import heap
from oracles.machine import Inputs, Machine
from oracles.values import CELLS, OUT_OF_BOUNDS, Inconclusive, Thrown, divide, remainder

#: Gives the result, and whether it was thrown. Raises `Inconclusive` if fuel or memory runs out.
Runnable = Callable[[Inputs, Machine], tuple[int, bool]]

# The low 32 bits of these depend only on those of their operands, so a chain of them wraps once.
_MODULAR: Final = frozenset({"add", "sub", "mul", "xor", "and", "or"})
_NARROWING: Final = {"int[]": (1 << 31, 32), "byte[]": (1 << 7, 8), "short[]": (1 << 15, 16), "char[]": (0, 16)}
_BACK_EDGE: Final = ("fuel -= 1", "if fuel < 0: raise Inconclusive('fuel ran out')")
# Python nests at most 20 loops and handlers, so no jump that it can compile goes to a deeper scope.
_JUMPS: Final = {f"{kind}{n}": type(kind, (Exception,), {}) for kind in ("Break", "Continue") for n in range(20)}


def translate(program: Program) -> Runnable:
    try:
        code = compile(_Translator(program).source(), "<program>", "exec")
    except (SyntaxError, RecursionError, MemoryError):
        # Each is a way in which Python says that the program nests deeper than it can compile.
        return lambda inputs, machine: _walked(program, inputs, machine)
    names: dict[str, Any] = {**_JUMPS, **_RUNTIME}
    exec(code, names)
    parameters = mentions.signature(program)

    def run(inputs: Inputs, machine: Machine) -> tuple[int, bool]:
        memory = machine.heap
        names.update(machine=machine, memory=machine.memory, fuel=machine.fuel, heap=memory)
        names.update(statics=memory.statics, objects=memory.objects, arrays=memory.arrays)
        arguments = [heap.argument(each.type, each.nullable, inputs.get(each.index, 0)) for each in parameters]
        try:
            return names["body"](*arguments), False
        except Thrown as thrown:
            return thrown.code, True
        finally:
            machine.fuel = names["fuel"]

    return run


def _walked(program: Program, inputs: Inputs, machine: Machine) -> tuple[int, bool]:
    outcome = evaluate(program, inputs, machine)
    return outcome.result, outcome.thrown


def _fail_guard() -> int:
    raise Thrown(OUT_OF_BOUNDS)


_RUNTIME: Final = {
    "Thrown": Thrown, "Inconclusive": Inconclusive, "div": divide, "rem": remainder, "fail_guard": _fail_guard,
}  # fmt: skip


def _indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines or ["pass"]]


def _narrowed(text: str, array: tree.Type = "int[]") -> str:
    bias, bits = _NARROWING[array]
    return f"(({text} + {bias} & {2**bits - 1}) - {bias})"


class _Translator:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.cleanups = 0
        #: Where a check can fail the machine makes each access. Elsewhere it is a bare subscript.
        self.checks = "checks" in features_of(program)
        self.helpers = {helper.name: f"helper{n}" for n, helper in enumerate(program.helpers)}
        self.locals: dict[Local, str] = {}
        self.scopes: list[Scope] = []
        self.raised: set[str] = set()

    def source(self) -> str:
        lines = [line for helper in self.program.helpers for line in self.function(helper)]
        return "\n".join(lines + self.function(None))

    def function(self, helper: Helper | None) -> list[str]:
        self.locals = {}
        given = [self.local(local) for local in helper.parameters] if helper else []
        code = self.body(helper.body if helper else self.program.body)
        unset = [f"{name} = {heap.default(local.type)}" for local, name in self.locals.items() if name not in given]
        given = given if helper else [f"p{index}" for index in mentions.parameters(self.program)]
        return [
            f"def {self.helpers[helper.name] if helper else 'body'}({', '.join(given)}):",
            *_indented(["global fuel", *unset, *code, f"return {heap.default(helper.type) if helper else 0}"]),
        ]

    def local(self, local: Local) -> str:
        return self.locals.setdefault(local, f"v{len(self.locals)}")

    def body(self, body: Body) -> list[str]:
        return [line for statement in body for line in self.statement(statement)]

    def block(self, body: Body) -> list[str]:
        return _indented(self.body(body))

    def statement(self, statement: Statement) -> list[str]:
        term = self.term
        match statement:
            case tree.Assign(name, value):
                return [f"{self.local(Local(name, tree.type_of(value)))} = {term(value)}"]
            case tree.Write(location, address, value, state):
                ordered = f"a = {self.cell(address)}; b = {term(value)}; ({self.listed(state or ())})"
                return [f"{ordered}; memory[{location!r}][a] = b"]
            case tree.Invoke(call):
                return [term(call)]
            case tree.StoreField(holder, field, value):
                if holder is None:
                    return [f"statics[{field.name!r}] = {term(value)}"]
                fields = "heap.fields(a)" if self.checks else "objects[a]"
                return [f"a = {term(holder)}; {fields}[{field.name!r}] = {term(value)}"]
            case tree.StoreElement(array, index, value):
                elements = "heap.elements(a, b, 1)" if self.checks else "arrays[a]"
                stored = _narrowed(self.unwrapped(value), tree.type_of(array))
                return [f"a = {term(array)}; b = {term(index)}; {elements}[b] = {stored}"]
            case tree.Copy():
                return [f"heap.copy({self.listed(tree.operands(statement))})"]
            case tree.Fill():
                return [f"heap.fill({self.listed(tree.operands(statement))})"]
            case tree.Apply(helper, arguments, name, type):
                result = "a" if name is None else self.local(Local(name, type))
                return [f"{result} = {self.helpers[helper]}({self.listed(arguments)})"]
            case tree.Throw(code):
                return [f"raise Thrown({term(code)})"]
            case tree.Return(value):
                return [f"return {term(value)}"]
            case tree.Break() | tree.Continue():
                return [self.jump(statement)]
            case tree.If(condition, then, otherwise):
                return [f"if {term(condition)}:", *self.block(then), "else:", *self.block(otherwise)]
            case tree.Switch(value, arms):
                lines = [f"a = {term(value)}"]
                for number, arm in enumerate(arms[:-1]):
                    lines += [f"{'elif' if number else 'if'} a == {number}:", *self.block(arm)]
                return [*lines, "else:", *self.block(arms[-1])]
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For() | tree.Block():
                return self.scope(statement)
            case tree.Synchronized(lock, body):
                return [f"machine.lock({term(lock)})", *self.body(body)]
            case tree.TryCatch(body, handler, name):
                caught = [] if name is None else [f" {self.local(Local(name))} = thrown.code"]
                return ["try:", *self.block(body), "except Thrown as thrown:", *caught, *self.block(handler)]
            case tree.TryFinally(body, cleanup):
                # A cleanup that throws must not hide that the run is inconclusive.
                self.cleanups += 1
                live = f"live{self.cleanups}"
                lines = [f"{live} = True", "try:", *self.block(body), "except Inconclusive:", f" {live} = False; raise"]
                return [*lines, "finally:", f" if {live}:", *_indented(self.block(cleanup))]
        assert_never(statement)

    def jump(self, jump: tree.Break | tree.Continue) -> str:
        depth = target(jump, self.scopes)
        if isinstance(jump, tree.Break) and depth == target(tree.Break(), self.scopes):
            return "break"
        self.raised.add(signal := f"{type(jump).__name__}{depth}")
        return f"raise {signal}"

    def catching(self, signal: str, lines: list[str]) -> list[str]:
        if signal not in self.raised:
            return lines
        self.raised.remove(signal)
        return ["try:", *_indented(lines), f"except {signal}: pass"]

    def scope(self, scope: Scope) -> list[str]:
        depth = len(self.scopes)
        self.scopes.append(scope)
        lines = self.catching(f"Continue{depth}", self.body(scope.body))
        self.scopes.pop()
        if not isinstance(scope, tree.Block):
            opening, closing = self.loop(scope)
            lines = [*opening, *_indented([*lines, *closing, *_BACK_EDGE])]
        return self.catching(f"Break{depth}", lines)

    def loop(self, loop: tree.Loop) -> tuple[list[str], list[str]]:
        """The lines that open it, and those that end each trip."""
        match loop:
            case tree.Repeat(count):
                return [f"for _ in range({self.term(count)}):"], []
            case tree.While(condition):
                return [f"while {self.term(condition) if condition else True}:"], []
            case tree.DoWhile(condition):
                return ["while True:"], [f"if not {self.term(condition)}: break"]
            case tree.For(name, start, stop, step):
                counter, sign = self.local(Local(name)), "<" if step > 0 else ">"
                opening = [f"{counter} = {self.term(start)}", f"while {counter} {sign} {self.term(stop)}:"]
                return opening, [f"{counter} = {_narrowed(f'{counter} + {step}')}"]
        assert_never(loop)

    def listed(self, terms: tuple[Term, ...]) -> str:
        return "".join([f"{self.term(term)}, " for term in terms])

    def cell(self, address: Expression) -> str:
        return (
            str(address.value % CELLS) if isinstance(address, Const) else f"({self.unwrapped(address)} & {CELLS - 1})"
        )

    def unwrapped(self, term: Term) -> str:
        """Right in its low 32 bits."""
        if isinstance(term, tree.Binary) and term.op in _MODULAR:
            return f"({self.unwrapped(term.left)} {OPERATORS[term.op]} {self.unwrapped(term.right)})"
        return self.term(term)

    def binary(self, term: tree.Binary) -> str:
        match term.op:
            case "and" if isinstance(term.right, Const) and term.right.value >= 0:
                return self.unwrapped(term)
            case "add" | "sub" | "mul":
                return _narrowed(self.unwrapped(term))
            case "xor" | "and" | "or":
                return f"({self.term(term.left)} {OPERATORS[term.op]} {self.term(term.right)})"
            case "shl":
                return _narrowed(f"({self.unwrapped(term.left)} << ({self.unwrapped(term.right)} & 31))")
            case "shr":
                return f"({self.term(term.left)} >> ({self.unwrapped(term.right)} & 31))"
            case "ushr":
                unsigned = f"({self.unwrapped(term.left)} & {2**32 - 1})"
                return _narrowed(f"({unsigned} >> ({self.unwrapped(term.right)} & 31))")
            case "div" | "rem":
                return f"{term.op}({self.listed((term.left, term.right))})"
        assert_never(term.op)

    def term(self, term: Term) -> str:
        match term:
            case Const(value):
                return f"({value})"
            case tree.Param(index):
                return f"p{index}"
            case Local():
                return self.local(term)
            case tree.Binary():
                return self.binary(term)
            case tree.Compare(op, left, right, swapped, negated):
                return f"({self.term(left)} {COMPARISONS[op, swapped, negated]} {self.term(right)})"
            case tree.Read(location, address, guard):
                cell = f"({self.cell(address)}, {self.term(guard)} or fail_guard())[0]" if guard else self.cell(address)
                return f"memory[{location!r}][{cell}]"
            case tree.Call():
                return self.call(term)
            case tree.LoadField(holder, field):
                if holder is None:
                    return f"statics[{field.name!r}]"
                fields = f"heap.fields({self.term(holder)})" if self.checks else f"objects[{self.term(holder)}]"
                return f"{fields}[{field.name!r}]"
            case tree.LoadElement(array, index):
                if self.checks:
                    return f"machine.load_element({self.listed((array, index))})"
                return f"arrays[{self.term(array)}][{self.term(index)}]"
            case tree.Length(array):
                return f"len(heap.elements({self.term(array)}))" if self.checks else f"len(arrays[{self.term(array)}])"
            case tree.Null():
                return str(heap.NULL)
            case tree.Shared(type, member):
                return str(heap.shared(type, member))
            case tree.New():
                return "heap.new()"
            case tree.NewArray(type, length):
                return f"heap.new_array({type!r}, {self.term(length)})"
            case tree.Clone(original):
                return f"heap.clone({self.term(original)})"
        assert_never(term)

    def call(self, call: tree.Call) -> str:
        """Ints and references may come in any order, which is that in which they run."""
        given = [f"a{n}" for n in range(len(call.arguments))]
        kinds = [tree.type_of(argument) == "int" for argument in call.arguments]
        ints = "".join([f"{name}, " for name, is_int in zip(given, kinds, strict=True) if is_int])
        references = "".join([f"{name}, " for name, is_int in zip(given, kinds, strict=True) if not is_int])
        made = f"machine.call({call.kills!r}, ({ints}), state, ({references}), {call.throws})"
        return f"(lambda {', '.join([*given, '*state'])}: {made})({self.listed(tree.operands(call))})"
