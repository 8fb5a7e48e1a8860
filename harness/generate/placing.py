"""Puts reads, kills and uses into the slots of a skeleton.

Each hazard has a location of its own, so that many share one graph and each kill still holds its reads back alone.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Final, TypeVar

from msgspec import Struct

from harness.generate.choices import Pick
from harness.generate.hazards import Setting
from harness.generate.profile import PARAMETERS, UNREAD
from harness.generate.skeleton import Filling, Skeleton, members
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Call, Compare, Const, Expression, Local, Program, Statement
from oracles.graph import ANY

T = TypeVar("T")
LOCATIONS: Final = "abcdfghijklm"
# Nothing reads these, so they can stand in any list of kills.
_BYSTANDERS: Final = ("u", "v", "w", "q")
# Statements that share a slot are ordered by a rank that is drawn from this many.
_RANKS: Final = 16
# The ways in which a value is needed. That of a `sum` is needed by a phi, or by the result.
_USES: Final = (
    ("value",), ("argument",), ("argument",), ("value", "argument", "state"), ("argument", "argument", "test", "sum"),
    ("value", "value", "test", "sum", "state"),
)  # fmt: skip
_ZERO: Final = Const(0)
_ONE: Final = Const(1)


class Site(Struct, frozen=True, gc=False):
    """Slots for a read, for its kill, and for uses that each make a hazard of the two."""

    read: int
    kill: int
    uses: tuple[int, ...]
    settings: tuple[Setting, ...]


def draw_site(skeleton: Skeleton, pick: Pick, kill: int, uses: int) -> Site:
    above = [slot for slot in skeleton.slots if skeleton.below[slot] >> kill & 1]
    # The higher of two draws, since the constructs between read and kill are what a scheduler must see through.
    read = above[min(pick(len(above)), pick(len(above)))]
    exposed = list(members(skeleton.exposed(read, kill)))
    chosen = tuple([exposed.pop(pick(len(exposed))) for _ in range(min(uses, len(exposed)))])
    return Site(read, kill, chosen, tuple([skeleton.setting(read, kill, use) for use in chosen]))


class Placer:
    """One program in the making. It has only some kinds of kill and use, so that none drowns the others."""

    def __init__(self, skeleton: Skeleton, pick: Pick) -> None:
        self.skeleton, self.pick = skeleton, pick
        self.kills = self.one_of((("write",), ("write", "list"), ("write", "list"), ("list",)))
        self.uses = self.one_of(_USES)
        #: How many kills of `any` are still wanted. They go first, since they kill every location.
        self.of_any = self.one_of((0, 0, 1, 4))
        self.with_any: list[Site] = []
        self.decorated_one_in = self.one_of((24, 8, 3))
        self.placed = 0
        self.ranked: dict[int, list[tuple[int, Statement]]] = {}
        self.filling = Filling()
        self.passed: dict[int, list[Expression]] = {}

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.pick(len(options))]

    def decorated(self) -> bool:
        return self.pick(self.decorated_one_in) == self.decorated_one_in - 1

    def put(self, slot: int, rank: int, *statements: Statement) -> None:
        self.ranked.setdefault(slot, []).extend([(rank, statement) for statement in statements])

    def place(self, site: Site) -> None:
        pick, location = self.pick, LOCATIONS[self.placed]
        self.placed += 1
        read_rank, kill_rank, use_rank = sorted([pick(_RANKS), pick(_RANKS), pick(_RANKS)])
        self.last_access(site, location, read_rank)
        values = [Local(f"{location}{number}") for number in range(len(site.uses))]
        for number, value in enumerate(values):
            self.put(site.read, read_rank, Assign(value.name, self.read(location, number)))
        if self.of_any and not any(self.clash(site, other) for other in self.with_any):
            self.of_any -= 1
            self.with_any.append(site)
            kill: Statement = tree.Invoke(self.call((ANY,) if not self.decorated() else self.listed(ANY)))
        else:
            kill = self.kill(location)
        self.put(site.kill, kill_rank, *self.bystanders(), kill, *self.bystanders())
        for value, use in zip(values, site.uses, strict=True):
            # Round a loop, a kill holds back a read that is used ahead of it.
            ahead = use == site.kill and self.skeleton.entered(site.read, site.kill) is not None and pick(2)
            self.use(use, kill_rank - 1 if ahead else use_rank, value)
            if self.decorated():
                self.use(self.one_of(site.uses), use_rank, value)

    def clash(self, one: Site, other: Site) -> bool:
        """Whether the kill of either can run between the read and the first use of the other."""
        exposed = self.skeleton.exposed
        return bool((exposed(one.read, other.kill) >> one.uses[0] | exposed(other.read, one.kill) >> other.uses[0]) & 1)

    def last_access(self, site: Site, location: str, rank: int) -> None:
        """Without one of its own, a read rises to the start, or to the phi of a loop around its kill."""
        kind = self.pick(6)
        if kind >= 4:
            self.put(site.read, rank, self.kill(location))
        elif kind == 3 and (earlier := self.skeleton.slots.index(site.read)):
            self.put(self.skeleton.slots[self.pick(earlier)], rank, self.kill(location))

    def read(self, location: str, number: int) -> Expression:
        """The reads of one location differ in their addresses, or they would become one."""
        address: Expression = Const(number)
        if self.decorated():
            source = self.one_of((self.parameter(), Local("i1"), tree.Read("final"), Call(())))
            address = Binary("add", source, address) if number else source
        guard = Compare("less", self.parameter(), Const(2**31 - 1)) if self.decorated() else None
        return tree.Read(location, address, guard)

    def kill(self, location: str) -> Statement:
        if self.one_of(self.kills) == "list":
            return tree.Invoke(self.call(self.listed(location)))
        address = self.parameter() if self.decorated() else _ZERO
        return tree.Write(location, address, self.parameter() if self.decorated() else _ONE, self.state())

    def listed(self, location: str) -> tuple[str, ...]:
        others = _BYSTANDERS[: self.one_of((0, 0, 1, 1, 2, 2, 3, 4))]
        place = self.pick(len(others) + 1)
        return (*others[:place], location, *others[place:])

    def call(self, kills: tuple[str, ...]) -> Call:
        return Call(kills, (self.parameter(), _ONE)[: 1 + self.pick(2)] if self.decorated() else (), self.state())

    def state(self) -> tuple[Expression, ...] | None:
        return (self.parameter(),) if self.decorated() else None

    def parameter(self) -> Expression:
        return tree.Param(self.pick(PARAMETERS))

    def bystanders(self) -> Body:
        """Kills of other locations, which change a kill's place in its block."""
        if self.pick(5) < 4:
            return ()
        return tuple([self.kill(UNREAD) for _ in range(self.one_of((1, 1, 2, 3, 4)))])

    def use(self, slot: int, rank: int, value: Expression) -> None:
        if self.decorated():
            value = tree.Read("final", value) if self.pick(2) else Binary("add", value, _ONE)
        kind = self.one_of(self.uses)
        if kind == "argument":
            self.passed.setdefault(slot, []).append(value)
        elif kind == "test":
            tested = self.filling.tested
            tested[slot] = Binary("xor", tested[slot], value) if slot in tested else value
        elif kind == "sum":
            so_far, self.filling.result = self.filling.result, Local("sum")
            self.put(slot, rank, Assign("sum", Binary("add", so_far, value) if so_far else value))
        elif kind == "state":
            self.put(slot, rank, tree.Write(UNREAD, _ZERO, _ONE, (value,)))
        else:
            self.put(slot, rank, tree.Write(UNREAD, *((value, _ONE) if self.decorated() else (_ZERO, value))))

    def program(self) -> Program:
        for slot, values in self.passed.items():
            self.put(slot, _RANKS, tree.Invoke(Call((), tuple(values))))
        for slot, ranked in self.ranked.items():
            self.filling.contents[slot] = [statement for _, statement in sorted(ranked, key=itemgetter(0))]
        return Program(self.filling.into(self.skeleton.body))
