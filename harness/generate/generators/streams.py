"""Accesses that move along arrays with a loop's counter, at `scale * counter + invariant + constant`."""

from collections.abc import Callable
from typing import Final

from msgspec import Struct

from harness.generate.builder import Builder, Induction
from harness.generate.generators.locations import in_play, invariant_location
from harness.generate.generators.operations import views_of
from harness.generate.terms import Lvalue, applied, converted, masked, number, offset
from harness.language import tree
from harness.language.tree import Body, Const, Expression, Type
from oracles.operations import Operation
from oracles.types import ELEMENTS, INT, LONG, TYPES

# An input is mostly at most this.
_SMALL_INPUT: Final = 3


class Bounded(Struct, frozen=True):
    """An integer that is from `low` to `high` on ordinary inputs."""

    term: Expression
    low: int
    high: int

    def scaled(self, b: Builder, scale: int) -> "Bounded":
        if scale != 1 and b.chance("scale is a sum") and (part := b.choose("scale")) != scale:
            term = applied("add" if part > 0 else "sub", self._times(b, scale - part), self._times(b, abs(part)))
        else:
            term = self._times(b, scale)
        return Bounded(term, *sorted((scale * self.low, scale * self.high)))

    def _times(self, b: Builder, scale: int) -> Expression:
        if scale > 1 and scale.bit_count() == 1 and b.chance("scale is a shift"):
            return applied("shl", self.term, Const(scale.bit_length() - 1))
        return self.term if scale == 1 else applied("mul", self.term, number(tree.type_of(self.term), scale))

    def plus(self, other: "Bounded") -> "Bounded":
        term = applied("add", self.term, converted(other.term, tree.type_of(self.term)))
        return Bounded(term, self.low + other.low, self.high + other.high)


def _small(term: Expression) -> Bounded:
    return Bounded(masked(term, _SMALL_INPUT), 0, _SMALL_INPUT)


def invariant(b: Builder, outer: list[Induction]) -> Bounded:
    """A small int that only the outer counters change, or a store to what it loads.

    On huge inputs some forms overflow, and are small again.
    """
    plain = Bounded(b.reused("invariant", None, b.input), 0, _SMALL_INPUT)
    match b.choose("invariant"):
        case "masked input":
            return _small(plain.term).scaled(b, b.choose("scale of an invariant"))
        case "masked value":
            return _small(b.operand())
        case "loaded":
            return _small(invariant_location(b))
        case "longer sum":
            return plain.plus(invariant(b, outer)).plus(_small(b.input()).scaled(b, b.choose("scale of an invariant")))
        case "scaled":
            return plain.scaled(b, b.choose("scale of an invariant"))
        case "sum":
            return plain.plus(Bounded(b.input(), 0, _SMALL_INPUT).scaled(b, b.choose("scale of an invariant")))
        case "outer counter" if short := [each for each in outer if 4 * (each.high - each.low) < b.array_length]:
            counter = b.one_of(short)
            return Bounded(converted(counter.value, INT), counter.low, counter.high)
    return plain


def some_view(b: Builder, array: Type) -> Operation | None:
    if not (views := views_of(b, array)) or not b.chance("stream is a view"):
        return None
    # A store of a float tests for NaN, which is a branch in the loop.
    return b.one_of(views if b.chance("view may be of floats") else [x for x in views if x.result in b.types.integers])


def width_of(array: Type, view: Operation | None) -> int:
    """The bytes of one access."""
    return TYPES[view.access or INT].size if view else ELEMENTS[array].size


def elements_in(array: Type, view: Operation | None) -> int:
    return max(1, width_of(array, view) // ELEMENTS[array].size)


def new_or_old_array(b: Builder, type: Type) -> tuple[Body, Expression]:
    """The statements that allocate it if it is new, which may then need no zeroing, and the array."""
    if not b.features >= {"allocation", "objects"} or b.in_helper or not b.chance("array is new"):
        return (), b.reference(type)
    b.escaping.append(local := b.new_local(type))
    is_clone = "copy" in b.features and b.chance("new array is a clone")
    made = tree.Clone(b.reference(type)) if is_clone else tree.NewArray(type, Const(b.array_length))
    return (tree.Assign(local.name, made),), local


class Streams:
    """Those of the innermost loop. They often share all of an index, or all but its constant."""

    def __init__(self, b: Builder, is_unrolled: bool = False) -> None:
        """If the loop is unrolled by hand, each index is also used with the counts that a step leaves out."""
        self._b, (*self._outer, self.counter) = b, b.counters
        self._high = self.counter.high + (abs(self.counter.step) - 1) * is_unrolled
        self._is_unrolled, self._sums = is_unrolled, dict[int, Bounded]()
        #: Each index so far, with how much it grows to the adjacent location, and what draws another of its kind.
        self._indexes: dict[Expression, tuple[int, Callable[[], Expression]]] = {}

    def location(self, array: Expression, scale: int, view: Operation | None = None) -> Lvalue:
        """With a scale of 1, those of two trips are adjacent."""
        if view:
            return self.view(array, scale * width_of(tree.type_of(array), view), view)
        b = self._b
        at = self._shared_index(b.array_length, scale)
        if not tree.operands(array) and b.chance("index counts from the length"):
            at = applied("add", offset(tree.Length(array), -b.array_length), at)
        return in_play(b, tree.LoadElement(array, at))

    def view(self, array: Expression, scale: int, view: Operation) -> Lvalue:
        """The scale is in bytes."""
        b, width = self._b, width_of(type := tree.type_of(array), view)
        limit, unit = b.array_length * ELEMENTS[type].size - width + 1, width if b.chance("aligned view") else 1
        return in_play(b, tree.Op(view.key, (array, self._shared_index(limit, scale, unit, width))))

    def _shared_index(self, limit: int, scale: int, unit: int = 1, width: int = 1) -> Expression:
        gap = max(0, abs(scale) - width) * self._is_unrolled

        def draw() -> Expression:
            self._indexes[at := self._index(limit - gap, scale, unit)] = width, draw
            return at

        self._indexes[at := self._b.reused("linear index", (self.counter, limit, scale), draw)] = width, draw
        return at

    def adjacent(self, node: tree.Shaped) -> tree.Shaped:
        """The same with each stream one location further on."""
        known = self._indexes
        return tree.map_operands(node, lambda x: offset(x, known[x][0]) if x in known else self.adjacent(x))

    def moved(self, node: tree.Shaped) -> tree.Shaped:
        """The same with some streams at another distance."""

        def at(term: tree.Term) -> tree.Term:
            if isinstance(term, tree.Compare) or term not in self._indexes:
                return self.moved(term)
            return self._indexes[term][1]() if self._b.chance("stream moves") else term

        return tree.map_operands(node, at)

    def _index(self, limit: int, scale: int, unit: int = 1) -> Expression:
        """It mostly stays from 0 to below the limit. Its constant is mostly a multiple of the unit."""
        b = self._b
        if scale not in self._sums or not b.chance("indexes differ only in a constant"):
            self._sums[scale] = self.linear(limit, scale)
        made = self._sums[scale]
        room = max(0, limit - 1 - made.high + made.low) // unit
        places = {"first": 0, "last": room, "any": b.below(room + 1)}
        by = unit * b.choose("distance")
        if (place := b.choose("place of a stream")) in places:
            by += unit * places[place] - made.low
        elif not 0 <= made.low < limit:
            by -= made.low
        by = by if b.chance("index overruns") else max(-made.low, min(by, limit - 1 - made.high))
        return converted(offset(made.term, by), INT)

    def linear(self, limit: int, scale: int) -> Bounded:
        """The counter, with the scale and an invariant if its values then span less than the limit."""
        b, counter = self._b, self.counter
        value = counter.value if b.chance("index in the counter's type") else converted(counter.value, INT)
        made = Bounded(value, counter.low, self._high)
        inner = made.plus(invariant(b, self._outer)) if scale != 1 and b.chance("invariant is scaled too") else made
        made = inner if abs(scale) * (inner.high - inner.low) < limit else made
        made = made.scaled(b, scale if abs(scale) * (made.high - made.low) < limit else 1 if scale > 0 else -1)
        if LONG in b.types.integers and b.chance("index is widened"):
            made = Bounded(converted(made.term, LONG), made.low, made.high)
        wider = made.plus(invariant(b, self._outer)) if b.chance("invariant in a linear index") else made
        return wider if wider.high - wider.low < limit else made
