"""The reads and kills that go into a skeleton. Each program has only some kinds, so that none drowns the others."""

from collections.abc import Sequence
from typing import Final, Literal, TypeVar, assert_never

from msgspec import Struct

from harness.generate.choices import Pick
from harness.generate.profile import PARAMETERS, UNREAD
from harness.language import tree
from harness.language.features import Feature, masked
from harness.language.tree import Binary, Call, Compare, Const, Expression, Field, Param, Shared, Statement
from oracles.graph import ANY
from oracles.heap import ARRAY_TYPES, POOL
from oracles.values import CELLS

T = TypeVar("T")
# The letters of counters, labels and parameters are left out, since locals are named after locations.
NAMES: Final = "abcdfghjkmno"
# Nothing reads these, so they can stand in any list of kills.
_UNREAD_TOO: Final = ("u", "v", "w", "q")
_FLAG: Final = Field("flag", volatile=True)
_ALLOCATE: Final = tree.Assign("fresh", tree.New())
ZERO: Final = Const(0)
ONE: Final = Const(1)


class Location(Struct, frozen=True, gc=False):
    kind: Literal["cells", "static", "field", "array"]
    name: str


BYSTANDER: Final = Location("cells", UNREAD)


class Accesses:
    def __init__(self, pick: Pick, features: frozenset[Feature], calls: bool) -> None:
        """Without `calls`, only `kill_of_any` makes one."""
        self.pick, self.features, self.calls = pick, features, calls
        self.lists_in_four = self.one_of((2, 0, 2, 4)) if calls else 0
        self.decorated_one_in = self.one_of((24, 8, 3))
        self.locations = 0
        #: Without `objects` a program has fields only if it allocates, and likewise for `arrays` and `copy`.
        self.prologue: list[Statement] = []

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.pick(len(options))]

    def decorated(self) -> bool:
        return self.pick(self.decorated_one_in) == 1

    def having(self, feature: Feature, one_in: int = 2) -> bool:
        return feature in self.features and self.pick(one_in) == 1

    def fresh(self) -> Location:
        """A location that overlaps none before it."""
        name = NAMES[self.locations]
        self.locations += 1
        if self.locations <= len(ARRAY_TYPES) and (self.having("arrays", 3) or self.having("copy", 3)):
            if "arrays" not in self.features:
                self.prologue.append(tree.Fill(self.array(Location("array", name), 0), ZERO, ONE, ONE))
            return Location("array", name)
        if self.having("objects", 3) or self.having("allocation", 6):
            if "objects" not in self.features:
                self.prologue.append(_ALLOCATE)
            return Location("static" if self.pick(3) == 2 else "field", name)
        return Location("cells", name)

    def read(self, location: Location, number: int) -> Expression:
        """Reads with different numbers differ in their addresses where they can, or they would become one."""
        match location.kind:
            case "cells":
                address: Expression = Const(number)
                if self.decorated():
                    source = self.varying()
                    address = Binary("add", source, address) if number else source
                guard = Compare("less", self.parameter(), Const(2**31 - 1)) if self.decorated() else None
                return tree.Read(location.name, address, guard)
            case "static" | "field":
                return tree.LoadField(self.holder(location, number), Field(location.name))
            case "array":
                array = self.array(location, number)
                return tree.LoadElement(array, self.index(array))
            case _:
                assert_never(location.kind)

    def kill(self, location: Location) -> Statement:
        value = self.parameter() if self.decorated() else ONE
        match location.kind:
            case "cells":
                if self.pick(4) >= 4 - self.lists_in_four:
                    return self.call(self.listed(location.name))
                return tree.Write(location.name, self.parameter() if self.decorated() else ZERO, value, self.state())
            case "static" | "field":
                return tree.StoreField(self.holder(location, 0), Field(location.name), value)
            case "array":
                array = self.array(location, 0)
                if self.having("copy", 3):
                    return tree.Copy(self.array(location, self.pick(2)), ONE, array, ZERO, Const(CELLS - 1))
                if self.having("copy"):
                    return tree.Fill(array, ZERO, Const(CELLS), value)
                return tree.StoreElement(array, self.index(array), value)
            case _:
                assert_never(location.kind)

    def kill_of_any(self) -> Statement:
        if self.having("volatile"):
            return tree.StoreField(None, _FLAG, ONE) if self.pick(2) else tree.Assign("t", tree.LoadField(None, _FLAG))
        if self.having("monitors"):
            # The branch keeps the exit out of the entry's block, so the entry alone holds the read back.
            return tree.Synchronized(Shared("object"), (tree.If(Compare("less", self.parameter(), ONE), ()),))
        return self.call(self.listed(ANY) if self.decorated() else (ANY,))

    def bystander(self) -> Statement:
        """It changes a kill's place in its block, and kills nothing that is read."""
        return _ALLOCATE if self.having("allocation", 4) else self.kill(BYSTANDER)

    def listed(self, name: str) -> tuple[str, ...]:
        others = _UNREAD_TOO[: self.one_of((0, 0, 1, 1, 2, 2, 3, 4))]
        place = self.pick(len(others) + 1)
        return (*others[:place], name, *others[place:])

    def call(self, kills: tuple[str, ...]) -> Statement:
        arguments = (self.parameter(), ONE)[: 1 + self.pick(2)] if self.decorated() else ()
        return tree.Invoke(Call(kills, arguments, self.state(), self.having("exceptions", 4)))

    def state(self) -> tuple[Expression, ...] | None:
        return (self.parameter(),) if self.decorated() else None

    def varying(self) -> Expression:
        """Each keeps a read below a different kind of node."""
        sources: tuple[Expression, ...] = (self.parameter(), tree.Local("i0"), tree.Read("final"), Call(()))
        return self.one_of(sources if self.calls else sources[:-1])

    def parameter(self) -> Expression:
        return Param(self.pick(PARAMETERS))

    def holder(self, location: Location, number: int) -> Expression | None:
        if location.kind == "static":
            return None
        if self.having("objects"):
            return Param(PARAMETERS + number % 2, "object", nullable="checks" in self.features and number % 2 == 1)
        return Shared("object", number % POOL)

    def array(self, location: Location, number: int) -> Expression:
        return Shared(ARRAY_TYPES[NAMES.index(location.name)], number % POOL)

    def index(self, array: Expression) -> Expression:
        if not self.having("arrays"):
            return ZERO
        return self.parameter() if self.having("checks") else masked(array, self.parameter())
