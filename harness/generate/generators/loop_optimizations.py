"""For each optimization of loops, the least that it needs in order to fire. The loop's form and all else is drawn."""

from collections.abc import Callable
from functools import partial
from typing import Final

from harness.generate.builder import JUMPS, OPTIMIZATIONS, Builder
from harness.generate.generators.classes import instance, some_class
from harness.generate.generators.indexes import element_at
from harness.generate.generators.locations import in_play, some_location
from harness.generate.generators.loops import counted_loop_of, shifted
from harness.generate.generators.memory import access, checked_value, some_access, store
from harness.generate.generators.operations import combined, rows, some_operation, views_of
from harness.generate.generators.values import compared
from harness.generate.terms import Lvalue, converted, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Const, Expression, Type
from oracles.operations import Operation
from oracles.types import ELEMENTS, INT, TYPES, element_of

# An input is mostly at most this.
_SMALL_INPUT: Final = 3


def _loop(b: Builder, size: int, *parts: Callable[[], Body]) -> Body:
    return counted_loop_of(b, lambda: b.among(size, *parts), "hot loop")


def _linear(b: Builder, limit: int, scale: int) -> Expression:
    """`scale * counter + constant`, at times with an invariant. It mostly stays from 0 to below the limit."""
    counter = b.counters[-1]
    at = converted(counter.local, INT)
    if abs(scale) * (counter.high - counter.low) >= limit:
        scale = 1
    low, high = sorted((scale * counter.low, scale * counter.high))
    at = at if scale == 1 else Binary("mul", at, Const(scale))
    if b.chance("invariant in a linear index"):
        at, high = Binary("add", at, b.input()), high + _SMALL_INPUT
    by = b.choose("distance") - (low if scale < 0 else 0)
    return offset(at, by if b.chance("index overruns") else max(-low, min(by, limit - 1 - high)))


def _some_view(b: Builder, array: Type) -> Operation | None:
    views = views_of(b, array)
    return b.one_of(views) if views and b.chance("stream is a view") else None


def _stream(b: Builder, array: Expression, scale: int, view: Operation | None = None) -> Lvalue:
    """An element or a view that moves along the array with the innermost counter, often in step with another."""
    limit, size = b.array_length, ELEMENTS[tree.type_of(array)].size
    if view:
        width = TYPES[view.access or INT].size
        limit, scale = limit * size - width + 1, scale * width
    at = b.reused("linear index", (b.counters[-1], limit, scale), lambda: _linear(b, limit, scale))
    return in_play(b, tree.Op(view.key, (array, at)) if view else tree.LoadElement(array, at))


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def vectorization(b: Builder, size: int) -> Body:
    """A body without branches, whose accesses are adjacent from trip to trip. Its arrays may be one, or overlap."""
    usual, scale = b.one_of(b.types.number_arrays), b.choose("scale of lanes")
    view = _some_view(b, usual)

    def stream() -> Lvalue:
        if b.chance("lanes of another type"):
            return _stream(b, b.reference(other := b.one_of(b.types.number_arrays)), scale, _some_view(b, other))
        return _stream(b, b.reference(usual), scale, view)

    @b.under("lanes")
    def lane() -> Body:
        value: Expression = stream()
        type = tree.type_of(value)
        for _ in range(b.choose("operations in a lane")):
            match b.choose("lane operand"):
                case "stream":
                    value = combined(b, value, converted(stream(), type))
                case "intrinsic":
                    pure = [row for row in rows(b, "pure") if row.parameters[0] == row.result == type]
                    value = some_operation(b, pure, [value]) or value
                case _:
                    value = combined(b, value)
        if b.chance("array loop reduces"):
            total = b.local(type)
            return (Assign(total.name, combined(b, total, value)),)
        target = stream()
        return (store_to(target, converted(value, tree.type_of(target))),)

    def body() -> Body:
        counter, parts = b.counters[-1], [lane] * b.choose("statements in a vector loop")
        if abs(counter.step) == 1 or tree.type_of(counter.local) != INT:
            return b.among(size, *parts)
        # With a longer step, the accesses are adjacent only if the loop is unrolled by hand.
        once = [statement for part in parts for statement in part()]
        copies = tuple([shifted(each, counter.local, n) for n in range(abs(counter.step)) for each in once])
        return b.among(size, lambda: copies)

    return counted_loop_of(b, body, "along arrays")


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def array_fill(b: Builder, size: int) -> Body:
    """A loop with one store in it, of an invariant, to each element in turn. `Arrays.fill` is such a loop too."""
    with b.under("lanes"):
        array = b.reference(b.one_of(b.types.number_arrays))
    type = element_of(tree.type_of(array))
    value = Assign(b.new_local(type).name, b.value(type))
    held = tree.Local(value.name, type)

    @b.under("filling")
    def body() -> Body:
        return (store_to(in_play(b, tree.LoadElement(array, _linear(b, b.array_length, 1))), held),)

    return b.among(size, lambda: (value,), lambda: counted_loop_of(b, body, "filling"))


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def range_check_elimination(b: Builder, size: int) -> Body:
    """Checks or exits that are linear in the counter. Predication takes first the checks that every trip makes."""

    def check() -> Body:
        if b.chance("linear exit"):
            linear = _linear(b, b.array_length, b.choose("scale"))
            bound = offset(b.input(), b.below(b.array_length))
            with b.under("inequalities"):
                return (tree.If(compared(b, linear, bound), b.block(0) + (JUMPS(b) or (tree.Break(),))),)
        type = b.one_of(b.types.arrays)
        location = _stream(b, b.reference(type), b.choose("scale"), _some_view(b, type))
        made = access(b, location)
        return (tree.If(b.condition(), made),) if b.chance("check is conditional") else made

    return counted_loop_of(b, lambda: b.among(size, *[check] * b.choose("checks in a loop")), "along arrays")


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def predication(b: Builder, size: int) -> Body:
    """Checks of an invariant, which move before the loop and take with them what depended on them."""

    def check() -> Body:
        with b.under("invariants"):
            if "classes" in b.features and b.chance("invariant cast"):
                return (b.assign(tree.LoadField(instance(b, some_class(b)), tree.Field("id"))),)
            if b.chance("invariant check may fail"):
                return checked_value(b)
            location = in_play(b, element_at(b, b.reference(b.one_of(b.types.arrays))))
        return access(b, location)

    return _loop(b, size, *[check] * b.choose("checks in a loop"))


def _invariant_test(b: Builder) -> tree.Compare:
    with b.under("invariants", "both ways"):
        return b.condition()


@OPTIMIZATIONS.add("counted")
def unswitching(b: Builder, size: int) -> Body:
    """An invariant test, of which both arms stay in the loop."""

    def test() -> Body:
        return (tree.If(_invariant_test(b), some_access(b), some_access(b) if b.chance("second arm") else ()),)

    return _loop(b, size, test)


@OPTIMIZATIONS.add("counted")
def peeling(b: Builder, size: int) -> Body:
    """An invariant test that leaves the loop, which only the first trip need make."""

    def test() -> Body:
        return (tree.If(_invariant_test(b), JUMPS(b) or (tree.Break(),)),)

    parts: tuple[Callable[[], Body], ...] = test, partial(some_access, b)
    return _loop(b, size, *b.sample(parts, len(parts)))


@OPTIMIZATIONS.add("counted")
def store_sinking(b: Builder, size: int) -> Body:
    """A store to an invariant address. It moves after the loop, or before it if the value is invariant too."""
    location = some_location(b, b.memory_type())
    return _loop(b, size, partial(store, b, location))
