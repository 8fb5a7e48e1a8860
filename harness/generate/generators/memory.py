"""Statements that read, write and allocate memory."""

from typing import Final

from harness.generate.builder import BARRIERS, KILLS, STATEMENTS, THROWERS, Builder
from harness.generate.generators.indexes import goes_unmasked, index
from harness.generate.generators.locations import alias, read, some_location
from harness.generate.generators.operations import array_length, combined, is_long, reading_operation, some_stop
from harness.generate.terms import Lvalue, applied, array_of, converted, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Field, Local
from oracles.types import ELEMENTS, INT, OBJECT, element_of, is_array, is_reference
from oracles.values import CELLS

# Of a copy or a fill. It is a mask as well.
_MAX_START: Final = 3


def frame_state(b: Builder) -> tuple[Expression, ...] | None:
    return b.leaves(b.choose("state values")) if b.chance("frame state") else None


def monitor(b: Builder) -> Expression:
    return b.reference(b.one_of(b.types.references or [OBJECT]))


@STATEMENTS.add()
def load(b: Builder) -> Body:
    location = some_location(b, type := b.memory_type())
    assignment = b.assign(read(b, location))
    b.in_play["held value", location].append(Local(assignment.name, type))
    return (assignment,)


@STATEMENTS.add()
def load_through_operation(b: Builder) -> Body | None:
    value = reading_operation(b, some_location(b, b.memory_type())) if b.has_any("views", "intrinsics") else None
    return (b.assign(value),) if value else None


@STATEMENTS.add()
def kill(b: Builder) -> Body:
    return KILLS(b, some_location(b, b.memory_type()))


@STATEMENTS.add()
def barrier(b: Builder) -> Body | None:
    return BARRIERS(b) if b.may_call() else None


@STATEMENTS.add()
def update(b: Builder) -> Body | None:
    """A new value from an old one."""
    if is_reference(type := b.memory_type()):
        return None
    location = some_location(b, type)
    return (store_to(location, combined(b, alias(b, location) if b.chance("update from an alias") else location)),)


@KILLS.add()
def store(b: Builder, location: Lvalue) -> Body:
    """Often of a value that the location has held, so that the store looks needless or can be forwarded."""
    value = b.reused("held value", location, lambda: b.value(tree.type_of(location)))
    return (store_to(location, value, frame_state(b) if isinstance(location, tree.Read) else None),)


def access(b: Builder, location: Lvalue) -> Body:
    return store(b, location) if b.chance("access is a store") else (b.assign(location),)


def some_access(b: Builder) -> Body:
    with b.under("accesses"):
        return b.block(1)


def _extent(b: Builder, most: int) -> Expression:
    """A start or a count. It is at most this, unless it may fail a check."""
    if not b.chance("variable extent"):
        return Const(b.below(most + 1))
    if "checks" in b.features and b.chance("unmasked extent"):
        return b.input()
    return Binary("and", index(b), Const(_MAX_START))


@KILLS.add("copy")
def fill(b: Builder, location: Lvalue) -> Body | None:
    if not (array := array_of(location)):
        return None
    value = b.value(element_of(tree.type_of(array)))
    if not b.chance("whole array"):
        return (tree.Fill(array, _extent(b, _MAX_START), Const(some_stop(b, array, _MAX_START)), value),)
    return (
        tree.Fill(array, Const(0), tree.Length(array) if b.features >= {"arrays", "checks"} else Const(CELLS), value),
    )


@KILLS.add("copy")
def copy(b: Builder, location: Lvalue) -> Body | None:
    if not (target := array_of(location)):
        return None
    source = target if b.chance("copy within one array") else b.reference(tree.type_of(target))
    if b.chance("whole array"):
        count = b.array_length if is_long(b, target) else CELLS
        return (tree.Copy(source, Const(0), target, Const(0), Const(count)),)
    return (tree.Copy(source, _extent(b, _MAX_START), target, _extent(b, _MAX_START), _extent(b, CELLS - _MAX_START)),)


@STATEMENTS.add("arrays")
def adjacent_stores(b: Builder) -> Body:
    """Stores to neighbouring elements, which a compiler may merge into a wider one."""
    array, count = b.reference(b.one_of(b.types.arrays)), b.choose("adjacent stores")
    first = index(b) if "checks" in b.features and b.chance("unmasked extent") else None
    if not first or not goes_unmasked(b, first, b.array_length - count):
        first = Const(b.below(CELLS - count + 1))
    locations = [tree.LoadElement(array, offset(first, n)) for n in range(count)]
    type = tree.type_of(locations[0])
    b.in_play["location", type] += locations
    values = [b.operand(type) for _ in locations]
    row = ELEMENTS[tree.type_of(array)]
    if "counted" in b.features and row.kind == "integer" and b.chance("parts of one value"):
        whole = b.operand(b.one_of(b.types.integers))
        values = [converted(applied("shr", whole, Const(8 * row.size * n)), type) for n in range(count)]
    stores = tuple(map(store_to, locations, values))
    return stores[::-1] if b.chance("descending") else stores


@STATEMENTS.add("allocation")
def allocate(b: Builder) -> Body:
    """A new array of references is all null."""
    arrays = [type for type in b.types.arrays if "checks" in b.features or not is_reference(element_of(type))]
    type = b.one_of([OBJECT, *arrays]) if "arrays" in b.features else OBJECT
    return (b.assign(tree.NewArray(type, array_length(b)) if is_array(type) else tree.New()),)


@STATEMENTS.add("copy")
def clone(b: Builder) -> Body:
    return (b.assign(tree.Clone(b.reference(b.one_of(b.types.references)))),)


@STATEMENTS.add("checks")
@THROWERS.add("checks")
def checked_value(b: Builder) -> Body:
    """A value whose check fails on some inputs. It may be dead, and then the check is all that is left of it."""
    is_index = "arrays" in b.features and b.chance("bounds check")
    risky = b.input()
    if b.tries or b.chance("uncaught check fails often"):
        risky = offset(risky, -b.choose("constant index"))
    elif not is_index:
        risky = offset(risky, -b.choose("trapping input"))
    if b.counters and b.chance("check of a counter"):
        # It comes close to 0, and only in a `try` may it get there.
        counter = b.one_of(b.counters)
        if b.tries or not is_index:
            by = b.choose("index offset") if b.tries else 1
            by = -by - counter.high if not is_index and b.chance("checked counter is negative") else by - counter.low
            risky = offset(converted(counter.value, INT), by)
    elif b.tries and b.live[INT] and b.chance("check of a local"):
        risky = b.one_of(b.live[INT])
    value: Expression
    if is_index:
        value = tree.LoadElement(b.reference(b.one_of(b.types.arrays)), risky)
    else:
        value = Binary("rem" if b.chance("remainder") else "div", b.operand(), risky)
    return (Assign(b.new_local(tree.type_of(value)).name, value) if b.chance("dead value") else b.assign(value),)


def _volatile(b: Builder) -> Lvalue:
    is_field = OBJECT in b.types.references and b.chance("volatile is a field")
    return tree.LoadField(b.reference(OBJECT) if is_field else None, Field("v", INT, volatile=True))


@STATEMENTS.add("volatile")
@BARRIERS.add("volatile")
def volatile_store(b: Builder) -> Body:
    return store(b, _volatile(b))


@STATEMENTS.add("volatile")
@BARRIERS.add("volatile")
def volatile_load(b: Builder) -> Body:
    return (b.assign(_volatile(b)),)


@BARRIERS.add("monitors")
def lock(b: Builder) -> Body:
    """With a branch inside, the exit is not in the entry's block, and the entry alone holds a read back."""
    inside = (tree.If(Compare("less", b.input(), Const(1)), ()),) if b.chance("branch in lock") else ()
    return (tree.Synchronized(monitor(b), inside),)
