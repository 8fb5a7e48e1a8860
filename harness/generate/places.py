"""The terms of the features: references, indexes, the places in memory that they name, and values to keep there.

An optimizer goes wrong where two places are one at run time and it cannot tell, or where it can tell and acts on that.
So references and indexes come from a few sources that inputs make equal or not, and places and values often recur.
"""

from collections.abc import Callable
from typing import Final, assert_never

from msgspec import Struct
from msgspec.structs import replace

from harness.generate.choices import Pick
from harness.generate.productions import Grammar, T
from harness.generate.profile import PARAMETERS, Profile
from harness.generate.swarm import Slot, Swarm
from harness.language import tree
from harness.language.features import masked
from harness.language.tree import Binary, Compare, Const, Expression, Field, Local, Param, ReferenceType, Statement
from oracles.heap import POOL, REFERENCE_TYPES
from oracles.values import CELLS

Place = tree.Read | tree.LoadField | tree.LoadElement

_COMMON: Final[tuple[tree.Operator, ...]] = ("add", "add", "add", "xor", "sub", "mul")
_BITWISE: Final[tuple[tree.Operator, ...]] = ("and", "or", "shl", "shr", "ushr", "div", "rem")
# Where a width or a sign changes.
_EDGES: Final = (0, -1, 127, 128, 255, 256, -129, 32767, 65535, 65536, 2**31 - 1, -(2**31))


class Counter(Struct, frozen=True):
    """The local of a counted loop, which stays from `low` to `high`."""

    local: Local
    low: int
    high: int


def store(place: Place, value: Expression) -> Statement:
    match place:
        case tree.Read():
            return tree.Write(place.location, place.address, value)
        case tree.LoadField():
            return tree.StoreField(place.object, place.field, value)
        case tree.LoadElement():
            return tree.StoreElement(place.array, place.index, value)
    assert_never(place)


def offset(value: Expression, by: int) -> Expression:
    return Binary("add" if by > 0 else "sub", value, Const(abs(by))) if by else value


class PlaceGrammar(Grammar):
    def __init__(self, pick: Pick, profile: Profile, swarm: Swarm) -> None:
        super().__init__(pick, profile)
        self.swarm = swarm
        self.features = swarm.features
        self.types: tuple[ReferenceType, ...] = swarm.arrays
        if not self.features.isdisjoint(("objects", "allocation")):
            self.types = ("object", *swarm.arrays)
        #: A helper's parameters, which stand in for the program's. None in the program's body.
        self.given: tuple[Local, ...] | None = None
        #: The reference locals that have been assigned.
        self.pointers: list[Local] = []
        #: Those of the counted loops around the statement being made.
        self.counters: list[Counter] = []
        #: The places used so far.
        self.places: list[Place] = []
        #: For each place, the values that it was given or read into.
        self.held: dict[Place, list[Expression]] = {}
        self.tries = 0

    def recurring(self, earlier: list[T], novel: Callable[[], T]) -> T:
        return self.one_of(earlier) if earlier and not self.rarely(self.swarm.novelty) else novel()

    def parameter(self) -> Expression:
        if self.given is None:
            return super().parameter()
        return self.one_of([each for each in self.given if each.type == "int"])

    def may_alias(self, type: ReferenceType) -> bool:
        return ("objects" if type == "object" else "arrays") in self.features

    def root(self, type: ReferenceType) -> Expression:
        """A reference that takes no read to get."""
        pointers = [each for each in self.pointers if each.type == type]
        if pointers and not self.rarely(16 if self.swarm.private else 3):
            return self.one_of(pointers)
        which = self.pick(self.swarm.references)
        if given := [each for each in self.given or () if each.type == type]:
            return given[which % len(given)]
        if self.given is not None or which > 1 or not self.may_alias(type) or type not in self.types:
            return tree.Shared(type, which % POOL)
        return Param(PARAMETERS + 2 * REFERENCE_TYPES.index(type) + which, type, self.swarm.nulls and which == 1)

    def reference(self, type: ReferenceType) -> Expression:
        return self.link(type) if self.swarm.links and self.may_alias(type) and self.rarely(3) else self.root(type)

    def link(self, type: ReferenceType) -> tree.LoadField:
        """A place that holds a reference."""
        field = Field("next" if type == "object" else f"{type.removesuffix('[]')}s", type)
        return tree.LoadField(None if self.rarely(3) else self.root("object"), field)

    def pointer(self, type: ReferenceType) -> Local:
        """A reference local that is about to be assigned."""
        prefix = "r" if type == "object" else type[0]
        local = Local(f"{prefix}{self.pick(min(2, self.swarm.references))}" + ("" if type == "object" else "s"), type)
        if local not in self.pointers:
            self.pointers.append(local)
        return local

    def index(self, array: Expression) -> Expression:
        if "arrays" not in self.features or self.pick(3) == 0 or (self.swarm.private and not self.rarely(8)):
            return Const((0, 1, 0, 2, 3, CELLS - 1)[self.pick(6)])
        by = (0, 0, 0, 1, -1, 2)[self.pick(6)]
        if self.counters and not self.rarely(4):
            counter = self.one_of(self.counters[::-1])
            index, fits = (
                offset(counter.local, by),
                counter.low + by >= 0 and counter.high + by < self.swarm.array_length,
            )
        elif self.filled and self.rarely(4):
            index, fits = Local(self.one_of(self.filled)), False
        else:
            index, fits = offset(self.parameter(), abs(by)), True
        if "checks" in self.features and (not self.rarely(4) if fits else self.tries and self.rarely(4)):
            return index
        return self.bounded(array, index)

    def bounded(self, array: Expression, index: Expression) -> Expression:
        if isinstance(array, (Local, Param, tree.Shared)) and self.rarely(3):
            return masked(array, index)
        return Binary("and", index, Const((CELLS - 1, 3, 1)[self.pick(3)]))

    def place_in(self, slot: Slot) -> Place:
        match slot.kind:
            case "location":
                return tree.Read(self.one_of(self.profile.locations), self.address())
            case "static":
                return tree.LoadField(None, slot.field)
            case "field":
                return tree.LoadField(self.reference("object"), slot.field)
            case "element":
                array = self.reference(slot.array)
                return tree.LoadElement(array, self.index(array))
        assert_never(slot.kind)

    def place(self) -> Place:
        place = self.recurring(self.places, lambda: self.place_in(self.one_of(self.swarm.slots)))
        self.places.append(place)
        return place

    def alias(self, place: Place) -> Place:
        """The place, or one that a compiler cannot rule out being the same."""
        if isinstance(place, tree.Read):
            return tree.Read(self.profile.locations[0] if place.location == "final" else place.location, place.address)
        if self.pick(2) == 0:
            return place
        if isinstance(place, tree.LoadField):
            return replace(place, object=self.reference("object")) if place.object else place
        array = self.reference(self.array_type(place.array)) if self.pick(2) else place.array
        is_portable = not any(isinstance(term, tree.Length) for term in tree.terms(place))
        return tree.LoadElement(array, place.index if is_portable and self.pick(2) else self.index(array))

    def array_type(self, array: Expression) -> tree.ArrayType:
        return next(type for type in self.swarm.arrays if type == tree.type_of(array))

    def read(self) -> Place:
        place = self.place()
        return super().read() if isinstance(place, tree.Read) and self.rarely(3) else place

    def stored(self, place: Place) -> Expression:
        """A value for a place: often one that it has held, so that a store looks needless or can be forwarded."""
        value = self.recurring(self.held.get(place, []) if self.pick(2) else [], self.value)
        self.held.setdefault(place, []).append(value)
        return value

    def combined(self, left: Expression, right: Expression) -> Binary:
        if "counted" not in self.features or not self.rarely(5):
            return Binary(self.one_of(_COMMON), left, right)
        op = self.one_of(_BITWISE)
        if op in ("div", "rem"):
            right = Binary("or", right, Const(1)) if self.pick(2) else Const((3, 2, 7, -1, 8)[self.pick(5)])
        return Binary(op, left, right)

    def value(self) -> Expression:
        return (
            self.combined(self.operand(), self.operand())
            if self.profile.arithmetic and self.rarely(3)
            else self.operand()
        )

    def operand(self) -> Expression:
        kind = self.pick(16)
        if kind > 10 and self.counters:
            return self.one_of(self.counters).local
        if kind == 10 and "arrays" in self.features:
            return tree.Length(self.reference(self.one_of(self.swarm.arrays)))
        return Const(self.one_of(_EDGES)) if kind == 9 else super().operand()

    def condition(self) -> Compare:
        comparable = [type for type in self.types if self.may_alias(type)]
        if comparable and self.rarely(6):
            type = self.one_of(comparable)
            other = tree.Null(type) if self.swarm.nulls and self.pick(2) else self.reference(type)
            return Compare("equal", self.reference(type), other, negated=self.pick(2) == 1)
        if self.counters and self.pick(2):
            # True on the first trip, the last, one between or every other, which invites peeling and splitting.
            counter = self.one_of(self.counters)
            if self.rarely(4):
                return Compare("equal", Binary("and", counter.local, Const(1)), Const(0))
            at = Const(self.one_of((counter.low, counter.high, (counter.low + counter.high) // 2)))
            return Compare("less" if self.pick(2) else "equal", counter.local, at, negated=self.rarely(3))
        return super().condition()

    def call(self) -> tree.Call:
        call = super().call()
        if self.types and "any" in call.kills and self.rarely(8 if self.swarm.private else 3):
            call = replace(call, arguments=(*call.arguments, self.root(self.one_of(self.types))))
        return replace(call, throws="exceptions" in self.features and self.rarely(2 if self.tries else 8))
