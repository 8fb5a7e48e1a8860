"""Where a program's memory lives in another language, and what everything is called there.

A compiler gives each field a location of its own, but all `int[]` share one. So a location becomes static fields,
one for each cell that is named, unless a computed address or a guard needs an array.
"""

from collections.abc import Collection, Iterable

from harness.language import mentions, tree
from harness.language.digest import visible_cells
from harness.language.tree import Program, ReferenceType, Type
from oracles.heap import POOL


def pool_member(type: ReferenceType, member: int) -> str:
    return f"{type.removesuffix('[]').upper()}S_{member}"


def default_value(type: Type) -> str:
    return "0" if type == "int" else pool_member(type, 0)


class Namespace:
    """Each thing keeps the program's name for it, with underscores added while that is taken."""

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


class Names:
    def __init__(self, program: Program, reserved: Collection[str]) -> None:
        self.heap = mentions.layout(program)
        self.parameters = mentions.signature(program)
        pools = [pool_member(type, member) for type in self.heap.types for member in range(POOL)]
        self.variables = Namespace([*reserved, *pools, *(f"p{parameter.index}" for parameter in self.parameters)])
        self.fields = Namespace([*reserved, *pools])
        self.cells = visible_cells(program)
        #: The locations that are arrays.
        self.arrays = {location for location, cells in self.cells.items() if isinstance(cells, range)}

    def array(self, location: str) -> str:
        return self.variables.name(location, "location")

    def cell(self, location: str, cell: int) -> str:
        if location in self.arrays:
            return f"{self.array(location)}[{cell}]"
        return self.variables.name(f"{location}{cell or ''}", (location, cell))

    def static(self, field: tree.Field) -> str:
        return self.variables.name(field.name, "static")

    def helper(self, name: str) -> str:
        """A JVM's options can then name all the code under test as `run*`."""
        return f"run_{name}"

    def local(self, name: str) -> str:
        return self.variables.name(name, "local")

    def temporary(self, name: str) -> str:
        return self.variables.name(name, "ours")
