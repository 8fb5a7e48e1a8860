"""For each optimization of accesses and checks, the least that it needs in order to fire."""

from functools import partial
from typing import Final

from harness.generate.builder import KILLS, OPTIMIZATIONS, Builder
from harness.generate.generators.indexes import constant_index, element_at, index
from harness.generate.generators.locations import alias, in_play, read, some_location
from harness.generate.generators.memory import access, some_access
from harness.generate.generators.operations import reading_operation, views_of
from harness.generate.generators.streams import invariant, new_or_old_array
from harness.generate.generators.values import compared, constant, scrambled_input, select
from harness.generate.terms import Lvalue, applied, converted, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression
from oracles.types import ELEMENTS, INT, LONG, TYPES, is_reference
from oracles.values import CELLS

# Two of the widest merged stores.
_MOST_BYTES: Final = 16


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
    values = [b.value(type) if is_reference(type) else constant(b, type), b.value(type)]

    def arm() -> Body:
        return some_access(b) if b.chance("second arm") else ()

    @b.under("both ways")
    def merge() -> Body:
        made = tree.If(b.condition(), *[(*arm(), Assign(phi.name, value)) for value in b.shuffled(values)])
        b.live[type].append(phi)
        return (made,)

    def test() -> Body:
        condition = Compare("equal", phi, values[0]) if is_reference(type) else compared(b, phi, values[0])
        return (tree.If(condition, some_access(b), arm()),)

    return b.among(size, merge, test)


@OPTIMIZATIONS.add("arrays", "counted", "checks")
def dominated_check(b: Builder, size: int) -> Body:
    """Checks that a test or another check implies. They go, and what they guarded must stay below what is left."""
    array, at = b.new_local(b.one_of(b.types.arrays)), b.new_local(INT)
    values = Assign(array.name, b.reference(array.type)), Assign(at.name, index(b) if b.tries else _start(b))

    def element() -> Body:
        return access(b, tree.LoadElement(array, offset(at, b.choose("index offset") + 1)))

    def check() -> Body:
        match b.choose("dominated check"):
            case "bounds":
                below = Compare("less", at, offset(tree.Length(array), -b.choose("margin")))
                inner, outer = b.shuffled([below, Compare("less", at, Const(0), negated=True)])
                return (tree.If(outer, (tree.If(inner, access(b, tree.LoadElement(array, at))),)),)
            case "comparisons":
                limits = [b.input(), tree.Length(array), Const(0), constant(b, INT)]
                inner, outer = (compared(b, at, b.one_of(limits)) for _ in range(2))
                return (tree.If(outer, (tree.If(inner, some_access(b)),)),)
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
    view = b.one_of([row for row in views_of(b, type) if row.result == INT]) if has_views else None
    width = TYPES[view.access or INT].size if view else ELEMENTS[type].size
    count, values, start = min(b.choose("adjacent stores"), _MOST_BYTES // width), b.choose("merged values"), _start(b)
    if tree.operands(start):
        allocation, start = (*allocation, Assign((first := b.new_local(INT)).name, start)), first
    whole = b.new_local(b.one_of(b.types.integers[::-1] if width * count <= TYPES[INT].size else b.types.integers[-1:]))
    shift, parts = b.choose("shift of a part"), TYPES[whole.type].size // width
    skipped = b.choose("parts left out")
    if values != "constants" and parts > 1 and not b.chance("parts overrun their value"):
        count = min(count, parts)
        skipped = min(skipped, parts - count)

    def location(n: int) -> Lvalue:
        base = b.reference(type) if b.chance("irregular store") else array
        n = b.below(count + 1) if b.chance("irregular store") else n
        return tree.Op(view.key, (base, offset(start, n * width))) if view else tree.LoadElement(base, offset(start, n))

    def part(n: int) -> Expression:
        if values == "constants" or parts <= 1:
            return constant(b, INT)
        n = b.below(count + 1) if b.chance("irregular store") else count - 1 - n if values == "high part first" else n
        operator = b.choose("shift of a part") if b.chance("irregular store") else shift
        return converted(applied(operator, whole, Const(8 * width * (n + skipped))), INT)

    def run(positions: list[int]) -> Body:
        return tuple([store_to(in_play(b, location(n)), part(n)) for n in positions])

    order = b.choose("order of stores")
    positions = b.shuffled(range(count)) if order == "any" else sorted(range(count), reverse=order == "descending")
    cut = b.below(count) if b.chance("run of stores is cut") else 0
    runs = [partial(run, each) for each in (positions[:cut], positions[cut:]) if each]
    value = scrambled_input(b, whole.type) if b.chance("whole value is scrambled") else b.value(whole.type)
    return b.among(size, lambda: (Assign(whole.name, value), *allocation), *runs)


def _start(b: Builder) -> Expression:
    """The index of the first of some adjacent accesses."""
    match b.choose("start of stores"):
        case "masked":
            return Binary("and", index(b), Const(CELLS - 1))
        case "invariant":
            made = invariant(b, b.counters)
            return offset(made.term, b.choose("constant index") - made.low)
    return constant_index(b)
