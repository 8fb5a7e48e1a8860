"""Loops that a vectorizer may take: a body without branches, whose accesses are adjacent from trip to trip."""

from itertools import chain
from typing import Final

from harness.generate.builder import OPTIMIZATIONS, Builder
from harness.generate.generators.locations import invariant_location
from harness.generate.generators.loop_optimizations import among_parts
from harness.generate.generators.loops import counted_loop_of, shifted
from harness.generate.generators.operations import combined, rows, views_of
from harness.generate.generators.streams import Streams, elements_in, new_or_old_array, some_view, width_of
from harness.generate.generators.values import compared
from harness.generate.terms import Lvalue, applied, converted, location_of, store_to
from harness.language import tree
from harness.language.tree import Assign, Body, Const, Expression, Local, Statement, Type
from oracles.operations import Operation
from oracles.types import ELEMENTS, INT, TYPES

_SHORTS: Final = "short[]"


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def vectorization(b: Builder, size: int) -> Body:
    """Most of what may be drawn keeps a loop from being vectorized, so many loops get only a little of it."""
    with b.under(*b.choose("vector loop")):
        return _VectorLoop(b).made(size)


class _VectorLoop:
    """Its arrays may be one, or overlap. A lane is the statements that handle one element."""

    def __init__(self, b: Builder) -> None:
        self._b, self._scale = b, b.choose("scale of lanes")
        self._has_pairs = _SHORTS in b.types.arrays and b.chance("lanes sum pairs")
        self._usual = self._type = b.one_of(b.types.number_arrays)
        self._views = {type: self._some_view(type) for type in b.types.number_arrays}
        with b.under("lanes"):
            self._allocation, self._first = new_or_old_array(b, self._usual)
        #: The statements before the loop, and those of the lane being made.
        self._before: list[Statement] = []
        self._lane: list[Statement] = []
        self._temporaries: list[Local] = []
        self._arrays: list[Expression] = []
        self._stored: list[Lvalue] = []

    def _some_view(self, type: Type) -> Operation | None:
        """Only in a `byte[]` does C2 know that the int arithmetic of an offset cannot overflow."""
        with self._b.under("in bytes" if ELEMENTS[type].size == 1 else "in wider elements"):
            return some_view(self._b, type)

    def _is_narrow(self, type: Type) -> bool:
        return width_of(type, self._views[type]) < TYPES[INT].size

    def made(self, size: int) -> Body:
        b = self._b
        inside = size if b.chance("free statements in a vector loop") else 0
        stride = abs(self._scale) * max(elements_in(*each) for each in self._views.items()) << self._has_pairs

        def body() -> Body:
            self._streams = Streams(b, is_unrolled=True)
            with b.under("lanes"):
                lanes = _with_early_loads(b, self._unrolled(self._lanes()))
            with b.under("straight"):
                return among_parts(b, inside, self._streams, lambda _, __: lanes)

        def loop() -> Body:
            made = counted_loop_of(b, body, "along arrays", "in vectors", stride=stride)
            # Without traps, a check for null stays in the loop unless it has been made before.
            unknown = [each for each in dict.fromkeys(self._arrays) if isinstance(each, tree.Param)]
            checks = [b.assign(tree.Length(each)) for each in unknown if b.chance("array is checked before its loop")]
            return *checks, *self._before, *made

        return self._allocation + b.among(size - inside, loop)

    def _lanes(self) -> list[Body]:
        """The statements for one value of the counter."""
        b = self._b
        most = max(1, b.fixed("lanes of a trip") // abs(self._streams.counter.step * self._scale))
        lanes = [self._new_lane() for _ in range(min(most, b.choose("lanes of a count")))]
        lanes += [(self._store(each),) for each in self._temporaries[-1:]]
        if abs(self._scale) > 1 and b.chance("gaps are filled"):
            count = len(lanes)
            for _ in range(abs(self._scale) - 1):
                lanes += [tuple(map(self._streams.adjacent, lane)) for lane in lanes[-count:]]
        # A local that is then read before it is assigned carries its value from trip to trip.
        return b.shuffled(lanes) if b.chance("lanes in any order") else lanes

    def _unrolled(self, lanes: list[Body]) -> Body:
        """With a longer step, the accesses are adjacent only if the loop is unrolled by hand."""
        b, counter = self._b, self._streams.counter
        counts = range(abs(counter.step))
        if b.chance("copies stand together"):
            order = [(n, lane) for lane in lanes for n in counts]
        else:
            order = [(n, lane) for n in counts for lane in lanes]
        if len(counts) > 1:
            order = [(n, self._irregular(lane) if b.chance("irregular copy") else lane) for n, lane in order]
            order = b.shuffled(order) if b.chance("copies in any order") else order
        return tuple([shifted(each, counter.local, n) for n, lane in order for each in lane])

    def _irregular(self, lane: Body) -> Body:
        match self._b.choose("irregularity"):
            case "left out":
                return ()
            case "another lane":
                return self._new_lane()
        return tuple(map(self._streams.moved, lane))

    def _new_lane(self) -> Body:
        b, self._lane = self._b, []
        self._type = b.one_of(b.types.number_arrays) if b.chance("lane on other arrays") else self._usual
        value = self._value()
        type = tree.type_of(value)
        match b.choose("lane"):
            case "reduction" if not self._is_narrow(self._type) or b.chance("narrow lanes are widened"):
                return *self._lane, *self._reduction(value)
            case "temporary":
                self._temporaries.append(b.local(type) if b.chance("temporary is seen") else b.new_local(type))
                return *self._lane, Assign(self._temporaries[-1].name, value)
        return *self._lane, self._store(value)

    def _reduction(self, value: Expression) -> Body:
        """Its steps may be reordered only if nothing else in the loop sees the total."""
        b, type = self._b, tree.type_of(value)
        row = _some_row(b, type, b.outcomes("reduction"))
        if type in b.types.in_memory and b.chance("total is in memory"):
            location = invariant_location(b, type)
            return (store_to(location, tree.operation(row, tuple(b.shuffled([location, value])))),)
        start, total = b.operand(type), b.local(type)
        self._before += [Assign(total.name, start)] if b.chance("reduction has a start") else []
        step = Assign(total.name, tree.operation(row, tuple(b.shuffled([total, value]))))
        return tuple(b.shuffled([step, self._store(total)])) if b.chance("running total is stored") else (step,)

    def _store(self, value: Expression) -> Statement:
        """It neither stores what is there already, which would vanish, nor hides what another lane has stored."""
        target = self._stream()
        target = self._streams.moved(self._stream()) if target in self._stored else target
        value = converted(value, type := tree.type_of(target))
        if target in self._stored or value == target:
            value = applied("add", value, self._b.operand(type) if value == target else target)
        self._stored.append(target)
        return store_to(target, value)

    def _stream(self) -> Lvalue:
        b = self._b
        type = b.one_of(b.types.number_arrays) if b.chance("stream of another type") else self._type
        if any(map(self._is_narrow, (type, self._type))) and not b.chance("narrow lanes are widened"):
            type = self._type
        array = self._array(type)
        if (views := views_of(b, type)) and b.chance("stream of another width"):
            return self._streams.view(array, self._scale * width_of(type, self._views[type]), b.one_of(views))
        scale = b.choose("scale") if b.chance("stream of another scale") else self._scale
        return self._streams.location(array, scale, self._views[type])

    def _array(self, type: Type) -> Expression:
        b = self._b
        array = self._first if type == self._usual and b.chance("stream in the first array") else b.reference(type)
        self._arrays.append(array)
        return array

    def _value(self) -> Expression:
        b = self._b
        value = self._sum_of_products() if self._has_pairs else self._stream()
        if b.chance("lane loads nothing"):
            value = b.operand(tree.type_of(value))
        for _ in range(b.choose("operations in a lane")):
            value = self._operation(value)
        return value

    def _operation(self, value: Expression) -> Expression:
        b, type = self._b, tree.type_of(value)
        width = 8 * TYPES[type].size
        match b.choose("kind of lane operation"):
            case "selection" if TYPES[type].kind == "float" or b.chance("selection of integers"):
                return self._selection(value)
            case "shift" if TYPES[type].kind == "integer":
                return applied(b.choose("shift"), value, self._shift_count(width))
            case "rotation" if TYPES[type].kind == "integer":
                by = self._shift_count(width)
                # A shift masks its count, so `-by` and `width - by` are the same.
                left, right = b.shuffled([by, applied("sub", Const(0 if b.chance("count is negated") else width), by)])
                return applied("or", applied("shl", value, left), applied("ushr", value, right))
            case "any operator":
                return combined(b, value)
        row = _some_row(b, type, b.outcomes("lane operation"))
        return tree.operation(row, tuple(b.shuffled([value, *map(self._operand, row.parameters[1:])])))

    def _shift_count(self, width: int) -> Expression:
        """A scalar shift takes it modulo the width, and a vector instruction may not."""
        b = self._b
        match b.choose("count of a shift"):
            case "input":
                return b.input()
            case "out of range":
                return Const(b.below(width) + (-width if b.chance("count is negative") else width))
            case "stream":
                return converted(self._stream(), INT)
        return Const(b.below(width))

    def _operand(self, type: Type) -> Expression:
        b = self._b
        match b.choose("lane operand"):
            case "stream":
                return converted(self._stream(), type)
            case "temporary" if self._temporaries:
                return converted(b.one_of(self._temporaries), type)
            case "counter" if not self._is_narrow(self._type) or b.chance("narrow lanes are widened"):
                return converted(self._streams.counter.value, type)
            case "element":
                return converted(self._element(), type)
            case "invariant load":
                return converted(tree.LoadElement(self._array(self._type), Const(b.below(b.array_length))), type)
        return b.operand(type)

    def _element(self) -> Local:
        """One that is loaded before the loop. Some elements are less than it, and others greater."""
        b = self._b
        element = tree.LoadElement(self._first, Const(b.below(b.array_length)))
        self._before.append(Assign((local := b.new_local(tree.type_of(element))).name, element))
        return local

    def _selection(self, value: Expression) -> Local:
        """A branch becomes a conditional move only if its arms need not load."""
        b, type = self._b, tree.type_of(value)
        tested, other, chosen = (b.new_local(type) for _ in range(3))
        self._lane += Assign(tested.name, value), Assign(other.name, self._operand(type))
        arms = [(Assign(chosen.name, arm),) for arm in b.shuffled([tested, other])]
        if b.chance("selection tests another stream"):
            type = b.number_type()
            test = compared(b, converted(self._stream(), type), converted(self._element(), type))
        else:
            bound = other if b.chance("selects what it compares") else converted(self._element(), type)
            test = compared(b, tested, bound)
        self._lane.append(tree.If(test, *arms))
        return chosen

    def _sum_of_products(self) -> Expression:
        """Of two pairs of adjacent shorts, which some processors compute at once."""
        b = self._b
        factors = [self._streams.location(self._array(_SHORTS), 2 * self._scale) for _ in range(2)]
        pairs = factors, [self._streams.adjacent(each) for each in factors]
        products = [applied("mul", *b.shuffled(pair)) for pair in pairs]
        return applied("add", *b.shuffled(products))


def _some_row(b: Builder, type: Type, names: list[str]) -> Operation:
    """One of these, on the type, that makes no check."""
    offered = chain(rows(b, "operator"), rows(b, "pure"))
    by_name = {row.name: row for row in offered if row.parameters[0] == type and not row.checks}
    return by_name[b.one_of([name for name in names if name in by_name] or ["add"])]


def _with_early_loads(b: Builder, body: Body) -> Body:
    """Some loads move up into locals, and so pass the stores of other lanes."""
    made: list[Statement] = []

    def lifted(term: tree.Term) -> tree.Term:
        if isinstance(term, tree.Compare) or not location_of(term) or not b.chance("load is made early"):
            return tree.map_operands(term, lifted)
        made.insert(b.below(len(made) + 1), Assign((local := b.new_local(tree.type_of(term))).name, term))
        return local

    for statement in body:
        made.append(tree.map_operands(statement, lifted))
    return tuple(made)
