"""Loops. All but a rare few end, and within the program's budget of trips."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Final

from harness.generate.builder import CONSTRUCTS, KILLS, STATEMENTS, Builder, Induction, Menu
from harness.generate.generators.control import break_
from harness.generate.generators.indexes import element_at
from harness.generate.generators.locations import in_play, invariant_location
from harness.generate.generators.operations import combined
from harness.generate.generators.values import constant, some_input
from harness.generate.terms import Lvalue, applied, converted, masked, number, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local, Type
from oracles.heap import POOL
from oracles.types import INT, TYPES
from oracles.values import CELLS

LOOPS: Final = Menu[[int], Body]("loop", "repeat")
# A loop whose bound is an input runs about this often.
INPUT_TRIPS: Final = 3
# The sum of two numbers below this fits a short.
_SHORT: Final = 2**14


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
    return counted_loop_of(b, lambda: b.block(size), *(["around a part"] if b.is_wrapping else []))


def counted_loop_of(b: Builder, make_body: Callable[[], Body], *policy: str, stride: int = 1) -> Body:
    """The policy is for the loop's form, and not for its body. Along arrays, one count covers `stride` elements."""
    with b.under(*policy):
        trips, step, form = _trips(b), b.choose("step"), b.choose("counted bound")
        type = INT if b.chance("int counter") else b.one_of(b.types.integers)
        counter_range, test = b.choose("counter range"), b.choose("loop test")
        has_second_counter, skips = b.chance("second counter"), b.chance("body steps the counter")
        steps_last, counts_twice = b.chance("counter steps last"), b.chance("body uses a parallel counter")
        if is_within := "arrays" in b.features and b.chance("loop within the arrays"):
            covered = (b.array_length - min(b.choose("margin"), b.array_length >> 2)) // b.choose("part of an array")
            trips = min(b.affordable_trips, max(1, covered // abs(step * stride)))
    span, local, limit = max(0, trips - 1) * abs(step), Local(b.name("k"), type), 256 ** TYPES[type].size // 2
    limit -= b.choose("distance from a limit")
    low = {
        "from 0": 0, "from 1": 1, "to 0": -span, "to the greatest": limit - 1 - span - abs(step),
        "from the least": abs(step) - limit, "to the length": max(0, b.array_length - 1 - span),
        "from a constant": b.choose("lowest value of a counter") if counter_range == "from a constant" else 0,
    }[counter_range]  # fmt: skip
    if form == "length" and not is_within and "arrays" in b.features and b.array_length <= b.affordable_trips:
        counter, trips = Induction(local, 0, b.array_length - 1, abs(step)), b.array_length
        start, stop = number(type, 0), _some_length(b, type)
    else:
        counter = Induction(local, low, low + span, step, some_input(b, type) if form == "shifted" else None)
        start, stop = _ends(b, form if is_within or form != "length" else "constant", counter, trips, test)
    with b.loop(trips, counter) as target:
        # A `continue` ahead of the step or of the only way out could go round for ever.
        target.may_continue = test == "for" or not (steps_last or test == "in the middle")
        body = (_second_counter(b) if has_second_counter else ()) + make_body()
        before: Body = ()
        if skips and test == "for" and counter_range in ("from 0", "from 1"):
            body += _further_step(b, counter)
        elif counts_twice:
            before, body = _with_parallel_counter(b, counter, start, body)
        touched = [each for every in b.types.all for each in b.in_play["location", every]]
    if b.chance("counter is used after its loop"):
        b.live[type].append(local)
    made: Body = (tree.For(local.name, start, stop, counter.step, body, target.needed_label),)
    if test != "for":
        made = _while_loop(b, test, counter, (start, stop), body, target.needed_label, steps_last=steps_last)
    made = before + made
    return beside(b, made, lambda: _substituted(b.one_of(touched), local, _some_count(b, counter))) if touched else made


def beside(b: Builder, loop: Body, touched: Callable[[], Lvalue]) -> Body:
    """The loop, and just before and after it accesses of locations that it may touch."""

    def accesses() -> Body:
        body: Body = ()
        for _ in range(b.choose("accesses beside a loop")):
            location = in_play(b, touched())
            body += KILLS(b, location) if b.chance("kill beside a loop") else (b.assign(location),)
        return body

    return accesses() + loop + accesses()


def _some_count(b: Builder, counter: Induction) -> Expression:
    steps = (counter.high - counter.low) // abs(counter.step)
    steps = {"least": 0, "greatest": steps, "any": b.below(steps + 1)}[b.choose("count of an access")]
    count = number(counter.local.type, counter.low + steps * abs(counter.step))
    return applied("add", counter.origin, count) if counter.origin else count


def _some_length(b: Builder, type: Type) -> Expression:
    return converted(tree.Length(b.base(b.one_of(b.types.arrays))), type)


def _ends(b: Builder, form: str, counter: Induction, trips: int, test: str) -> tuple[Expression, Expression]:
    """The start and the stop. What varies in them moves them inwards, so the counter stays in its range."""
    type, is_up = counter.local.type, counter.step > 0
    first, last = (counter.low, counter.high) if is_up else (counter.high, counter.low)
    onwards, back = ("add", "sub") if is_up else ("sub", "add")
    start, stop = number(type, first), number(type, last + (trips > 0) * (1 if is_up else -1))
    if counter.origin:
        return applied("add", counter.origin, start), applied("add", counter.origin, stop)
    if form == "length":
        longest = number(type, b.array_length + (POOL - 1) * CELLS)
        stop = applied(back, stop, applied("sub", longest, _some_length(b, type)))
    if form == "clamped" and "intrinsics" in b.features:
        stop = applied("min" if is_up else "max", stop, applied(back, offset(stop, counter.step), some_input(b, type)))
    # The other forms of loop may never end if they start past their stop, or if the stop moves.
    room = (counter.high - counter.low + abs(counter.step) * (test == "for")) >> (form == "both ends")
    shortening = partial(_shortening, b, counter, room, may_change=test == "for")
    if form in ("parameter", "both ends"):
        stop = applied(back, stop, shortening())
    if form in ("variable start", "both ends"):
        start = applied(onwards, start, shortening())
    return start, stop


def _shortening(b: Builder, counter: Induction, room: int, may_change: bool) -> Expression:
    """If it is masked, a compiler knows the counter's range but not the number of trips."""
    type, by = counter.local.type, b.input()
    match b.choose("shortening"):
        case "few trips left":
            # For one input in four, code that was unrolled for many trips runs with a few, or with none.
            # This is 1 if `by & 3` is 3, and else 0.
            is_short = Binary("shr", offset(masked(by, 3), 1), Const(2))
            most = max(0, room - b.choose("trips that are left") * abs(counter.step))
            return applied("mul", converted(is_short, type), number(type, most))
        case "outer counter" if outer := [each for each in b.counters if each.high - each.low <= room]:
            return converted(offset(outer[-1].value, -outer[-1].low), type)
        case "loaded" if may_change:
            return converted(masked(invariant_location(b), CELLS - 1), type)
    return converted(Binary("and", by, Const(CELLS - 1)) if b.chance("input of a bound is masked") else by, type)


def _second_counter(b: Builder) -> Body:
    """A compiler may compute it from the first."""
    local = b.local(type := b.one_of(b.types.integers))
    return (Assign(local.name, applied("add", local, constant(b, type))),)


def _further_step(b: Builder, counter: Induction) -> Body:
    """A variable step keeps a loop from being a counted loop.

    So does a step in a branch, until the compiler makes the path without it an inner loop.
    """
    local = counter.local
    if b.chance("further step is a variable"):
        by = converted(masked(b.input(), 1), local.type)
        return (Assign(local.name, applied("add" if counter.step > 0 else "sub", local, by)),)
    return (tree.If(b.condition(), (Assign(local.name, offset(local, counter.step)),)),)


def _with_parallel_counter(b: Builder, counter: Induction, start: Expression, body: Body) -> tuple[Body, Body]:
    """What goes before the loop, and the body with a parallel induction variable in place of the counter.

    Its indexes are linear in the counter only after the compiler has replaced that variable.
    """
    is_small = not counter.origin and max(counter.high, -counter.low) < _SHORT
    type = b.one_of(b.types.integers) if is_small else counter.local.type
    parallel, sign = Local(b.name("k"), type), -1 if b.chance("descending") else 1

    def signed(value: Expression) -> Expression:
        return value if sign > 0 else applied("sub", number(type, 0), value)

    def rewritten(statements: Body) -> Body:
        made = [
            _substituted(each, counter.local, converted(signed(parallel), counter.local.type)) for each in statements
        ]
        return tuple([tree.with_bodies(each, tuple(map(rewritten, tree.bodies(each)))) for each in made])

    before = Assign(parallel.name, signed(converted(offset(start, -counter.step), type)))
    return (before,), (Assign(parallel.name, offset(parallel, sign * counter.step)), *rewritten(body))


def _while_loop(
    b: Builder, test: str, counter: Induction, ends: tuple[Expression, Expression], body: Body, label: str | None,
    *, steps_last: bool,
) -> Body:  # fmt: skip
    """A counted loop in one of the other forms that a compiler must recognize."""
    (start, stop), local, step = ends, counter.local, counter.step
    # Where the test comes before the step, its bound is one step earlier.
    lag = 0 if steps_last and test != "in the middle" else step
    stepped, stays = offset(local, step), Compare("less", local, offset(stop, -lag), swapped=step < 0)
    match b.choose("exit test"):
        case "inclusive":
            stays = Compare("less", local, offset(stop, -lag - (1 if step > 0 else -1)), step > 0, negated=True)
        case "unequal" if isinstance(start, Const) and isinstance(stop, Const):
            last = counter.high if step > 0 else counter.low
            stays = Compare("equal", local, number(INT, last + step - lag), negated=True)
        case "unequal" if abs(step) == 1 and counter.high - counter.low > POOL * CELLS:
            stays = Compare("equal", local, stays.right, negated=True)
        case "unsigned" if step > 0 and counter.low >= step and not counter.origin:
            least = number(local.type, 256 ** TYPES[local.type].size // 2)
            stays = Compare("less", applied("add", local, least), applied("add", stays.right, least))
        case "narrow" if local.type == INT and "wide" in b.features and max(counter.high, -counter.low) < _SHORT:
            stepped = stepped if counter.origin or abs(step) >= _SHORT else applied("to_short", stepped)
    before, stepping = Assign(local.name, start if steps_last else offset(start, -step)), Assign(local.name, stepped)
    if test == "in the middle":
        at, leave = b.below(len(body) + 1), tree.If(stays, (), (tree.Break(),))
        body = (*body[:at], leave, *body[at:])
    body = (*body, stepping) if steps_last else (stepping, *body)
    if test == "at the bottom":
        return before, tree.DoWhile(stays, body, label)
    return before, tree.While(stays if test == "at the top" else None, body, label)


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
    return _substituted(node, counter, offset(counter, by))


def _substituted(node: tree.Shaped, counter: Local, value: Expression) -> tree.Shaped:
    return tree.map_operands(node, lambda term: value if term == counter else _substituted(term, counter, value))
