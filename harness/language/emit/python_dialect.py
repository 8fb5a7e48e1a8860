"""A program as a Python function, for the long loops and many runs that a real compiler is tried with.

It runs on the evaluator's machine, and not on the runtime that the other languages get, so that the digests which it
gives check that runtime. It gives the evaluator's result and leaves the evaluator's memory, but keeps no full list of
effects. No text of the program reaches the Python source except through `repr`.
"""

from collections.abc import Callable
from typing import Any, Final, assert_never

from harness.language import mentions, tree
from harness.language.emit.writer import Fragment, Lines, OpenScope, Writer
from harness.language.evaluator import evaluate
from harness.language.features import features_of
from harness.language.jumps import Scope, target
from harness.language.methods import resolve
from harness.language.statics import Namespace
from harness.language.tree import Const, Expression, Field, Local, Program, Statement, Term, Type
from oracles import heap
from oracles.machine import Inputs, Machine
from oracles.operations import OPERATIONS
from oracles.types import ELEMENTS, INT, TYPES, TypeRow, is_reference
from oracles.values import CELLS, OUT_OF_BOUNDS, Inconclusive, Thrown

#: Gives the result, and whether it was thrown. Raises `Inconclusive` if fuel or memory runs out.
Runnable = Callable[[Inputs, Machine], tuple[int, bool]]

# The low bits of these depend only on those of their operands, so a chain of them wraps once.
_MODULAR: Final = frozenset({"add", "sub", "mul", "xor", "and", "or"})
_BACK_EDGE: Final = ("fuel -= 1", "if fuel < 0: raise Inconclusive('fuel ran out')")
# Python nests at most 20 loops and handlers, so no jump that it can compile goes to a deeper scope.
_JUMPS: Final = {f"{kind}{n}": type(kind, (Exception,), {}) for kind in ("Break", "Continue") for n in range(20)}


def _fail_guard() -> int:
    raise Thrown(OUT_OF_BOUNDS)


_GLOBALS: Final = {
    **_JUMPS, "Thrown": Thrown, "Inconclusive": Inconclusive, "rows": OPERATIONS, "fail_guard": _fail_guard,
}  # fmt: skip


def compiled(program: Program) -> Runnable:
    try:
        writer = _Python(program)
        code = compile(writer.module(), "<program>", "exec")
    except (SyntaxError, RecursionError, MemoryError):
        # Each is a way in which Python says that the program nests deeper than it can compile.
        return lambda inputs, machine: _walked(program, inputs, machine)
    names: dict[str, Any] = {**_GLOBALS, "constants": writer.constants}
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


def _indented(lines: Lines) -> Lines:
    return [f" {line}" for line in lines or ["pass"]]


def _wrapped(text: str, row: TypeRow = TYPES[INT]) -> str:
    bias = 256**row.size // 2 if row.is_signed else 0
    return f"(({text} + {bias} & {256**row.size - 1}) - {bias})" if row.kind == "integer" else text


class _Python(Writer):
    language = "python"
    NOT = "not "

    def __init__(self, program: Program) -> None:
        super().__init__(Namespace(()), Namespace(()))
        self._program = program
        #: Where a check can fail the machine makes each access. Elsewhere it is a bare subscript.
        self._checks = "checks" in features_of(program)
        self._helpers = {helper.name: f"helper{n}" for n, helper in enumerate(program.helpers)}
        self._locals: dict[str, str] = {}
        self._raised: set[str] = set()
        self._cleanups = 0
        self.constants: list[object] = []

    def module(self) -> str:
        lines = []
        for helper in self._program.helpers:
            lines += self._function(self._helpers[helper.name], helper.parameters, helper.body, helper.type)
        parameters = tuple(mentions.signature(self._program))
        return "\n".join(lines + self._function("body", parameters, self._program.body, INT))

    def _function(self, name: str, parameters: tuple[Term, ...], body: tree.Body, type: Type) -> Lines:
        unset = [f"{self.term(x)} = {heap.default(x.type)!r}" for x in mentions.locals_of(body) if x not in parameters]
        code = ["global fuel", *unset, *self.body(body).lines, f"return {heap.default(type)!r}"]
        return [f"def {name}({self.listed(parameters)}):", *_indented(code)]

    def function_name(self, helper: str) -> str:
        return self._helpers[helper]

    def compound(self, *clauses: tuple[str, Fragment]) -> Lines:
        return [line for opening, code in clauses for line in (f"{opening}:", *_indented(code.lines))]

    def throw(self, code: Expression) -> str:
        return f"raise Thrown({self.term(code)})"

    def catch(self) -> tuple[str, str]:
        return "except Thrown as thrown", "thrown.code"

    def synchronized(self, lock: Expression, body: Fragment) -> Fragment:
        return Fragment([f"machine.lock({self.term(lock)})", *body.lines])

    def try_finally(self, tried: Fragment, cleanup: Fragment) -> Fragment:
        """A cleanup that throws must not hide that the run is inconclusive."""
        self._cleanups += 1
        live = f"live{self._cleanups}"
        ended = "except Inconclusive", Fragment([f"{live} = False; raise"])
        guarded = Fragment(self.compound((f"if {live}", cleanup)))
        return Fragment([f"{live} = True", *self.compound(("try", tried), ended, ("finally", guarded))])

    def switch(self, switch: tree.Switch) -> Fragment:
        openings = [f"{'elif' if number else 'if'} a == {number}" for number in range(len(switch.arms) - 1)]
        clauses = zip([*openings, "else"], map(self.body, switch.arms), strict=True)
        return Fragment([f"a = {self.term(switch.value)}", *self.compound(*clauses)])

    def jump(self, is_break: bool, depth: int) -> str:
        if is_break and depth == target(tree.Break(), self.scopes):
            return "break"
        self._raised.add(signal := f"{'Break' if is_break else 'Continue'}{depth}")
        return f"raise {signal}"

    def _catching(self, signal: str, lines: Lines) -> Lines:
        if signal not in self._raised:
            return lines
        self._raised.remove(signal)
        return ["try:", *_indented(lines), f"except {signal}: pass"]

    def scope(self, scope: Scope, body: Fragment, jumps: OpenScope) -> Fragment:
        depth = len(self.scopes)
        lines = self._catching(f"Continue{depth}", body.lines)
        if not isinstance(scope, tree.Block):
            opening, closing = self._loop(scope)
            lines = [*opening, *_indented([*lines, *closing, *_BACK_EDGE])]
        return Fragment(self._catching(f"Break{depth}", lines))

    def _loop(self, loop: tree.Loop) -> tuple[Lines, Lines]:
        """The lines that open it, and those that end each trip."""
        match loop:
            case tree.Repeat(count):
                return [f"for _ in range({self.term(count)}):"], []
            case tree.While(condition):
                return [f"while {self.term(condition) if condition else True}:"], []
            case tree.DoWhile(condition):
                return ["while True:"], [f"if not ({self.term(condition)}): break"]
            case tree.For(name, start, stop, step):
                counter, sign = self.term(Local(name)), "<" if step > 0 else ">"
                opening = [f"{counter} = {self.term(start)}", f"while {counter} {sign} {self.term(stop)}:"]
                return opening, [f"{counter} = {_wrapped(f'{counter} + {step}', TYPES[tree.type_of(start)])}"]
        assert_never(loop)

    def simple(self, statement: Statement) -> str:
        term = self.term
        match statement:
            case tree.Write(location, address, value, state):
                ordered = f"a = {self._cell(address)}; b = {term(value)}; ({self.listed(state or ())})"
                return f"{ordered}; memory[{location!r}][a] = b"
            case tree.Invoke(call):
                return term(call)
            case tree.StoreField(holder, field, value) if holder is not None:
                fields = "heap.fields(a)" if self._checks else "objects[a]"
                return f"a = {term(holder)}; {fields}[{field.name!r}] = {term(value)}"
            case tree.StoreElement(array, index, value):
                elements = "heap.elements(a, b, 1)" if self._checks else "arrays[a]"
                stored = _wrapped(self._unwrapped(value), ELEMENTS[tree.type_of(array)])
                return f"a = {term(array)}; b = {term(index)}; {elements}[b] = {stored}"
            case tree.Copy() | tree.Fill():
                return f"heap.{type(statement).__name__.lower()}({self.listed(tree.operands(statement))})"
            case tree.Dispatch(helper, arguments, name):
                classes = [None, *(each.name for each in self._program.classes)]
                table = ", ".join([f"{c!r}: {self._helpers[resolve(self._program, helper, c)]}" for c in classes])
                result = term(Local(name)) if name else "b"
                return f"a = [{self.listed(arguments)}]; {result} = {{{table}}}[heap.class_of(a[0])](*a)"
        return super().simple(statement)

    def operand(self, term: Term) -> str:
        """Every term is written so that it binds tightly."""
        return self.term(term)

    def field(self, holder: Expression | None, field: Field) -> str:
        if holder is None:
            return f"statics[{field.name!r}]"
        fields = f"heap.fields({self.term(holder)})" if self._checks else f"objects[{self.term(holder)}]"
        return f"{fields}[{field.name!r}]"

    def _cell(self, address: Expression) -> str:
        return (
            str(address.value % CELLS) if isinstance(address, Const) else f"({self._unwrapped(address)} & {CELLS - 1})"
        )

    def _unwrapped(self, term: Term) -> str:
        """An int that is right in its low 32 bits."""
        if isinstance(term, tree.Binary) and term.op in _MODULAR:
            return f"({self._unwrapped(term.left)} {tree.row_of(term).sign} {self._unwrapped(term.right)})"
        return self.term(term)

    def operation(self, node: tree.OperationNode) -> str:
        """The commonest operators on ints are written out, for speed. Every other row is called."""
        row = tree.row_of(node)
        match node:
            case tree.Binary("and", _, Const(mask)) if mask >= 0:
                return self._unwrapped(node)
            case tree.Binary("add" | "sub" | "mul"):
                return _wrapped(self._unwrapped(node))
            case tree.Binary("xor" | "and" | "or", left, right):
                return f"({self.term(left)} {row.sign} {self.term(right)})"
        operands = self.listed(tree.operands(node))
        if row.effect != "pure":
            return f"machine.operate(rows[{row.key!r}], {operands})"
        return f"rows[{row.key!r}].{'apply' if row.checks else 'run'}({operands})"

    def term(self, term: Term) -> str:
        match term:
            case Local(name):
                return self._locals.setdefault(name, f"v{len(self._locals)}")
            case tree.TypedConst():
                self.constants.append(term.value)
                return f"constants[{len(self.constants) - 1}]"
            case tree.Read(location, address, guard):
                cell = (
                    f"({self._cell(address)}, {self.term(guard)} or fail_guard())[0]" if guard else self._cell(address)
                )
                return f"memory[{location!r}][{cell}]"
            case tree.Call():
                return self._call(term)
            case tree.LoadElement(array, index):
                if self._checks:
                    return f"machine.load_element({self.listed((array, index))})"
                return f"arrays[{self.term(array)}][{self.term(index)}]"
            case tree.Length(array):
                return f"len(heap.elements({self.term(array)}))" if self._checks else f"len(arrays[{self.term(array)}])"
            case tree.Null():
                return str(heap.NULL)
            case tree.Shared(type, member):
                return str(heap.shared(type, member))
            case tree.New():
                return "heap.new()"
            case tree.Construct(name, arguments):
                return f"heap.new({name!r}, {self.listed(arguments)})"
            case tree.NewArray(type, length):
                return f"heap.new_array({type!r}, {self.term(length)})"
            case tree.Clone(original):
                return f"heap.clone({self.term(original)})"
            case tree.Cast(tested, name):
                return f"heap.cast({self.term(tested)}, {name!r})"
            case tree.InstanceOf(tested, name):
                return f"int(heap.is_instance({self.term(tested)}, {name!r}))"
        return super().term(term)

    def _call(self, call: tree.Call) -> str:
        """Ints and references may come in any order, which is that in which they run."""
        given = {f"a{n}": is_reference(tree.type_of(argument)) for n, argument in enumerate(call.arguments)}
        ints = "".join([f"{name}, " for name in given if not given[name]])
        references = "".join([f"{name}, " for name in given if given[name]])
        made = f"machine.call({call.kills!r}, ({ints}), state, ({references}), {call.throws})"
        return f"(lambda {', '.join([*given, '*state'])}: {made})({self.listed(tree.operands(call))})"
