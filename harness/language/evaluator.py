"""What a program means: a walk over its tree that knows nothing of graphs."""

from typing import assert_never

from msgspec import Struct

from harness.language import mentions, tree
from harness.language.methods import resolve
from harness.language.tree import Body, Break, Continue, Expression, Program, Statement, Term
from oracles import heap
from oracles.machine import FUEL, Inputs, Machine, Outcome
from oracles.operations import ARITHMETIC
from oracles.types import TYPES, Value, is_reference
from oracles.values import OUT_OF_BOUNDS, Thrown


class _Returned(Struct, frozen=True):
    value: Value


# How a body ended early.
_Escape = Break | Continue | _Returned


def machine_for(program: Program, fuel: int = FUEL) -> Machine:
    return Machine(mentions.locations(program), fuel, mentions.layout(program))


def evaluate(program: Program, inputs: Inputs, machine: Machine | None = None) -> Outcome:
    """Raises `Inconclusive` if fuel or memory runs out."""
    machine = machine or machine_for(program)
    try:
        result = _Frame(program, inputs, machine).run(program.body)
    except Thrown as thrown:
        return machine.finish(thrown.code, thrown=True)
    return machine.finish(result.value if isinstance(result, _Returned) else 0)


class _Frame:
    """One run of the program's body or of a helper's."""

    def __init__(self, program: Program, inputs: Inputs, machine: Machine) -> None:
        self.program = program
        self.inputs = inputs
        self.machine = machine
        self.locals: dict[str, Value] = {}

    def run(self, body: Body) -> _Escape | None:
        for statement in body:
            if (escape := self.step(statement)) is not None:
                return escape
        return None

    def step(self, statement: Statement) -> _Escape | None:
        machine, value = self.machine, self.value
        match statement:
            case tree.Assign():
                self.locals[statement.name] = value(statement.value)
            case tree.Write():
                address, written = value(statement.address), value(statement.value)
                machine.write(statement.location, address, written, self.values(statement.state))
            case tree.If():
                return self.run(statement.then if value(statement.condition) else statement.otherwise)
            case tree.Invoke():
                value(statement.call)
            case tree.Return():
                return _Returned(value(statement.value))
            case Break() | Continue():
                return statement
            case tree.Repeat() | tree.While() | tree.DoWhile() | tree.For():
                return self.loop(statement)
            case tree.Switch():
                chosen = value(statement.value)
                return self.run(statement.arms[chosen if 0 <= chosen < len(statement.arms) else -1])
            case tree.Block():
                escape = self.run(statement.body)
                return None if escape == Break(statement.label) else escape
            case tree.StoreField():
                holder = None if statement.object is None else value(statement.object)
                machine.store_field(holder, statement.field, value(statement.value))
            case tree.StoreElement():
                machine.store_element(value(statement.array), value(statement.index), value(statement.value))
            case tree.Copy():
                machine.copy(*map(value, tree.operands(statement)))
            case tree.Fill():
                machine.fill(*map(value, tree.operands(statement)))
            case tree.OpStatement():
                machine.operate(tree.row_of(statement), *self.values(statement.operands))
            case tree.Apply() | tree.Dispatch():
                self.apply(statement)
            case tree.Throw():
                raise Thrown(value(statement.code))
            case tree.Synchronized():
                lock = value(statement.lock)
                machine.lock(lock)
                try:
                    return self.run(statement.body)
                finally:
                    machine.unlock(lock)
            case tree.TryCatch():
                try:
                    return self.run(statement.body)
                except Thrown as thrown:
                    if statement.name is not None:
                        self.locals[statement.name] = thrown.code
                return self.run(statement.handler)
            case tree.TryFinally():
                # Not Python's `finally`: a cleanup that throws must not hide that fuel ran out.
                try:
                    escape = self.run(statement.body)
                except Thrown:
                    self.run(statement.cleanup)
                    raise
                self.run(statement.cleanup)
                return escape
            case _:
                assert_never(statement)
        return None

    def apply(self, apply: tree.Apply | tree.Dispatch) -> None:
        name, arguments = apply.helper, self.values(apply.arguments)
        if isinstance(apply, tree.Dispatch):
            name = resolve(self.program, name, self.machine.heap.class_of(arguments[0]))
        helper = next(helper for helper in self.program.helpers if helper.name == name)
        frame = _Frame(self.program, {}, self.machine)
        frame.locals.update(zip([local.name for local in helper.parameters], arguments, strict=True))
        result = frame.run(helper.body)
        if apply.name is not None:
            self.locals[apply.name] = result.value if isinstance(result, _Returned) else heap.default(helper.type)

    def loop(self, loop: tree.Loop) -> _Escape | None:
        remaining = self.value(loop.count) if isinstance(loop, tree.Repeat) else 0
        if isinstance(loop, tree.For):
            self.locals[loop.name] = self.value(loop.start)
        while True:
            if isinstance(loop, tree.Repeat):
                if remaining <= 0:
                    return None
                remaining -= 1
            elif isinstance(loop, tree.For):
                if (self.value(loop.stop) - self.locals[loop.name]) * loop.step <= 0:
                    return None
            elif isinstance(loop, tree.While) and loop.condition and not self.value(loop.condition):
                return None
            escape = self.run(loop.body)
            if isinstance(escape, _Returned) or (escape and escape.label not in (None, loop.label)):
                return escape
            if isinstance(escape, Break) or (isinstance(loop, tree.DoWhile) and not self.value(loop.condition)):
                return None
            if isinstance(loop, tree.For):
                self.locals[loop.name] = TYPES[tree.type_of(loop.start)].normalize(self.locals[loop.name] + loop.step)
            self.machine.back_edge()

    def values(self, expressions: tuple[Expression, ...] | None) -> tuple[Value, ...]:
        return tuple([self.value(expression) for expression in expressions or ()])

    def value(self, term: Term) -> Value:
        match term:
            case tree.Local():
                return self.locals[term.name] if term.name in self.locals else heap.default(term.type)
            case tree.Const() | tree.TypedConst():
                return term.value
            case tree.Param():
                return heap.argument(term.type, term.nullable, self.inputs.get(term.index, 0))
            case tree.Binary():
                return ARITHMETIC[term.op](self.value(term.left), self.value(term.right))
            case tree.Op():
                return self.machine.operate(tree.row_of(term), *self.values(term.operands))
            case tree.Compare():
                left, right = self.value(term.left), self.value(term.right)
                holds = ARITHMETIC[term.op](right, left) if term.swapped else ARITHMETIC[term.op](left, right)
                return holds != term.negated
            case tree.Read():
                address = self.value(term.address)
                if term.guard and not self.value(term.guard):
                    raise Thrown(OUT_OF_BOUNDS)
                return self.machine.read(term.location, address)
            case tree.Call():
                return self.call(term)
            case tree.LoadField():
                return self.machine.load_field(None if term.object is None else self.value(term.object), term.field)
            case tree.LoadElement():
                return self.machine.load_element(self.value(term.array), self.value(term.index))
            case tree.Length():
                return self.machine.length(self.value(term.array))
            case tree.Null():
                return heap.NULL
            case tree.Shared():
                return heap.shared(term.type, term.member)
            case tree.New():
                return self.machine.heap.new()
            case tree.NewArray():
                return self.machine.heap.new_array(term.type, self.value(term.length))
            case tree.Clone():
                return self.machine.heap.clone(self.value(term.original))
            case tree.Construct():
                return self.machine.heap.new(term.class_name, *self.values(term.arguments))
            case tree.Cast():
                return self.machine.heap.cast(self.value(term.object), term.class_name)
            case tree.InstanceOf():
                return int(self.machine.heap.is_instance(self.value(term.object), term.class_name))
        assert_never(term)

    def call(self, call: tree.Call) -> int:
        ints: list[int] = []
        references: list[int] = []
        for argument in call.arguments:
            (references if is_reference(tree.type_of(argument)) else ints).append(self.value(argument))
        return self.machine.call(call.kills, tuple(ints), self.values(call.state), tuple(references), call.throws)
