"""For each optimization of accesses, objects and locks, the least that it needs in order to fire."""

from collections.abc import Callable
from functools import partial

from harness.generate.builder import KILLS, OPTIMIZATIONS, Builder
from harness.generate.generators.classes import hierarchy, new_instance, some_class
from harness.generate.generators.indexes import constant_index, element_at, index
from harness.generate.generators.locations import alias, in_play, read, some_location
from harness.generate.generators.memory import access, checked_value, copy, monitor, some_access, store
from harness.generate.generators.operations import rows, some_operation, views_of
from harness.generate.generators.values import pool_member, select
from harness.generate.terms import Lvalue, applied, converted, number, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Const, Expression, Local
from oracles.types import ELEMENTS, INT, OBJECT, TYPES
from oracles.values import CELLS


def _load(b: Builder, location: Lvalue) -> Body:
    return (b.assign(location),)


@OPTIMIZATIONS.add()
def code_motion(b: Builder, size: int) -> Body:
    """A load that is used on one path only, so that it sinks, and between the two a store that it may not pass."""
    location = some_location(b, type := b.memory_type())
    loaded = b.new_local(type)

    def use() -> Body:
        return (tree.If(b.condition(), (b.assign(loaded),)),)

    def kill() -> Body:
        made = KILLS(b, alias(b, location))
        return (tree.If(b.condition(), made),) if b.chance("kill is conditional") else made

    return b.among(size, lambda: (Assign(loaded.name, read(b, location)),), kill, use)


@OPTIMIZATIONS.add()
def conditional_move(b: Builder, size: int) -> Body:
    """A diamond whose arms are cheap enough to be computed both."""
    return b.among(size, b.under("cheap arms", "both ways")(partial(select, b)))


@OPTIMIZATIONS.add("arrays", "counted", "checks")
def merged_stores(b: Builder, size: int) -> Body | None:
    """Narrow stores to adjacent addresses, of constants or of the parts of one value."""
    widest = max(b.types.integers, key=lambda type: TYPES[type].size)
    narrow = [
        type for type in b.types.arrays if ELEMENTS[type].kind == "integer" and ELEMENTS[type].size < TYPES["long"].size
    ]
    if not narrow:
        return None
    array, count, values = b.reference(b.one_of(narrow)), b.choose("adjacent stores"), b.choose("merged values")
    width = ELEMENTS[tree.type_of(array)].size
    first = Binary("and", index(b), Const(CELLS - 1)) if b.chance("masked start") else b.input()
    start = first if b.chance("merged stores at a variable index") else constant_index(b)
    locations: list[Lvalue] = [tree.LoadElement(array, offset(start, n)) for n in range(count)]
    if "views" in b.features and b.chance("merged stores are views"):
        row = b.one_of([row for row in views_of(b, tree.type_of(array)) if row.result == INT])
        width = TYPES[row.access or INT].size
        locations = [tree.Op(row.key, (array, offset(start, n * width))) for n in range(count)]
    whole = b.new_local(widest)
    parts = [converted(applied("shr", whole, Const(8 * width * n)), INT) for n in range(count)]
    if values == "constants" or width >= TYPES[widest].size:
        parts = [number(INT, b.choose("constant")) for _ in parts]
    stores = tuple(map(store_to, locations, parts[::-1] if values == "high part first" else parts))

    def run() -> Body:
        for location in locations:
            in_play(b, location)
        return stores[::-1] if b.chance("descending") else stores

    return b.among(size, lambda: (Assign(whole.name, b.value(widest)),), run)


@OPTIMIZATIONS.add("arrays", "intrinsics")
def intrinsics(b: Builder, size: int) -> Body:
    """A library call that reads a whole array, among accesses of that array."""
    array = b.reference(b.one_of(b.types.number_arrays))
    reading = [row for kind in ("reads", "allocates") for row in rows(b, kind) if not row.access]

    def call() -> Body:
        value = some_operation(b, [row for row in reading if row.parameters[0] == tree.type_of(array)], [array])
        return (b.assign(value),) if value else ()

    def element() -> Body:
        return access(b, in_play(b, element_at(b, array)))

    return b.among(size, element, call, element)


def _allocation(b: Builder, kind: str) -> tuple[Local, Callable[[], Expression], list[Lvalue]]:
    """A local, a maker of new objects for it, and locations in those."""
    count = b.choose("accesses of a local object")
    if kind == "array" and "arrays" in b.features:
        local = b.new_local(b.one_of(b.types.number_arrays))
        elements: list[Lvalue] = [tree.LoadElement(local, constant_index(b)) for _ in range(count)]
        return local, lambda: tree.NewArray(local.type, Const(CELLS)), elements
    local = b.new_local(OBJECT)
    used = [each for every in b.alias_classes.values() for each in every if isinstance(each, tree.LoadField)]
    known = [each.field for each in used if each.object and not (b.classes and each.field.name in hierarchy(b).owners)]
    fields = [*known, *(b.new_field(b.one_of(b.types.of_fields)) for _ in range(count))]
    locations: list[Lvalue] = [tree.LoadField(local, field) for field in b.sample(fields, count)]
    if kind != "instance" or not b.features >= {"classes", "checks"}:
        return local, tree.New, locations
    name = some_class(b)
    own = hierarchy(b).mutable_fields(name)
    locations += [tree.LoadField(tree.Cast(local, name), field) for field in own]
    return local, partial(new_instance, b, name), b.sample(locations, count)


def _offer(b: Builder, local: Local, locations: list[Lvalue]) -> Body:
    """Free statements may use the locations. If they may use the local too, the object may escape after all."""
    for location in locations:
        in_play(b, location)
    if b.chance("local object is in reach"):
        b.live[local.type].append(local)
    return ()


def _trap(b: Builder) -> Body:
    """A check or a branch that few inputs take, where compiled code must rebuild the objects that it dissolved."""
    if not b.chance("trap while it lives"):
        return ()
    # Without a handler, nothing is live after a failed check.
    if b.features >= {"checks", "exceptions"} and b.chance("trap is a check"):
        return (tree.TryCatch(checked_value(b), ()),)
    return (tree.If(tree.Compare("equal", b.input(), Const(b.choose("tested input"))), some_access(b)),)


@OPTIMIZATIONS.add("objects", "allocation")
def scalar_replacement(b: Builder, size: int) -> Body:
    """An object that is only stored to and loaded from."""
    local, new, locations = _allocation(b, b.choose("local object"))

    def allocate() -> Body:
        return (Assign(local.name, new()), *_offer(b, local, locations))

    stores = [partial(store, b, location) for location in locations]
    return b.among(size, allocate, *stores, partial(_trap, b), partial(_load, b, b.one_of(locations)))


@OPTIMIZATIONS.add("arrays", "copy", "objects", "allocation")
def array_copy(b: Builder, size: int) -> Body:
    """A short copy or clone becomes loads and stores. One into a new array spares its zeroing."""
    kind = b.choose("copy")
    target, new, locations = _allocation(b, b.choose("local object") if kind == "clone" else "array")
    source = b.new_local(target.type)

    def allocate() -> Body:
        if kind != "clone":
            return (Assign(target.name, new() if kind == "into a new array" else b.reference(target.type)),)
        if not b.chance("clone of a new object"):
            return (Assign(source.name, b.reference(target.type)),)
        filled = [each for location in locations for each in store(b, location)]
        return Assign(target.name, new()), *filled, Assign(source.name, target)

    @b.under("short copies")
    def copied() -> Body:
        made = (Assign(target.name, tree.Clone(source)),) if kind == "clone" else copy(b, locations[0])
        return (*(made or ()), *_offer(b, target, locations))

    return b.among(size, allocate, copied, partial(access, b, b.one_of(locations)))


@OPTIMIZATIONS.add("objects", "allocation")
def allocation_merge(b: Builder, size: int) -> Body:
    """A phi of objects, of which at least one is new. It may be loaded through and compared, but not stored through."""
    merged, new, locations = _allocation(b, b.choose("merged object"))

    def arm() -> Body:
        return (Assign(merged.name, new()), *(each for location in locations for each in store(b, location)))

    def merge() -> Body:
        with b.under("both ways"):
            condition = b.condition()
        arms = arm(), (Assign(merged.name, b.value(OBJECT)),) if b.chance("merged with an old object") else arm()
        return (tree.If(condition, *(arms[::-1] if b.chance("last arm") else arms)),)

    def loads() -> Body:
        loaded = [each for location in locations for each in _load(b, location)]
        return (*loaded, *(_offer(b, merged, locations) if b.chance("merge is in reach") else ()))

    return b.among(size, merge, partial(_trap, b), loads)


@OPTIMIZATIONS.add("monitors", "objects", "allocation")
def lock_elimination(b: Builder, size: int) -> Body:
    """A lock on an object that does not escape, on one that is held already, or on one that was just released."""

    def inside(size: int) -> Body:
        return b.among(size, partial(some_access, b), partial(_trap, b))

    match b.choose("locks"):
        case "nested":
            # HotSpot compiles no method that locks the value of one local twice.
            lock = pool_member(b, b.one_of(b.types.references))
            return (tree.Synchronized(lock, b.among(size, lambda: (tree.Synchronized(lock, inside(0)),))),)
        case "adjacent":
            lock = monitor(b)
            return tree.Synchronized(lock, inside(0)), tree.Synchronized(lock, inside(size))
    local, new, locations = _allocation(b, b.choose("local object"))
    return Assign(local.name, new()), *_offer(b, local, locations), tree.Synchronized(local, inside(size))
