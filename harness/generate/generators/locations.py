"""Locations: cells, statics, fields and elements, and the indexes that pick them.

An optimizer goes wrong where two locations are one at run time and it cannot tell, or where it can tell and acts on
that. So a program has few alias classes, and its bases and indexes come from sources that the inputs make equal or not.
"""

from typing import Final, assert_never

from harness.generate.builder import INT, LOCATIONS, NUMBERS, REFERENCES, Builder, Lvalue, Menu
from harness.generate.generators.values import offset
from harness.language import tree
from harness.language.features import masked
from harness.language.tree import Binary, Compare, Const, Expression, Field, Local, Param, Statement, Type
from oracles.graph import FINAL
from oracles.values import CELLS

INDEXES: Final = Menu[[], Expression]("index", "constant_index")
# `e` and the last letters are left to the cells that nothing reads.
_CELL_NAMES: Final = "abcdfghijklmnopq"


def store_to(location: Lvalue, value: Expression, state: tuple[Expression, ...] | None = None) -> Statement:
    match location:
        case tree.Read():
            return tree.Write(location.location, location.address, value, state)
        case tree.LoadField():
            return tree.StoreField(location.object, location.field, value)
        case tree.LoadElement():
            return tree.StoreElement(location.array, location.index, value)
    assert_never(location)


def some_location(b: Builder, type: Type) -> Lvalue:
    """One that is in play, or that may overlap one, or else a new one."""

    def make() -> Lvalue:
        classes = b.alias_classes[type]
        if classes and (len(classes) >= b.fixed("alias classes") or b.chance("reuse alias class")):
            return alias(b, b.one_of(classes))
        return new_location(b, type)

    return b.reused("location", type, make)


def new_location(b: Builder, type: Type) -> Lvalue:
    """The first of a new alias class."""
    b.alias_classes[type].append(location := LOCATIONS(b, type))
    return location


def alias(b: Builder, location: Lvalue) -> Lvalue:
    """A location of the same alias class. It takes nothing from the other that may be out of scope."""
    match location:
        case tree.Read():
            return tree.Read(location.location, address(b))
        case tree.LoadField():
            return tree.LoadField(location.object and _base(b, tree.type_of(location.object)), location.field)
        case tree.LoadElement():
            return element_of(b, _base(b, tree.type_of(location.array)))
    assert_never(location)


def read(b: Builder, location: Lvalue) -> Expression:
    """A load of the location, or at times of the cell that nothing kills."""
    if not isinstance(location, tree.Read):
        return location
    name = FINAL if b.chance("final read") else location.location
    # It always holds, and ties the read to its branch.
    guard = Compare("less", b.leaves(1)[0], Const(2**31 - 1)) if b.chance("guard") else None
    return tree.Read(name, location.address, guard)


def _base(b: Builder, type: Type) -> Expression:
    with b.operands():
        return b.reference(type)


def _field(b: Builder, prefix: str, type: Type) -> Field:
    return Field(b.name(prefix), type, "volatile" in b.features and b.chance("volatile field"))


@LOCATIONS.add()
def cell_or_static(b: Builder, type: Type) -> Lvalue | None:
    return cell(b, type) or static(b, type)


@LOCATIONS.add()
def cell(b: Builder, type: Type) -> Lvalue | None:
    if type != INT:
        return None
    name = next((name for name in _CELL_NAMES if name not in b.names), None) or b.name("a")
    b.names.add(name)
    return tree.Read(name, address(b))


@LOCATIONS.add()
def static(b: Builder, type: Type) -> Lvalue | None:
    return tree.LoadField(None, _field(b, "s", type)) if "object" in b.reference_types else None


@LOCATIONS.add()
def field(b: Builder, type: Type) -> Lvalue | None:
    return tree.LoadField(_base(b, "object"), _field(b, "f", type)) if "object" in b.reference_types else None


@LOCATIONS.add()
def element(b: Builder, type: Type) -> Lvalue | None:
    used = [tree.type_of(each.array) for each in b.alias_classes[type] if isinstance(each, tree.LoadElement)]
    arrays = [array for array in b.array_types if type == INT and array not in used]
    return element_of(b, _base(b, b.one_of(arrays))) if arrays else None


@NUMBERS.add()
def loaded(b: Builder, type: Type) -> Expression | None:
    return read(b, some_location(b, type)) if b.may_nest else None


@REFERENCES.add("objects")
def link(b: Builder, type: Type) -> Expression | None:
    return some_location(b, type) if b.may_nest and b.may_alias(type) else None


def address(b: Builder) -> Expression:
    return index(b) if b.chance("computed address") else Const(0)


def index(b: Builder) -> Expression:
    """An int that may be out of any array's bounds."""
    return b.reused("index", None, lambda: INDEXES(b))


def element_of(b: Builder, array: Expression, at: Expression | None = None) -> tree.LoadElement:
    """The index is masked, unless the program may have checks that fail."""
    at = at or (index(b) if "arrays" in b.features else constant_index(b))
    if isinstance(at, Const) and 0 <= at.value < CELLS:
        return tree.LoadElement(array, at)
    if "checks" in b.features:
        fits = _fits(b, at)
        if b.chance("unmasked index that fits") if fits else b.tries and b.chance("unmasked index that may not fit"):
            return tree.LoadElement(array, at)
    mask = b.choose("mask")
    if mask != "length":
        return tree.LoadElement(array, Binary("and", at, Const(mask)))
    is_steady = isinstance(array, (Local, Param, tree.Shared))
    return tree.LoadElement(array, masked(array, at) if is_steady else Binary("and", at, Const(CELLS - 1)))


def _fits(b: Builder, at: Expression) -> bool:
    """Whether the index is within the pool's arrays on most inputs."""
    by = 0
    match at:
        case Binary("add" | "sub" as op, left, Const(value)):
            at, by = left, value if op == "add" else -value
    for counter in b.counters:
        if counter.local == at:
            return counter.low + by >= 0 and counter.high + by < b.array_length
    return at in b.parameters[INT] and by >= 0


@INDEXES.add()
def constant_index(b: Builder) -> Expression:
    return Const(b.choose("constant index"))


@INDEXES.add()
def parameter_index(b: Builder) -> Expression:
    return offset(b.input(), abs(b.choose("index offset")))


@INDEXES.add("counted")
def counter_index(b: Builder) -> Expression | None:
    if not b.counters:
        return None
    counter = b.counters[-1] if b.chance("innermost counter") else b.one_of(b.counters)
    at = offset(counter.local, b.choose("index offset"))
    return Binary("add", at, b.input()) if b.chance("invariant offset") else at


@INDEXES.add()
def local_index(b: Builder) -> Expression | None:
    return b.one_of(b.live[INT]) if b.live[INT] else None


@INDEXES.add()
def loaded_index(b: Builder) -> Expression:
    """It keeps the access below a read or a call, which kills nothing."""
    return tree.Call(()) if b.chance("index from a call") else tree.Read(FINAL)
