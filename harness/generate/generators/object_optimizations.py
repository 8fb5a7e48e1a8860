"""What escape analysis works on: objects and arrays that are allocated here, their copies, merges and locks."""

from collections.abc import Callable
from functools import partial, reduce

from msgspec import Struct

from harness.generate.builder import BARRIERS, OPTIMIZATIONS, Builder
from harness.generate.generators.classes import hierarchy, new_instance, some_class
from harness.generate.generators.indexes import index
from harness.generate.generators.locations import in_play
from harness.generate.generators.loops import INPUT_TRIPS
from harness.generate.generators.memory import access, checked_value, monitor, some_access, store
from harness.generate.generators.operations import combined, some_operation, views_of
from harness.generate.generators.values import pool_member
from harness.generate.terms import Lvalue, applied, offset, store_to
from harness.language import tree
from harness.language.tree import Assign, Binary, Body, Compare, Const, Expression, Local, Type
from oracles.types import OBJECT, is_array, is_reference
from oracles.values import CELLS

Part = Callable[[], Body]


class Allocation(Struct):
    """A local, a maker of new objects for it, and locations in those."""

    local: Local
    new: Callable[[], Expression]
    locations: list[Lvalue]
    length: int = CELLS

    def through(self, reference: Expression) -> list[Lvalue]:
        """The same locations, in the object that another reference leads to."""
        return [_substituted(location, self.local, reference) for location in self.locations]

    def initialized(self, b: Builder) -> Body:
        # A new array of references is all null.
        stored = [each for each in self.locations if is_reference(tree.type_of(each)) or b.chance("initialized")]
        return Assign(self.local.name, self.new()), *(each for location in stored for each in store(b, location))

    def offer(self, b: Builder) -> Body:
        """Free statements may use the locations. If they may use the local too, the object may escape after all."""
        for location in self.locations if self.length >= CELLS else ():
            in_play(b, location)
        is_short = is_array(self.local.type) and self.length < b.array_length
        if not is_short and b.chance("local object is in reach"):
            b.live[self.local.type].append(self.local)
        return ()


def _substituted(node: tree.Shaped, old: Local, new: Expression) -> tree.Shaped:
    return tree.map_operands(node, lambda term: new if term == old else _substituted(term, old, new))


def _allocation(b: Builder, kind: str) -> Allocation:
    if kind == "array" and "arrays" in b.features:
        return _new_array(b, b.one_of(b.types.arrays if "checks" in b.features else b.types.number_arrays))
    local, count = b.new_local(OBJECT), b.choose("locations of a local object")
    used = [each for every in b.alias_classes.values() for each in every if isinstance(each, tree.LoadField)]
    known = [each.field for each in used if each.object and not (b.classes and each.field.name in hierarchy(b).owners)]
    fields = [*known, *(b.new_field(b.one_of(b.types.of_fields)) for _ in range(count))]
    locations: list[Lvalue] = [tree.LoadField(local, field) for field in b.sample(fields, count)]
    if kind != "instance" or not b.features >= {"classes", "checks"}:
        return Allocation(local, tree.New, locations)
    name = some_class(b)
    locations += [tree.LoadField(tree.Cast(local, name), field) for field in hierarchy(b).mutable_fields(name)]
    return Allocation(local, partial(new_instance, b, name), b.sample(locations, count))


def _new_array(b: Builder, type: Type) -> Allocation:
    local, length = b.new_local(type), b.choose("length of a local array") if "checks" in b.features else CELLS
    locations = [_element(b, local, 0, length) for _ in range(b.choose("locations of a local object"))]
    return Allocation(local, lambda: tree.NewArray(type, Const(length)), locations, length)


def _element(b: Builder, array: Local, start: int, stop: int) -> Lvalue:
    """Mostly one at a constant index in this range, and often at either end of it."""
    match b.choose("element of a local array"):
        case "first":
            return tree.LoadElement(array, Const(start))
        case "last":
            return tree.LoadElement(array, Const(stop - 1))
        case "variable":
            return tree.LoadElement(array, offset(Binary("and", b.input(), Const(stop - start - 1)), start))
        case "view" if stop >= CELLS and isinstance(
            view := some_operation(b, views_of(b, array.type), [array]), tree.Op
        ):
            return view
    return tree.LoadElement(array, Const(start + b.below(stop - start)))


def _trap(b: Builder) -> Body:
    """A check or a branch that few inputs take, where compiled code must rebuild the objects that it dissolved."""
    if not b.chance("trap while it lives"):
        return ()
    # Without a handler, nothing is live after a failed check.
    if b.features >= {"checks", "exceptions"} and b.chance("trap is a check"):
        return (tree.TryCatch(checked_value(b), ()),)
    return (tree.If(Compare("equal", b.input(), Const(b.choose("tested input"))), some_access(b)),)


def _loads(b: Builder, it: Allocation) -> Body:
    """Of its first location, or of each. Or the sum of all elements of a short array, which shows any that is wrong."""
    if it.local.type in b.types.number_arrays and it.length <= CELLS and b.chance("loads all elements"):
        elements: list[Expression] = [tree.LoadElement(it.local, Const(n)) for n in range(it.length)]
        return (b.assign(reduce(partial(applied, "add"), elements)),)
    return tuple([b.assign(each) for each in it.locations[: None if b.chance("loads each location") else 1]])


def _use(b: Builder, it: Allocation) -> Body:
    """One of the things that can be done with an object. Most leave it local."""
    location, type = it.locations[0] if b.chance("uses the first location") else b.one_of(it.locations), it.local.type
    match b.choose("use of a local object"):
        case "update" if not is_reference(tree.type_of(location)):
            return (store_to(location, combined(b, location)),)
        case "lock" if "monitors" in b.features:
            return (tree.Synchronized(it.local, access(b, location) + _trap(b)),)
        case "nest":
            return _nested(b, it)
        case "compare":
            return (tree.If(Compare("equal", it.local, b.value(type), negated=True), access(b, location)),)
        case "escape on one path" if it.length >= CELLS:
            return (tree.If(b.condition(), (tree.StoreField(None, b.new_field(type, "s"), it.local),)),)
        case "barrier" if b.may_call():
            return BARRIERS(b)
    return access(b, location)


def _nested(b: Builder, outer: Allocation) -> Body:
    """It gets a reference to another new object or to itself, and the locations behind that become its own."""
    inner = outer if b.chance("cycle of local objects") else _allocation(b, b.choose("local object"))
    holder = outer.locations[0]
    if outer.local.type == OBJECT:
        holder = tree.LoadField(outer.local, b.new_field(inner.local.type))
    if tree.type_of(holder) != inner.local.type:
        return ()
    made = () if inner is outer else inner.initialized(b) + inner.offer(b)
    outer.locations += inner.through(holder)
    return *made, store_to(holder, inner.local)


def _uses(b: Builder, *objects: Allocation) -> list[Part]:
    """A few, with a trap somewhere among them."""
    uses: list[Part] = [partial(_use, b, b.one_of(objects)) for _ in range(b.choose("uses of a local object"))]
    return b.shuffled([*uses, partial(_trap, b)])


@OPTIMIZATIONS.add("objects", "allocation")
def scalar_replacement(b: Builder, size: int) -> Body:
    """An object that is mostly only stored to and loaded from."""
    it = _allocation(b, b.choose("local object"))
    return b.among(size, lambda: it.initialized(b) + it.offer(b), *_uses(b, it), partial(_loads, b, it))


@OPTIMIZATIONS.add("arrays", "copy", "objects", "allocation", "checks")
def array_copy(b: Builder, size: int) -> Body:
    """A short copy or clone becomes loads and stores. One into a new array spares its zeroing.

    Afterwards a load from the target may be taken from the source, and either may be dissolved.
    """
    kind = b.choose("copy")
    source = _allocation(b, b.choose("local object") if kind == "clone" else "array")
    type, is_new = source.local.type, b.chance("source is new") or any(map(_has_cast, source.locations))
    if not is_new and is_array(type):
        source.length = b.array_length
        source.locations = [_element(b, source.local, 0, CELLS)]
    target = Allocation(local := b.new_local(type), source.new, source.through(local), source.length)
    made: Body = (Assign(local.name, tree.Clone(source.local)),)
    if kind != "clone":
        target, made = _copy(b, source, kind)

    def allocate() -> Body:
        first = source.initialized(b) if is_new else (Assign(source.local.name, b.reference(type)),)
        return first + source.offer(b)

    parts = allocate, lambda: made + target.offer(b), *_uses(b, source, target)
    return b.among(size, *parts, partial(_loads, b, target), partial(_loads, b, source))


def _has_cast(location: Lvalue) -> bool:
    return any(isinstance(term, tree.Cast) for term in tree.terms(location))


def _copy(b: Builder, source: Allocation, kind: str) -> tuple[Allocation, Body]:
    """The target, and the statements that copy some of the source to it. Both get locations in the copied range."""
    target = _new_array(b, type := source.local.type)
    made = target.new()
    if kind == "within one array":
        made, target.length = source.local, source.length
    elif kind == "between arrays":
        made, target.length = b.reference(type), b.array_length
    target.locations = [_element(b, target.local, 0, target.length)]
    count, starts = min(source.length, target.length), [0, 0]
    if kind == "copy of" and "intrinsics" in b.features:
        copying: Body = (Assign(target.local.name, applied("copy_of", source.local, Const(target.length))),)
    else:
        count = min(count, b.choose("copied elements"))
        starts = [min(b.choose("constant index"), each.length - count) for each in (source, target)]
        first, second, extent = (_up_to(b, most) for most in (*starts, count))
        copying = Assign(target.local.name, made), tree.Copy(source.local, first, target.local, second, extent)
    if count:
        # Mostly the one element is copied to the other.
        at, is_same = b.below(count), b.chance("copy's locations correspond")
        for each, start in zip((source, target), starts, strict=True):
            same = tree.LoadElement(each.local, Const(start + at))
            each.locations.insert(0, same if is_same else _element(b, each.local, start, start + count))
    return target, copying


def _up_to(b: Builder, most: int) -> Expression:
    """The constant, or a variable that is mostly no greater."""
    if not b.chance("variable in a copy"):
        return Const(most)
    if b.chance("unmasked extent"):
        return b.input()
    return Binary("sub", Const(most), Binary("and", index(b), Const(most)))


@OPTIMIZATIONS.add("objects", "allocation")
def allocation_merge(b: Builder, size: int) -> Body:
    """A phi of objects, of which at least one is new. It may be loaded through and compared, but not stored through."""
    merged = _allocation(b, b.choose("merged object"))
    local, kinds = merged.local, ["new", *(b.choose("merged with") for _ in range(b.choose("further merged arms")))]
    may_be_null = "null" in kinds and "checks" in b.features
    earlier = Allocation(own := b.new_local(local.type), merged.new, merged.through(own), merged.length)

    def arm(kind: str) -> Body:
        match kind:
            case "old" if not any(map(_has_cast, merged.locations)):
                return (Assign(local.name, b.reference(local.type)),)
            case "null" if may_be_null:
                return (Assign(local.name, tree.Null(local.type)),)
            case "allocated earlier":
                return (Assign(local.name, own),)
        return merged.initialized(b)

    def merge() -> Body:
        before = earlier.initialized(b) + earlier.offer(b) if "allocated earlier" in kinds else ()
        first, *others = b.shuffled([partial(arm, kind) for kind in kinds])
        form = b.choose("form of a merge")
        if form == "at a loop's head" and not may_be_null:
            before += first()
            with b.loop(INPUT_TRIPS) as target:
                body = b.among(0, partial(_loads, b, merged), *others)
            return *before, tree.Repeat(b.input(), body, target.needed_label)
        with b.under("both ways"):
            if form == "one after another":
                return *before, *first(), *[tree.If(b.condition(), other()) for other in others]
            arms = first(), *[other() for other in others]
            return *before, tree.Switch(b.input(), arms) if others[1:] else tree.If(b.condition(), *arms)

    def between() -> Body:
        if "allocated earlier" in kinds and b.chance("merged object is used apart"):
            return _use(b, earlier) + _trap(b)
        return _use(b, merged) if not may_be_null and b.chance("merge has another use") else _trap(b)

    def loads() -> Body:
        if may_be_null:
            return (tree.If(Compare("equal", local, tree.Null(local.type), negated=True), _loads(b, merged)),)
        return _loads(b, merged) + (merged.offer(b) if b.chance("merge is in reach") else ())

    return b.among(size, merge, between, loads)


@OPTIMIZATIONS.add("monitors", "objects", "allocation")
def lock_elimination(b: Builder, size: int) -> Body:
    """Locks on an object that does not escape, on one that is held already, or on one that was just released."""
    it, before = _allocation(b, b.choose("local object")), list[tree.Statement]()
    # HotSpot compiles no method that locks the value of one local twice at once, but each load gives another value.
    lock: Expression = pool_member(b, b.one_of(b.types.references))
    match b.choose("locked object"):
        case "local":
            before += it.initialized(b) + it.offer(b)
            lock = it.local
        case "in a local object":
            holder = b.new_local(OBJECT)
            lock = tree.LoadField(holder, tree.Field(b.name("f"), it.local.type))
            before += *it.initialized(b), *it.offer(b), Assign(holder.name, tree.New()), store_to(lock, it.local)
        case "any":
            lock = monitor(b)

    def region(inside: Part = lambda: some_access(b) + _trap(b)) -> Body:
        return (tree.Synchronized(lock, inside()),)

    def locks() -> Body:
        match b.choose("locks"):
            case "nested" if not isinstance(lock, (Local, tree.Param)):
                return region(lambda: b.among(0, *b.shuffled(list[Part]([region, partial(some_access, b)]))))
            case "in both arms":
                return tree.If(b.condition(), region(), region()), *region()
            case "one" if before:
                return region()
        return b.among(0, region, region)

    return b.among(size, lambda: tuple(before), *[locks] * b.choose("groups of locks"))
