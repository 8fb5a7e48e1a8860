"""What a program means: a walk over its tree that knows nothing of graphs."""

from typing import assert_never

from harness.language import tree
from harness.language.tree import Body, Break, Continue, Expression, Program, Term
from oracles.machine import ARITHMETIC, Inconclusive, Inputs, Machine, Outcome

# How a body ended early: by a jump, or by returning a value.
_Escape = Break | Continue | int


def evaluate(program: Program, inputs: Inputs, machine: Machine | None = None) -> Outcome:
    """Raises `Inconclusive` if a guard fails or fuel runs out."""
    machine = machine or Machine(tree.locations(program))
    result = _Evaluator(inputs, machine).run(program.body)
    return machine.finish(result if isinstance(result, int) else 0)


class _Evaluator:
    def __init__(self, inputs: Inputs, machine: Machine) -> None:
        self.inputs = inputs
        self.machine = machine
        self.locals: dict[str, int] = {}

    def run(self, body: Body) -> _Escape | None:
        for statement in body:
            escape: _Escape | None = None
            match statement:
                case tree.Assign():
                    self.locals[statement.name] = self.value(statement.value)
                case tree.Write():
                    address, value = self.value(statement.address), self.value(statement.value)
                    self.machine.write(statement.location, address, value, self.values(statement.state))
                case tree.If():
                    escape = self.run(statement.then if self.value(statement.condition) else statement.otherwise)
                case tree.Invoke():
                    self.value(statement.call)
                case tree.Return():
                    return self.value(statement.value)
                case Break() | Continue():
                    return statement
                case tree.Switch():
                    chosen = self.value(statement.value)
                    escape = self.run(statement.arms[chosen if 0 <= chosen < len(statement.arms) else -1])
                case tree.Block():
                    escape = self.run(statement.body)
                    if escape == Break(statement.label):
                        escape = None
                case tree.Repeat() | tree.While() | tree.DoWhile():
                    escape = self.loop(statement)
                case _:
                    assert_never(statement)
            if escape is not None:
                return escape
        return None

    def loop(self, loop: tree.Loop) -> _Escape | None:
        remaining = self.value(loop.count) if isinstance(loop, tree.Repeat) else 0
        while True:
            if isinstance(loop, tree.Repeat):
                if remaining <= 0:
                    return None
                remaining -= 1
            elif isinstance(loop, tree.While) and loop.condition and not self.value(loop.condition):
                return None
            escape = self.run(loop.body)
            if isinstance(escape, int) or (escape and escape.label not in (None, loop.label)):
                return escape
            if isinstance(escape, Break) or (isinstance(loop, tree.DoWhile) and not self.value(loop.condition)):
                return None
            self.machine.back_edge()

    def values(self, expressions: tuple[Expression, ...] | None) -> tuple[int, ...]:
        return tuple([self.value(expression) for expression in expressions or ()])

    def value(self, term: Term) -> int:
        match term:
            case tree.Local():
                return self.locals.get(term.name, 0)
            case tree.Const():
                return term.value
            case tree.Param():
                return self.inputs.get(term.index, 0)
            case tree.Binary():
                return ARITHMETIC[term.op](self.value(term.left), self.value(term.right))
            case tree.Compare():
                left, right = self.value(term.left), self.value(term.right)
                holds = ARITHMETIC[term.op](right, left) if term.swapped else ARITHMETIC[term.op](left, right)
                return holds != term.negated
            case tree.Read():
                address = self.value(term.address)
                if term.guard and not self.value(term.guard):
                    raise Inconclusive("a guard failed")
                return self.machine.read(term.location, address)
            case tree.Call():
                return self.machine.call(term.kills, self.values(term.arguments), self.values(term.state))
        assert_never(term)
