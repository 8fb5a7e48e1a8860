"""For each optimization of accesses and checks, the least that it needs in order to fire."""

from functools import partial
from typing import Final

from harness.generate.builder import KILLS, OPTIMIZATIONS, Builder
from harness.generate.generators.control import split
from harness.generate.generators.indexes import constant_index, element_at, index
from harness.generate.generators.locations import alias, in_play, read, some_location
from harness.generate.generators.memory import access, some_access
from harness.generate.generators.operations import combined, reading_operation, views_of
from harness.generate.generators.streams import invariant, new_or_old_array
from harness.generate.generators.values import compared, constant, scrambled_input, select
from harness.generate.terms import Lvalue, applied, converted, number, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression
from oracles.types import ELEMENTS, INT, LONG, TYPES, is_reference
from oracles.values import CELLS

# Two of the widest merged stores.
_MOST_BYTES: Final = 16
# Neighbouring checks cover this many adjacent elements.
_NEIGHBOURS: Final = 6


@OPTIMIZATIONS.add()
def code_motion(b: Builder, size: int) -> Body:
    """A load that is used on one path only, so that it sinks, and between the two a store that it may not pass."""
    location = some_location(b, b.memory_type())
    value = (reading_operation(b, location) if b.chance("moved load is an operation") else None) or read(b, location)
    loaded = b.new_local(tree.type_of(value))

    def use() -> Body:
        return (tree.If(b.condition(), (b.assign(loaded),)),)

    def kill() -> Body:
        made = KILLS(b, location if b.chance("alias is the location") else alias(b, location))
        return (tree.If(b.condition(), made),) if b.chance("kill is conditional") else made

    return b.among(size, lambda: (Assign(loaded.name, value),), kill, use)


@OPTIMIZATIONS.add()
def conditional_move(b: Builder, size: int) -> Body:
    """A diamond whose arms are cheap enough to be computed both."""
    return b.among(size, b.under("cheap arms", "both ways")(partial(select, b)))


@OPTIMIZATIONS.add()
def split_if(b: Builder, size: int) -> Body:
    """A test of a phi, which is decided on some ways into the merge. What stands between is split with it."""
    phi = b.new_local(type := b.one_of([*b.types.numbers, *b.types.aliased]))
    values = [b.value(type) if is_reference(type) else constant(b, type)]
    values += [b.value(type) for _ in range(b.choose("further arms"))]
    location = some_location(b, type) if type in b.types.in_memory and b.chance("phi is of memory") else None

    def arm() -> Body:
        return some_access(b) if b.chance("second arm") else ()

    @b.under("both ways")
    def merge() -> Body:
        definition = partial(store_to, location) if location else partial(Assign, phi.name)
        made = split(b, *[(*arm(), definition(value)) for value in b.shuffled(values)])
        b.live[type].append(phi)
        return (*made, Assign(phi.name, location)) if location else made

    def test() -> Body:
        if is_reference(type):
            condition = Compare("equal", phi, values[0])
        else:
            condition = compared(b, combined(b, phi) if b.chance("operation on a phi") else phi, values[0])
        return (tree.If(condition, some_access(b), arm()),)

    return b.among(size, merge, test)


@OPTIMIZATIONS.add("arrays", "counted", "checks")
def dominated_check(b: Builder, size: int) -> Body:
    """Checks that a test or another check implies. They go, and what they guarded must stay below what is left."""
    array, at = b.new_local(b.one_of(b.types.arrays)), b.new_local(INT)
    start = index(b) if b.tries and b.chance("check of any index") else _start(b, tree.Length(array), _NEIGHBOURS)
    values = Assign(array.name, b.reference(array.type)), Assign(at.name, start)

    def nested(outer: Compare, inner: Compare, body: Body) -> Body:
        """Two tests become one only if their other arms are alike, and what stands between them may be repeated."""
        between, otherwise = (some_access(b) if b.chance("access between tests") else () for _ in range(2))
        return (tree.If(outer, (*between, tree.If(inner, body, otherwise))),)

    def element() -> Body:
        return access(b, tree.LoadElement(array, offset(at, b.choose("index offset") + 1)))

    def check() -> Body:
        match b.choose("dominated check"):
            case "bounds":
                below = Compare("less", at, offset(tree.Length(array), -b.choose("margin")))
                inner, outer = b.shuffled([below, Compare("less", at, Const(0), negated=True)])
                return nested(outer, inner, access(b, tree.LoadElement(array, at)))
            case "comparisons":
                limits = [b.input(), tree.Length(array), Const(0), constant(b, INT)]
                inner, outer = (compared(b, at, b.one_of(limits)) for _ in range(2))
                return nested(outer, inner, some_access(b))
            case "divisor":
                divisor = offset(at, -b.choose("constant index"))
                quotient = Binary("rem" if b.chance("remainder") else "div", b.operand(), divisor)
                return (tree.If(Compare("equal", divisor, Const(0), negated=True), (b.assign(quotient),)),)
            case "null":
                is_there = Compare("equal", other := b.value(array.type), tree.Null(array.type), negated=True)
                return (tree.If(is_there, access(b, element_at(b, other))),)
        return element() + element()

    return values + b.among(size, *[check] * b.choose("dominated checks"))


@OPTIMIZATIONS.add("arrays", "counted", "checks")
def merged_stores(b: Builder, size: int) -> Body | None:
    """Narrow stores to adjacent addresses, of constants or of the parts of one value. One may be out of line."""
    integers = [type for type in b.types.arrays if ELEMENTS[type].kind == "integer"]
    has_views = "views" in b.features and b.chance("merged stores are views")
    if not (offered := [type for type in integers if has_views or ELEMENTS[type].size < TYPES[LONG].size]):
        return None
    allocation, array = new_or_old_array(b, type := b.one_of(offered))
    views = [row for row in views_of(b, type) if row.result == INT]
    view = b.one_of(views) if has_views else None
    width = TYPES[view.access or INT].size if view else ELEMENTS[type].size
    count, values = min(b.choose("adjacent stores"), _MOST_BYTES // width), b.choose("merged values")
    whole = b.new_local(b.one_of(b.types.integers[::-1] if width * count <= TYPES[INT].size else b.types.integers[-1:]))
    shift, parts = b.choose("shift of a part"), TYPES[whole.type].size // width
    skipped, bits, mask = b.choose("parts left out"), b.choose("bits left out"), b.choose("bits masked off a part")
    if values != "constants" and parts > 1 and not b.chance("parts overrun their value"):
        count = min(count, parts)
        skipped = min(skipped, parts - count)
    length = applied("mul", tree.Length(array), Const(ELEMENTS[type].size)) if view else tree.Length(array)
    if tree.operands(start := _start(b, length, count * width if view else count)):
        allocation, start = (*allocation, Assign((first := b.new_local(INT)).name, start)), first

    def location(n: int) -> Lvalue:
        base = b.reference(type) if b.chance("irregular store") else array
        n = b.below(count + 1) if b.chance("irregular store") else n
        if not view:
            return tree.LoadElement(base, offset(start, n))
        row = b.one_of(views) if b.chance("irregular store") else view
        return tree.Op(row.key, (base, offset(start, n * width)))

    def part(n: int) -> Expression:
        if b.chance("irregular value"):
            return b.operand()
        if values == "constants" or parts <= 1:
            return constant(b, INT)
        n = b.below(count + 1) if b.chance("irregular store") else count - 1 - n if values == "high part first" else n
        operator = b.choose("shift of a part") if b.chance("irregular store") else shift
        made = applied(operator, whole, Const(8 * width * (n + skipped) + bits))
        if mask is not None:
            made = applied("and", made, number(whole.type, (256**width - 1) >> mask))
        return converted(made, INT)

    def stored(n: int) -> Body:
        made = store_to(in_play(b, location(n)), part(n))
        return (made, b.assign(location(b.below(count)))) if b.chance("load between stores") else (made,)

    def run(positions: list[int]) -> Body:
        return tuple([statement for n in positions for statement in stored(n)])

    order = b.choose("order of stores")
    positions = b.shuffled(range(count)) if order == "any" else sorted(range(count), reverse=order == "descending")
    cut = b.below(count) if b.chance("run of stores is cut") else 0
    runs = [partial(run, each) for each in (positions[:cut], positions[cut:]) if each]
    value = scrambled_input(b, whole.type) if b.chance("whole value is scrambled") else b.value(whole.type)
    return b.among(size, lambda: (Assign(whole.name, value), *allocation), *runs)


def _start(b: Builder, length: Expression, extent: int) -> Expression:
    """The index of the first of some adjacent accesses, which cover this extent of an array."""
    match b.choose("start of stores"):
        case "before the end":
            # On a few inputs the first accesses are within the array, and the last is not.
            return applied("add", offset(length, 1 - extent - b.choose("trapping input")), b.input())
        case "masked":
            return Binary("and", index(b), Const(CELLS - 1))
        case "invariant":
            made = invariant(b, b.counters)
            return offset(made.term, b.choose("constant index") - made.low)
    return constant_index(b)
