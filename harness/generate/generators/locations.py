"""Locations: cells, statics, fields, elements and views.

An optimizer goes wrong where two locations are one at run time and it cannot tell, or where it can tell and acts on
that. So a program has few alias classes, and its bases and indexes come from sources that the inputs make equal or not.
"""

from typing import Final, TypeVar

from harness.generate.builder import CONDITIONS, LOCATIONS, NUMBERS, REFERENCES, Builder
from harness.generate.generators.classes import hierarchy, instance
from harness.generate.generators.indexes import INDEXES, address, element_at
from harness.generate.generators.operations import first_byte, some_operation, views_of
from harness.generate.generators.values import compared
from harness.generate.terms import Lvalue, array_of
from harness.language import tree
from harness.language.tree import Compare, Const, Expression, Type
from oracles.graph import FINAL
from oracles.types import INT, OBJECT, element_of, is_int

L = TypeVar("L", bound=Lvalue)
# `e` and the last letters are left to the cells that nothing reads.
_CELL_NAMES: Final = "abcdfghijklmnopqrst"


def some_location(b: Builder, type: Type) -> Lvalue:
    """One that is in play, or that may overlap one, or else a new one."""
    return b.reused("location", type, lambda: _alias_or_new_location(b, type))


def _alias_or_new_location(b: Builder, type: Type) -> Lvalue:
    classes = b.alias_classes[type]
    if classes and (len(classes) >= b.fixed("alias classes") or b.chance("reuse alias class")):
        return alias(b, b.one_of(classes))
    return new_location(b, type)


def new_location(b: Builder, type: Type) -> Lvalue:
    """The first of a new alias class."""
    b.alias_classes[type].append(location := LOCATIONS(b, type))
    return location


def invariant_location(b: Builder, type: Type = INT) -> Lvalue:
    """One whose address no counter moves. What it holds is invariant too, unless the loop stores to an alias."""
    with b.under("invariants"), b.operands():
        return _alias_or_new_location(b, type)


def in_play(b: Builder, location: L) -> L:
    """Offers a location that was not drawn here to the statements that follow, and its aliases too."""
    type = tree.type_of(location)
    b.in_play["location", type].append(location)
    b.alias_classes[type].append(location)
    return location


def alias(b: Builder, location: Lvalue) -> Lvalue:
    """A location of the same alias class and type. It takes nothing from the other that may be out of scope."""
    if isinstance(location, tree.Read):
        return tree.Read(location.location, address(b))
    if isinstance(location, tree.LoadField):
        if location.object is None:
            return location
        owner = b.classes and hierarchy(b).owners.get(location.field.name)
        return tree.LoadField(instance(b, owner) if owner else b.base(OBJECT), location.field)
    array, at = tree.operands(location)
    base, type = b.base(tree.type_of(array)), tree.type_of(location)
    is_near = isinstance(at, Const) and b.chance("alias is near")
    if isinstance(location, tree.LoadElement) and not ("views" in b.features and b.chance("alias is a view")):
        return element_at(b, base, at if is_near and isinstance(at, Const) else None)
    made = _view(b, base, type, first_byte(location) if is_near else None)
    return made or (element_at(b, base) if isinstance(location, tree.LoadElement) else location)


def read(b: Builder, location: Lvalue) -> Expression:
    """A load of the location, or at times of the cell that nothing kills."""
    if not isinstance(location, tree.Read):
        return location
    name = FINAL if b.chance("final read") else location.location
    # It always holds, and ties the read to its branch.
    guard = Compare("less", b.leaves(1)[0], Const(2**31 - 1)) if b.chance("guard") else None
    return tree.Read(name, location.address, guard)


def _view(b: Builder, array: Expression, type: Type, near: int | None = None) -> tree.Op | None:
    views = [row for row in views_of(b, tree.type_of(array)) if row.result == type]
    made = some_operation(b, views, [array], near)
    return made if isinstance(made, tree.Op) else None


def _unused_arrays(b: Builder) -> list[Type]:
    used = [array_of(each) for locations in b.alias_classes.values() for each in locations]
    taken = {tree.type_of(array) for array in used if array}
    return [array for array in b.types.arrays if array not in taken]


@LOCATIONS.add()
def any_location(b: Builder, type: Type) -> Lvalue:
    """There is one for each of the builder's types of memory, though an element may overlap others."""
    arrays = [array for array in b.types.arrays if element_of(array) == type]
    return cell(b, type) or static(b, type) or element_at(b, b.base(b.one_of(arrays)))


@LOCATIONS.add()
def cell(b: Builder, type: Type) -> Lvalue | None:
    if not is_int(type):
        return None
    name = next((name for name in _CELL_NAMES if name not in b.names), None) or b.name("a")
    b.names.add(name)
    return tree.Read(name, address(b))


@LOCATIONS.add()
def static(b: Builder, type: Type) -> Lvalue | None:
    return tree.LoadField(None, b.new_field(type, "s")) if type in b.types.of_fields else None


@LOCATIONS.add()
def field(b: Builder, type: Type) -> Lvalue | None:
    return tree.LoadField(b.base(OBJECT), b.new_field(type)) if type in b.types.of_fields else None


@LOCATIONS.add()
def element(b: Builder, type: Type) -> Lvalue | None:
    arrays = [array for array in _unused_arrays(b) if element_of(array) == type] if b.types.arrays else []
    return element_at(b, b.base(b.one_of(arrays))) if arrays else None


@LOCATIONS.add("views")
def view(b: Builder, type: Type) -> Lvalue | None:
    arrays = b.types.arrays if b.chance("view of an array in use") else _unused_arrays(b)
    return _view(b, b.base(b.one_of(arrays)), type) if arrays else None


@NUMBERS.add()
@REFERENCES.add()
def loaded(b: Builder, type: Type) -> Expression | None:
    if type not in b.types.in_memory or not b.may_nest:
        return None
    return read(b, some_location(b, type))


@INDEXES.add()
def indirect_index(b: Builder) -> Expression | None:
    """The check of the access then depends on another access, and on its checks."""
    return invariant_location(b) if b.may_nest else None


@CONDITIONS.add("counted")
def load_test(b: Builder) -> Compare:
    return compared(b, tree.Binary("and", invariant_location(b), Const(1)), b.input())
