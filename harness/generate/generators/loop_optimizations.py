"""For each optimization of loops, the least that it needs in order to fire. The loop's form and all else is drawn."""

from collections.abc import Callable
from functools import partial
from typing import Final

from harness.generate.builder import JUMPS, OPTIMIZATIONS, Builder
from harness.generate.generators.classes import instance, some_class
from harness.generate.generators.indexes import element_at
from harness.generate.generators.locations import alias, in_play, some_location
from harness.generate.generators.loops import counted_loop_of
from harness.generate.generators.memory import access, checked_value, some_access, store
from harness.generate.generators.streams import Streams, elements_in, new_or_old_array, some_view
from harness.generate.generators.values import compared
from harness.generate.terms import offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Body
from oracles.types import element_of

_UNBOUNDED: Final = 2**64


def _loop(b: Builder, size: int, *parts: Callable[[], Body]) -> Body:
    return counted_loop_of(b, lambda: b.among(size, *parts), "hot loop")


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def array_fill(b: Builder, size: int) -> Body:
    """A loop with one store in it, of an invariant, to each element in turn. `Arrays.fill` is such a loop too."""
    with b.under("lanes", "filling"):
        allocation, array = new_or_old_array(b, type := b.one_of(b.types.number_arrays))
        view = some_view(b, type)
    held = b.new_local(view.result if view and view.result else element_of(type))
    value = Assign(held.name, b.value(held.type))

    @b.under("filling")
    def body() -> Body:
        return (store_to(Streams(b).location(array, 1, view), held),)

    loop = partial(counted_loop_of, b, body, "filling", stride=elements_in(type, view))
    return b.among(size, lambda: (value, *allocation), loop)


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def range_check_elimination(b: Builder, size: int) -> Body:
    """Checks or exits that are linear in the counter. Predication takes first the checks that every trip makes."""
    scales = [b.choose("scale") for _ in range(b.choose("checks in a loop"))]

    def check(streams: Streams, scale: int) -> Body:
        if b.chance("linear exit"):
            # No array bounds it, so it may overflow.
            linear = streams.index(_UNBOUNDED, scale * b.choose("factor of an exit's scale"))
            bound = offset(b.input(), b.below(b.array_length))
            with b.under("inequalities"):
                return (tree.If(compared(b, linear, bound), b.block(0) + (JUMPS(b) or (tree.Break(),))),)
        type = b.one_of(b.types.arrays)
        made = access(b, streams.location(b.reference(type), scale, some_view(b, type)))
        return (tree.If(b.condition(), made),) if b.chance("check is conditional") else made

    def body() -> Body:
        streams = Streams(b)
        return b.among(size, *[partial(check, streams, scale) for scale in scales])

    return counted_loop_of(b, body, "along arrays", stride=max(map(abs, scales)))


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

    def other() -> Body:
        return access(b, location if b.chance("alias is the location") else alias(b, location))

    parts: list[Callable[[], Body]] = [other] * b.choose("other accesses in the loop")
    return _loop(b, size, *b.shuffled([*parts, lambda: store(b, location)]))
