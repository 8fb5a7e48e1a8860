"""Where a program's memory lives in JavaScript, and what everything is called there."""

from typing import Final, Literal, get_args

from harness.language import tree
from harness.language.emit.java_names import Names
from harness.language.tree import Program, Type
from oracles.values import CELLS

#: Other ways to hold the same memory, each of which takes an engine down other paths. By default arrays are typed,
#: objects are instances of one class, and statics are variables.
#:
#: - `plain-arrays`: instances of `Array`, whose elements TurboFan forwards and whose allocations it removes.
#: - `literals`: objects are literals, and cloned by spreading.
#: - `properties`: statics and cells are the properties of one constant object.
#: - `mixed`: the members of a pool differ in shape or in the kind of their elements, so accesses are polymorphic.
Trait = Literal["plain-arrays", "literals", "properties", "mixed"]
TRAITS: Final[tuple[Trait, ...]] = get_args(Trait)
Style = frozenset[Trait]
DEFAULT_STYLE: Final[Style] = frozenset()

TYPED_ARRAYS: Final[dict[Type, str]] = {
    "int[]": "Int32Array", "byte[]": "Int8Array", "short[]": "Int16Array", "char[]": "Uint16Array",
}  # fmt: skip
_NARROWING: Final[dict[Type, str]] = {"byte[]": " << 24 >> 24", "short[]": " << 16 >> 16", "char[]": " & 0xffff"}

# Beyond Java's: keywords, the globals that we use, what node declares in a module, and our own functions.
_RESERVED: Final = """
    arguments await debugger delete eval export function in let typeof undefined var with NaN Infinity
    Array Error TypeError JSON Int8Array Int16Array Int32Array Uint16Array console exports module require
    __dirname __filename statics array index value caught inputs expected round RUNS replaceOnStack
    below copy element fill guarded newArray nonNull nonNegative nonZero within withState
"""
_RESERVED_PROPERTIES: Final = ("__proto__", "constructor", "length", "extra")


class JsNames(Names):
    def __init__(self, program: Program, style: Style) -> None:
        super().__init__(program)
        self.style = style
        self.variables.taken.update(_RESERVED.split(), _RESERVED_PROPERTIES[:1])
        self.fields.taken.update(_RESERVED_PROPERTIES)
        self._holder = "statics." if "properties" in style else ""
        #: Whether an index that fits every array of a pool may yet be out of bounds.
        self.has_short_arrays = any(
            isinstance(node, tree.NewArray) and not (isinstance(node.length, tree.Const) and node.length.value >= CELLS)
            for node in tree.nodes(program)
        )

    def cell(self, location: str, cell: int) -> str:
        return ("" if location in self.arrays else self._holder) + super().cell(location, cell)

    def static(self, field: tree.Field) -> str:
        return self._holder + super().static(field)

    def helper(self, name: str) -> str:
        return self.variables.name(name, "helper")

    def narrowing(self, type: Type) -> str:
        """What follows a value that is stored in such an array. A typed array narrows by itself."""
        return _NARROWING.get(type, "") if "plain-arrays" in self.style else ""
