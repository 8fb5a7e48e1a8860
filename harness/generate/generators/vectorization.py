"""Loops that a vectorizer may take: a body without branches, whose accesses are adjacent from trip to trip."""

from collections.abc import Callable
from functools import partial

from harness.generate.builder import OPTIMIZATIONS, Builder
from harness.generate.generators.loops import counted_loop_of, shifted
from harness.generate.generators.operations import combined, rows, some_operation, views_of
from harness.generate.generators.streams import Streams, elements_in, new_or_old_array, some_view, width_of
from harness.generate.generators.values import compared
from harness.generate.terms import Lvalue, applied, converted, store_to
from harness.language import tree
from harness.language.tree import Assign, Body, Const, Expression, Local, Statement
from oracles.types import TYPES


@OPTIMIZATIONS.add("counted", "arrays", "checks")
def vectorization(b: Builder, size: int) -> Body:
    """Most of what may be drawn keeps a loop from being vectorized, so many loops get only a little of it."""
    with b.under(*b.choose("vector loop")):
        return _vector_loop(b, size)


def _vector_loop(b: Builder, size: int) -> Body:
    """Its arrays may be one, or overlap."""
    usual, scale = b.one_of(b.types.number_arrays), b.choose("scale of lanes")
    view = some_view(b, usual)
    inside = size if b.chance("free statements in a vector loop") else 0
    with b.under("lanes"):
        allocation, first = new_or_old_array(b, usual)

    def body() -> Body:
        streams, temporaries = Streams(b, is_unrolled=True), list[Local]()

        def stream() -> Lvalue:
            if b.chance("lanes of another type"):
                other = b.one_of(b.types.number_arrays)
                return streams.location(b.reference(other), scale, some_view(b, other))
            array = first if b.chance("stream in the first array") else b.reference(usual)
            if (views := views_of(b, usual)) and b.chance("lanes of another width"):
                return streams.view(array, scale * width_of(usual, view), b.one_of(views))
            return streams.location(array, scale, view)

        def lane() -> Statement:
            with b.under("lanes"):
                return _lane(b, streams, stream, temporaries)

        once = [lane() for _ in range(b.choose("statements in a vector loop"))]
        once += [store_to(target := stream(), converted(each, tree.type_of(target))) for each in temporaries[-1:]]
        if abs(scale) > 1 and b.chance("gaps are filled"):
            once += [*map(streams.adjacent, once)]
        if b.chance("lanes in any order"):
            # A local that is now read before it is assigned carries its value from trip to trip.
            once = b.shuffled(once)
        with b.under("straight"):
            return b.among(inside, lambda: _unrolled(b, once, streams, lane))

    loop = partial(counted_loop_of, b, body, "along arrays", stride=abs(scale) * elements_in(usual, view))
    return allocation + b.among(size - inside, loop)


def _lane(b: Builder, streams: Streams, stream: Callable[[], Lvalue], temporaries: list[Local]) -> Statement:
    value = _value(b, streams, stream, temporaries)
    type = tree.type_of(value)
    match b.choose("lane"):
        case "reduction":
            total = b.local(type)
            return Assign(total.name, _joined(b, total, value))
        case "temporary":
            temporaries.append(b.new_local(type))
            return Assign(temporaries[-1].name, value)
        case "selection":
            temporaries.append(chosen := b.new_local(type))
            arms = [converted(stream(), type) if b.chance("selects a stream") else b.operand(type) for _ in range(2)]
            return tree.If(compared(b, value, b.one_of(arms)), *[(Assign(chosen.name, arm),) for arm in arms])
    target = stream()
    return store_to(target, converted(value, tree.type_of(target)))


def _value(b: Builder, streams: Streams, stream: Callable[[], Lvalue], temporaries: list[Local]) -> Expression:
    value = b.operand(b.number_type()) if b.chance("lane loads nothing") else stream()
    for _ in range(b.choose("operations in a lane")):
        type = tree.type_of(value)
        match b.choose("lane operand"):
            case "stream":
                value = _joined(b, value, converted(stream(), type))
            case "temporary" if temporaries:
                value = _joined(b, value, converted(b.one_of(temporaries), type))
            case "product":
                product = applied("mul", value, converted(stream(), type))
                value = applied("add", product, streams.adjacent(product))
            case "intrinsic":
                pure = [row for row in rows(b, "pure") if row.parameters[0] == type and row.result in b.types.numbers]
                value = some_operation(b, pure, [value]) or value
            case "rotation" if TYPES[type].kind == "integer":
                width = 8 * TYPES[type].size
                by = b.below(width)
                value = applied("or", applied("shl", value, Const(by)), applied("ushr", value, Const(width - by)))
            case _:
                value = combined(b, value)
    return value


def _joined(b: Builder, left: Expression, right: Expression) -> Expression:
    """By an operator, or by a library function of two numbers."""
    type = tree.type_of(left)
    functions = [row for row in rows(b, "pure") if row.parameters == (type, type)]
    made = some_operation(b, functions, [left, right]) if b.chance("lanes meet in a function") else None
    return made or combined(b, left, right)


def _unrolled(b: Builder, once: list[Statement], streams: Streams, lane: Callable[[], Statement]) -> Body:
    """With a longer step, the accesses are adjacent only if the loop is unrolled by hand. A copy may then differ."""
    counter = streams.counter
    copies = [shifted(each, counter.local, n) for n in range(abs(counter.step)) for each in once]
    if len(copies) > len(once):
        copies = [lane() if b.chance("irregular copy") else each for each in copies]
        copies = b.shuffled(copies) if b.chance("lanes in any order") else copies
    return tuple(copies)
