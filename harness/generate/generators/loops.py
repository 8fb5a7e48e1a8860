"""Loops. All but a rare few end, and within the program's budget of trips."""

from collections.abc import Callable
from math import isqrt
from typing import Final

from harness.generate.builder import CONSTRUCTS, STATEMENTS, Builder, Induction, Menu
from harness.generate.generators.control import break_
from harness.generate.generators.indexes import element_at
from harness.generate.generators.operations import combined
from harness.generate.terms import applied, converted, number, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local
from oracles.types import INT, TYPES, is_int

LOOPS: Final = Menu[[int], Body]("loop", "repeat")
# A loop whose bound is an input runs about this often.
INPUT_TRIPS: Final = 3


@CONSTRUCTS.add()
def loop(b: Builder, size: int) -> Body:
    return LOOPS(b, size)


def _bound(b: Builder) -> Expression:
    match b.choose("loop bound"):
        case "constant":
            return Const(b.choose("few trips"))
        case "data":
            return Binary("add", b.input(), Binary("mul", b.operand(), Const(0)))
    return b.input()


def _counting(b: Builder) -> tuple[Assign, Compare]:
    """A step and a test. The counter is never reset, and steps first so that `continue` cannot skip it."""
    counter, swapped = Local(b.name("i")), b.chance("test is swapped")
    return Assign(counter.name, offset(counter, 1)), Compare("less", counter, _bound(b), swapped, swapped)


@LOOPS.add()
def repeat(b: Builder, size: int) -> Body:
    bound = _bound(b)
    with b.loop(INPUT_TRIPS) as target:
        return (tree.Repeat(bound, b.block(size), target.needed_label),)


def _tested(b: Builder, size: int, form: type[tree.While] | type[tree.DoWhile]) -> Body:
    step, stays = _counting(b)
    if b.chance("loop on any condition"):
        stays = b.condition()
    with b.loop(INPUT_TRIPS) as target:
        return (form(stays, (step, *b.block(size)), target.needed_label),)


@LOOPS.add()
def while_(b: Builder, size: int) -> Body:
    return _tested(b, size, tree.While)


@LOOPS.add()
def do_while(b: Builder, size: int) -> Body:
    return _tested(b, size, tree.DoWhile)


@LOOPS.add()
def exit_in_the_middle(b: Builder, size: int) -> Body:
    (step, stays), ahead = _counting(b), b.below(size + 1)
    with b.loop(INPUT_TRIPS) as target:
        # A `continue` ahead of the only way out could go round for ever.
        target.may_continue = False
        first = b.block(ahead)
        target.may_continue = True
        leave = tree.If(Compare("less", stays.left, stays.right, swapped=True), (*b.gap(), tree.Break()))
        return (tree.While(None, (step, *first, leave, *b.block(size - ahead)), target.needed_label),)


@CONSTRUCTS.add()
def loop_exit(b: Builder, size: int) -> Body:
    """A loop with a second way out, which holds the statements."""
    with b.loop(1) as target:
        before = b.block(0)
        # The statements run once, after the loop, so they may not go round it.
        target.may_continue = False
        leave = b.exit(b.block(size) + (break_(b) or ()))
        target.may_continue = True
        return (tree.Repeat(b.input(), before + leave + b.block(0), target.needed_label),)


def _trips(b: Builder) -> int:
    """A few, for peeling and full unrolling, or a share of the budget that may leave room for an inner loop."""
    match b.choose("trips"):
        case "few":
            return int(b.choose("few trips"))
        case "square root":
            return isqrt(b.affordable_trips) + 1
    return b.affordable_trips - b.below((b.affordable_trips + 1) >> 1)


@CONSTRUCTS.add("counted")
def counted_loop(b: Builder, size: int) -> Body:
    return counted_loop_of(b, lambda: b.block(size))


def counted_loop_of(b: Builder, make_body: Callable[[], Body], *policy: str) -> Body:
    """The policy is for the loop's form, and not for its body."""
    with b.under(*policy):
        trips, step, form = _trips(b), b.choose("step"), b.choose("counted bound")
        type = INT if b.chance("int counter") else b.one_of(b.types.integers)
        counter_range = b.choose("counter range")
        if b.chance("loop within the arrays"):
            trips = min(b.affordable_trips, max(1, (b.array_length - b.choose("margin")) // abs(step)))
    span, counter, limit = max(0, trips - 1) * abs(step), Local(b.name("k"), type), 256 ** TYPES[type].size // 2
    low = {
        "from 0": 0, "from 1": 1, "to 0": -span, "to the greatest": limit - 1 - span - abs(step),
        "from the least": abs(step) - limit,
    }[counter_range]  # fmt: skip
    high = low + span
    start, stop = (low, high + (trips > 0)) if step > 0 else (high, low - (trips > 0))
    bound = number(type, stop)
    if form == "parameter" and low in (0, 1):
        bound = applied("sub" if step > 0 else "add", bound, converted(b.input(), type))
    elif form == "length" and "arrays" in b.features and b.array_length <= b.affordable_trips:
        start, step, low, high, trips = 0, abs(step), 0, b.array_length - 1, b.array_length
        bound = converted(tree.Length(b.base(b.one_of(b.types.arrays))), type)
    with b.loop(trips, Induction(counter, low, high, step)) as target:
        body = make_body()
    if form == "test at the bottom" and step == 1 and is_int(type):
        stepped, stays = Assign(counter.name, offset(counter, 1)), Compare("less", counter, Const(high))
        return Assign(counter.name, Const(low - 1)), tree.DoWhile(stays, (stepped, *body), target.needed_label)
    return (tree.For(counter.name, number(type, start), bound, step, body, target.needed_label),)


@STATEMENTS.add("counted", "arrays")
def array_loop(b: Builder) -> Body | None:
    """What a vectorizer looks for: one operation on each element of arrays that may be one, perhaps unrolled."""
    lanes, counter = b.choose("unrolled by hand"), Local(b.name("k"))
    distances = abs(b.choose("index offset")), abs(b.choose("index offset"))
    trips = min(b.affordable_trips, (b.array_length - max(distances)) // lanes)
    arrays = b.types.number_arrays
    if trips <= 1 or not arrays:
        return None
    last = (trips - 1) * lanes
    with b.loop(trips, Induction(counter, 0, last, lanes)):
        source, target = (element_at(b, b.reference(b.one_of(arrays)), offset(counter, by)) for by in distances)
        value = combined(b, source)
        if b.chance("array loop reduces"):
            total = b.local(tree.type_of(value))
            lane: tree.Statement = Assign(total.name, combined(b, total, value))
        else:
            lane = store_to(target, converted(value, tree.type_of(target)))
    body = tuple([shifted(lane, counter, n) for n in range(lanes)])
    if b.chance("descending"):
        return (tree.For(counter.name, Const(last), Const(-1), -lanes, body),)
    return (tree.For(counter.name, Const(0), Const(last + 1), lanes, body),)


def shifted(node: tree.Shaped, counter: Local, by: int) -> tree.Shaped:
    """The node with `counter + by` for the counter."""
    return tree.map_operands(node, lambda term: offset(counter, by) if term == counter else shifted(term, counter, by))
