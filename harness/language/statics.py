"""Where a program's memory lives once it is instrumented, and what everything is called there.

A compiler gives each field a location of its own, but all `int[]` share one. So a location becomes statics, one for
each cell that is named, unless a computed address or a guard needs an array.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from harness.language import mentions, tree
from harness.language.digest import visible_cells
from harness.language.tree import Binary, Const, Expression, Field, LoadElement, LoadField, Local, Program, Type
from oracles import heap
from oracles.heap import POOL
from oracles.types import INT, Value, is_reference
from oracles.values import CELLS

#: A load that can be turned into a store.
LValue = LoadField | LoadElement


def store(target: LValue, value: Expression) -> tree.Statement:
    if isinstance(target, LoadField):
        return tree.StoreField(target.object, target.field, value)
    return tree.StoreElement(target.array, target.index, value)


def identifier(type: Type) -> str:
    """`ints` for `int[]`."""
    return type.replace("[]", "s")


class Namespace:
    """Each thing gets the name that it asks for, with underscores added while that is taken."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._names: dict[object, str] = {}
        self._taken = set(taken)

    def name(self, wanted: str, thing: object = None) -> str:
        key = wanted, thing
        if key not in self._names:
            while wanted in self._taken:
                wanted += "_"
            self._taken.add(wanted)
            self._names[key] = wanted
        return self._names[key]


class Statics:
    def __init__(self, program: Program, names: Namespace) -> None:
        self.names = names
        self.layout, self.cells = mentions.layout(program), visible_cells(program)
        #: The locations that are arrays.
        self.arrays = [location for location, cells in self.cells.items() if isinstance(cells, range)]

    def local(self, name: str, type: Type = INT) -> Local:
        """One of the runtime's, or a temporary."""
        return Local(self.names.name(name), type)

    def static(self, field: Field, thing: object = "static") -> LoadField:
        return LoadField(None, replace(field, name=self.names.name(field.name, thing)))

    def array(self, location: str) -> LoadField:
        return self.static(Field(location, f"{INT}[]"), "location")

    def cell(self, location: str, address: Expression) -> LValue:
        if not isinstance(address, Const):
            return LoadElement(self.array(location), Binary("and", address, Const(CELLS - 1)))
        cell = address.value % CELLS
        if location in self.arrays:
            return LoadElement(self.array(location), Const(cell))
        return self.static(Field(f"{location}{cell or ''}"), (location, cell))

    def pooled(self, type: Type, member: int) -> LoadField:
        return self.static(Field(f"{identifier(type)}{member}", type), "pool")

    def pools(self) -> list[LoadField]:
        return [self.pooled(type, member) for type in self.layout.types for member in range(POOL)]

    def value(self, type: Type, value: Value) -> Expression:
        """A value of the heap before a run, as a term."""
        return self.pooled(type, value - heap.default(type)) if is_reference(type) else tree.constant(type, value)

    def default(self, type: Type) -> Expression:
        return self.value(type, heap.default(type))

    def field(self, holder: Expression, field: Field) -> LoadField:
        """With the cast that a field of a class needs."""
        owner = self.layout.classes.owners.get(field.name)
        return LoadField(tree.Cast(holder, owner) if owner else holder, field)

    def completed(self, function: tree.Helper, locals: Iterable[Local]) -> tree.Helper:
        """It begins by assigning each of its locals, and ends in `return`."""
        body = function.body
        unset = [tree.Assign(x.name, self.default(x.type)) for x in locals if x not in function.parameters]
        ending = () if body and isinstance(body[-1], tree.Return) else (tree.Return(self.default(function.type)),)
        return replace(function, body=(*unset, *body, *ending))
