"""The grammar's statements and terms. Whatever the source picks, they are valid.

Loops count and guards hold, except by rare choice, so that most runs are conclusive.
"""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from harness.generate.choices import Pick
from harness.generate.profile import PARAMETERS, UNREAD, Profile
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local, Param, Statement

T = TypeVar("T")
_OPERATORS: tuple[tree.Operator, ...] = ("add", "xor", "sub", "mul")
COMPOUND = ("if", "loop", "switch", "block")


class Grammar:
    def __init__(self, pick: Pick, profile: Profile) -> None:
        self.pick = pick
        self.profile = profile
        #: The locals that hold something, so that uses reach reads.
        self.filled: list[str] = []
        #: The label of each loop or block around the statement being made, and whether it is a loop.
        self.scopes: list[tuple[str, bool]] = []
        self.jumped_to: set[str] = set()

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.pick(len(options))] if len(options) > 1 else options[0]

    def rarely(self, one_in: int) -> bool:
        return self.pick(one_in) == one_in - 1

    def statements(self, budget: int, depth: int) -> Body:
        body: Body = ()
        while budget > 0:
            kind = self.one_of(self.profile.menu)
            budget -= 1
            if kind not in COMPOUND:
                body += (self.simple(kind),)
            elif depth < self.profile.depth:
                inner = self.pick(budget + 1)
                if self.profile.outline != "one hazard":
                    inner = max(inner, min(budget, 1))
                body += self.compound(kind, inner, depth)
                budget -= inner
            elif self.profile.outline != "one hazard":
                body += (self.simple(self.one_of(("write", "read"))),)
        return body

    def simple(self, kind: str) -> Statement:
        if kind == "read":
            return self.read_statement()
        if kind == "write":
            return tree.Write(self.one_of(self.profile.locations), self.address(), self.value(), self.state())
        if kind == "call":
            return self.assign(self.call()) if self.rarely(3) else tree.Invoke(self.call())
        return self.assign(Binary(self.one_of(_OPERATORS), self.operand(), self.value()))

    def read_statement(self) -> Statement:
        value: Expression = self.read()
        name = self.one_of(self.profile.locals)
        # Overwriting a local would mostly kill the read that it holds.
        if name in self.filled and not self.rarely(4):
            value = Binary("add", Local(name), value)
        return self.assign(value, name)

    def assign(self, value: Expression, name: str | None = None) -> Assign:
        name = name or self.one_of(self.profile.locals)
        if name not in self.filled:
            self.filled.append(name)
        return Assign(name, value)

    def compound(self, kind: str, budget: int, depth: int) -> Body:
        """A statement with `budget` statements inside it, perhaps after one that prepares it."""
        if kind == "if":
            condition = self.condition()
            first = (budget, self.pick(budget + 1), 0)[self.pick(3)]
            then = self.arm(first, depth, may_leave=True)
            # If both arms left, what follows would be dead. At the end of a loop, nothing does.
            both = bool(self.scopes) and self.rarely(4)
            return (tree.If(condition, then, self.arm(budget - first, depth, both or not leaves(then))),)
        if kind == "switch":
            value, arms = self.selector(), []
            for remaining in reversed(range((3, 2, 4, 5)[self.pick(4)])):
                share = self.pick(budget + 1) if remaining else budget
                arms.append(self.arm(share, depth, may_leave=remaining > 0))
                budget -= share
            return (tree.Switch(value, tuple(arms)),)

        label = f"l{len(self.scopes)}"
        self.scopes.append((label, kind == "loop"))
        body = self.statements(budget, depth + 1)
        self.scopes.pop()
        needed = label if label in self.jumped_to else None
        self.jumped_to.discard(label)
        return (tree.Block(body, label),) if kind == "block" else self.loop(body, needed)

    def arm(self, budget: int, depth: int, may_leave: bool) -> Body:
        body = self.statements(budget, depth + 1)
        if may_leave and self.profile.jumps and self.rarely(2 if self.scopes else 5):
            return (*body, *self.jump())
        return body

    def jump(self) -> Body:
        kind = self.one_of(self.profile.jumps)
        if kind == "return":
            return (tree.Return(self.value()),)
        targets = [scope for scope in reversed(self.scopes) if scope[1] or kind == "break"]
        if not targets:
            return ()
        label, is_loop = self.one_of(targets)
        plain = is_loop and label == next(name for name, loop in targets if loop)
        if not plain:
            self.jumped_to.add(label)
        return ((tree.Break if kind == "break" else tree.Continue)(None if plain else label),)

    def loop(self, body: Body, label: str | None) -> Body:
        kind = self.one_of(self.profile.loops)
        bound: Expression = Const(2) if self.rarely(8) else self.parameter()
        if kind == "repeat":
            return (tree.Repeat(bound, body, label),)
        if kind != "forever" and self.rarely(24):
            return ((tree.While if kind == "while" else tree.DoWhile)(self.condition(), body, label),)
        # The counter is never reset, and steps first so that `continue` cannot skip it.
        counter = Local(f"i{len(self.scopes)}")
        step = Assign(counter.name, Binary("add", counter, Const(1)))
        if self.profile.data_conditions and self.rarely(3):
            bound = Binary("add", bound, Binary("mul", self.operand(), Const(0)))
        stays = Compare("less", counter, bound) if self.pick(2) == 0 else Compare("less", counter, bound, True, True)
        if kind == "while":
            return (tree.While(stays, (step, *body), label),)
        if kind == "do":
            return (tree.DoWhile(stays, (step, *body), label),)
        leave = tree.If(Compare("less", counter, bound, swapped=True), (tree.Break(),))
        position = self.pick(len(body) + 1)
        # A `continue` ahead of the only way out could go round for ever.
        if any(isinstance(statement, tree.Continue) for statement in tree.statements(body[:position])):
            position = 0
        return (tree.While(None, (step, *body[:position], leave, *body[position:]), label),)

    def condition(self) -> Compare:
        left, right = self.selector(), Const(1 + self.pick(2))
        if not isinstance(left, Param):
            right = Const((975, 985, 2)[self.pick(3)])  # These split the values that memory holds.
        shape = self.pick(6)
        if shape in (1, 2):
            return Compare("equal", left, right, negated=shape == 2)
        return Compare("less", left, right, swapped=shape in (3, 5), negated=shape > 3)

    def selector(self) -> Expression:
        return self.value() if self.profile.data_conditions and self.rarely(3) else self.parameter()

    def parameter(self) -> Expression:
        return Param(self.pick(PARAMETERS))

    def value(self) -> Expression:
        if self.profile.arithmetic and self.rarely(3):
            return Binary(self.one_of(_OPERATORS), self.operand(), self.operand())
        return self.operand()

    def operand(self) -> Expression:
        kind = self.pick(8)
        if kind == 7 and self.profile.inline_accesses:
            return self.call() if self.rarely(4) else self.read()
        if kind > 3 and self.filled:
            return Local(self.one_of(self.filled))
        return self.parameter() if kind == 3 else Const(1 + self.pick(9))

    def address(self) -> Expression:
        if not self.profile.addresses or self.pick(2) == 0:
            return Const(0)
        if self.scopes and self.rarely(3):
            return Local(f"i{len(self.scopes) - 1}")
        return Local(self.one_of(self.filled)) if self.filled and self.pick(2) else self.parameter()

    def read(self) -> tree.Read | tree.LoadField | tree.LoadElement:
        location = "final" if self.profile.final and self.rarely(3) else self.one_of(self.profile.locations)
        address, guard = self.address(), None
        if self.profile.guards and self.pick(2):
            tested = Local(self.one_of(self.filled)) if self.filled and self.pick(2) else self.parameter()
            guard = Compare("equal", tested, tested) if self.rarely(4) else Compare("less", tested, Const(2**31 - 1))
        return tree.Read(location, address, guard)

    def call(self) -> tree.Call:
        profile = self.profile
        kills: tuple[str, ...] = ("any",)
        if profile.named_kills and not (profile.any_kills and self.pick(2)):
            names = (*profile.locations, UNREAD)
            mask = (self.pick(1 << len(names)) + 1) % (1 << len(names))
            kills = tuple([name for bit, name in enumerate(names) if mask >> bit & 1])
            kills = kills[::-1] if len(kills) > 1 and self.rarely(3) else kills
        return tree.Call(kills, self.plain_values((0, 0, 1, 2)[self.pick(4)]), self.state())

    def kill(self, read: Expression) -> Body:
        assert isinstance(read, tree.Read)
        location = self.profile.locations[0] if read.location == "final" else read.location
        if self.pick(2) == 0:
            return (tree.Write(location, read.address, Const(1), self.state()),)
        call = self.call()
        return (
            tree.Invoke(call if {"any", location} & {*call.kills} else replace(call, kills=(*call.kills, location))),
        )

    def state(self) -> tuple[Expression, ...] | None:
        return self.plain_values(1 + self.pick(2)) if self.profile.states and self.pick(2) else None

    def plain_values(self, count: int) -> tuple[Expression, ...]:
        """Values that hold no call, which bounds the depth of expressions."""
        return tuple([Local(self.one_of(self.filled)) if self.filled else self.parameter() for _ in range(count)])


def leaves(body: Body) -> bool:
    return bool(body) and isinstance(body[-1], (tree.Break, tree.Continue, tree.Return, tree.Throw))
