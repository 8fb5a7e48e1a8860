"""For each optimization of loops, the part of a body that it needs in order to fire.

The loop's form is drawn, and so are further parts. So several optimizations meet in one small loop.
"""

from collections.abc import Callable
from functools import partial
from typing import Final

from harness.generate.builder import JUMPS, OPTIMIZATIONS, Builder, Menu
from harness.generate.generators.classes import instance, some_class
from harness.generate.generators.indexes import element_at
from harness.generate.generators.locations import alias, in_play, some_location
from harness.generate.generators.loops import beside, counted_loop_of
from harness.generate.generators.memory import access, checked_value, some_access, store
from harness.generate.generators.streams import Streams, elements_in, new_or_old_array, some_view
from harness.generate.generators.values import compared, counter_test
from harness.generate.terms import Lvalue, applied, converted, masked, number, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Body, Compare, Const, Expression
from oracles.types import ELEMENTS, INT, LONG, TYPES, element_of
from oracles.values import CELLS

Part = Callable[[Builder, Streams], Body | None]
PARTS: Final = Menu[[Streams], Body]("part of a loop", "any_access")
_UNBOUNDED: Final = 2**64


def among_parts(b: Builder, size: int, streams: Streams, *needed: Part) -> Body:
    """The body of a loop: these parts and some that are drawn, in any order, with so many free statements."""

    def make(part: Part) -> Body:
        return part(b, streams) or ()

    drawn: list[Part] = [PARTS] * b.choose("further parts of a loop")
    return b.among(size, *[partial(make, part) for part in b.shuffled([*needed, *drawn])])


def _loop(b: Builder, size: int, *needed: Part, form: str = "", stride: int = 1) -> Body:
    form = form or b.choose("form of a loop")
    return counted_loop_of(b, lambda: among_parts(b, size, Streams(b), *needed), form, stride=stride)


# Parts


@PARTS.add()
def any_access(b: Builder, streams: Streams) -> Body:
    return some_access(b)


@PARTS.add("arrays", "checks")
def linear_access(b: Builder, streams: Streams, scale: int = 0) -> Body | None:
    """Predication takes the checks that every trip makes, and leaves the others to range check elimination."""
    if streams.counter.high - streams.counter.low >= b.array_length:
        return None
    type = b.one_of(b.types.arrays)
    location = streams.location(b.reference(type), scale or b.choose("scale"), some_view(b, type))
    # Once the check of a dead load is gone, the loop may be empty.
    is_dead = b.chance("load in a loop is dead")
    made = (Assign(b.new_local(tree.type_of(location)).name, location),) if is_dead else access(b, location)
    return (tree.If(b.condition(), made),) if b.chance("check is conditional") else made


@PARTS.add()
def linear_exit(b: Builder, streams: Streams) -> Body:
    """No array bounds what it tests, so that may overflow. Mostly some trips come before it is taken."""
    scale = b.choose("scale") * b.choose("factor of an exit's scale")
    linear = streams.linear(_UNBOUNDED, scale)
    type, reached = tree.type_of(linear.term), (linear.high - linear.low) * b.below(b.array_length) // b.array_length
    bound = applied("add", converted(b.input(), type), number(type, linear.low + reached))
    with b.under("inequalities"):
        test = compared(b, linear.term, bound)
    if b.chance("test fails on late trips"):
        grows = scale * streams.counter.step > 0
        test = Compare("less", linear.term, bound, swapped=grows != test.negated, negated=test.negated)
    return (tree.If(test, b.block(0) + (JUMPS(b) or (tree.Break(),))),)


@PARTS.add("arrays", "checks")
def guarded_access(b: Builder, streams: Streams) -> Body:
    """A range check that is written out. The index reaches an end of the array or runs past it, mostly late."""
    array, at, scale = b.reference(b.one_of(b.types.arrays)), b.new_local(INT), b.choose("scale")
    linear, beyond = streams.linear(_UNBOUNDED, scale), b.choose("margin")
    is_at_length = (scale * streams.counter.step > 0) == b.chance("test fails on late trips")
    by = b.array_length - 1 + beyond - linear.high if is_at_length else -beyond - linear.low
    tests = [Compare("less", at, Const(0), negated=True), Compare("less", at, tree.Length(array))]
    if b.chance("guard is unsigned"):
        least = Const(-(2**31))
        tests = [Compare("less", applied("add", at, least), applied("add", tree.Length(array), least))]
    made, leaves = access(b, tree.LoadElement(array, at)), b.chance("guard is an exit")
    for test in b.shuffled(tests):
        made = (tree.If(test, (), JUMPS(b) or (tree.Break(),)), *made) if leaves else (tree.If(test, made),)
    return Assign(at.name, converted(offset(linear.term, by), INT)), *made


@PARTS.add("arrays", "checks")
def invariant_check(b: Builder, streams: Streams) -> Body:
    with b.under("invariants"):
        if "classes" in b.features and b.chance("invariant cast"):
            return (b.assign(tree.LoadField(instance(b, some_class(b)), tree.Field("id"))),)
        if b.chance("invariant check may fail"):
            return checked_value(b)
        location = in_play(b, element_at(b, b.reference(b.one_of(b.types.arrays))))
    return access(b, location)


@PARTS.add("checks")
def counter_check(b: Builder, streams: Streams) -> Body:
    """The counter's range may decide it."""
    with b.under("checking the counter"):
        return checked_value(b)


def _invariant_test(b: Builder) -> Compare:
    with b.under("invariants", "both ways"):
        return b.condition()


def _arms(b: Builder, streams: Streams) -> tuple[Body, Body]:
    def arm() -> Body:
        return PARTS(b, streams) if b.depth < b.fixed("depth") and b.chance("arm is a part") else some_access(b)

    with b.nested():
        return arm(), arm() if b.chance("second arm") else ()


@PARTS.add()
def invariant_branch(b: Builder, streams: Streams) -> Body:
    if b.chance("invariant switch"):
        return (tree.Switch(b.input(), (*_arms(b, streams), some_access(b))),)
    return (tree.If(_invariant_test(b), *_arms(b, streams)),)


@PARTS.add()
def invariant_exit(b: Builder, streams: Streams) -> Body:
    return (tree.If(_invariant_test(b), JUMPS(b) or (tree.Break(),)),)


@PARTS.add()
def counter_branch(b: Builder, streams: Streams) -> Body:
    """Two tests of one counter may become one unsigned test."""
    made: Body = (tree.If(counter_test(b) or b.condition(), *_arms(b, streams)),)
    return (tree.If(counter_test(b) or b.condition(), made),) if b.chance("counter is tested twice") else made


@PARTS.add()
def invariant_store(b: Builder, streams: Streams) -> Body:
    with b.under("invariants"):
        location = some_location(b, b.memory_type())
    return store(b, location)


@PARTS.add()
def last_value(b: Builder, streams: Streams) -> Body:
    """Only that of the last trip, or of the one before, is used. So its computation may sink out of the loop."""
    with b.under("varying"):
        value = b.value(type := b.number_type())
    b.live[type] += (latest := b.new_local(type), earlier := b.new_local(type))
    return *[Assign(earlier.name, latest)] * b.chance("value is carried"), Assign(latest.name, value)


@PARTS.add()
def inner_loop(b: Builder, streams: Streams) -> Body | None:
    """Once it is unrolled or found empty, the outer loop is an innermost one."""
    if b.fuel < b.trips * max(b.outcomes("few trips"), default=0) or b.depth > b.fixed("depth"):
        return None
    with b.nested():
        return _loop(b, 0, form="around a part")


@PARTS.add()
def other_optimization(b: Builder, streams: Streams) -> Body | None:
    """One that needs no loop, such as those of local objects."""
    offered = [name for name in b.outcomes("optimization in a loop") if OPTIMIZATIONS.needs[name] <= b.features]
    return OPTIMIZATIONS.generators[b.one_of(offered)](b, 0) if offered else None


# Optimizations


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def array_fill(b: Builder, size: int) -> Body:
    """A loop with one store in it, of an invariant, to each element in turn. `Arrays.fill` is such a loop too."""
    narrow = [type for type in b.types.number_arrays if ELEMENTS[type].size < TYPES[LONG].size]
    type = b.one_of(narrow if narrow and b.chance("filled elements are narrow") else b.types.number_arrays)
    with b.under("lanes", "filling"):
        allocation, array = new_or_old_array(b, type)
        view = some_view(b, type)
    held = b.new_local(view.result if view and view.result else element_of(type))
    value = Assign(held.name, b.value(held.type))

    @b.under("filling")
    def body() -> Body:
        return among_parts(b, 0, Streams(b), lambda _, streams: (store_to(streams.location(array, 1, view), held),))

    def loop() -> Body:
        if view or "copy" not in b.features or not b.chance("fill is a call"):
            return counted_loop_of(b, body, "filling", stride=elements_in(type, view))
        start, stop = sorted(b.below(b.array_length - CELLS + 1) for _ in range(2))
        stop += CELLS
        touched: list[Lvalue] = [tree.LoadElement(array, Const(at % b.array_length)) for at in (start, stop - 1, stop)]
        return beside(b, (tree.Fill(array, *_filled_range(b, array, start, stop), held),), partial(b.one_of, touched))

    return b.among(size, lambda: (value, *allocation), loop)


def _filled_range(b: Builder, array: Expression, start: int, stop: int) -> tuple[Expression, Expression]:
    """Its ends are these constants, or depend on inputs, on each other or on the array."""
    first: Expression = Const(start)
    if start and b.chance("fill has a variable start"):
        first = applied("sub", first, masked(b.input(), start))
    few = masked(b.input(), CELLS - 1)
    ends = {
        "variable": applied("sub", Const(stop), few), "constant": Const(stop), "length": tree.Length(array),
        "near the start": applied("add", first, few),
    }  # fmt: skip
    return first, ends[b.choose("end of a fill")]


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def range_check_elimination(b: Builder, size: int) -> Body:
    """Checks or exits that are linear in the counter."""
    scales = [b.choose("scale") for _ in range(b.choose("checks in a loop"))]
    parts: list[Part] = [linear_exit if b.chance("linear exit") else partial(linear_access, scale=n) for n in scales]
    return _loop(b, size, *parts, form="along arrays", stride=max(map(abs, scales)))


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def predication(b: Builder, size: int) -> Body:
    """Checks of an invariant, which move before the loop and take with them what depended on them."""
    return _loop(b, size, *[invariant_check] * b.choose("checks in a loop"))


@OPTIMIZATIONS.add("counted")
def unswitching(b: Builder, size: int) -> Body:
    """An invariant test, of which both arms stay in the loop."""
    return _loop(b, size, invariant_branch)


@OPTIMIZATIONS.add("counted")
def peeling(b: Builder, size: int) -> Body:
    """An invariant test that leaves the loop, which only the first trip need make."""
    return _loop(b, size, invariant_exit, any_access)


@OPTIMIZATIONS.add("counted")
def store_sinking(b: Builder, size: int) -> Body:
    """A store to an invariant address. It moves after the loop, or before it if the value is invariant too."""
    location = some_location(b, b.memory_type())

    def other(b: Builder, streams: Streams) -> Body:
        return access(b, location if b.chance("alias is the location") else alias(b, location))

    return _loop(b, size, lambda b, _: store(b, location), *[other] * b.choose("other accesses in the loop"))
