"""Where a program's memory lives in JavaScript, and what everything is called there."""

from typing import Final, Literal, get_args

from harness.language import tree
from harness.language.emit.names import Names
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

_KEYWORDS: Final = """
    arguments await break case catch class const continue debugger default delete do else enum eval export extends
    false finally for function if implements import in instanceof interface let new null package private protected
    public return static super switch this throw true try typeof var void while with yield
"""
# The globals that we use, what node declares in a module, and the properties that an object has anyway.
_BUILT_IN: Final = """
    Array Date Error Infinity Int8Array Int16Array Int32Array Math NaN TypeError Uint16Array console undefined
    __dirname __filename exports module require __proto__ constructor
"""
_OURS: Final = """
    Obj RUNS array calls caught cell clone extra index limit outcome replaceOnStack statics thrown trace value
    run digest check state reset fold foldMemory foldReference
    below codeOf copy element fill guarded newArray nonNegative nonNull nonZero withState within
"""
_RESERVED: Final = frozenset(f"{_KEYWORDS} {_BUILT_IN} {_OURS}".split())


class JsNames(Names):
    def __init__(self, program: Program, style: Style) -> None:
        super().__init__(program, _RESERVED)
        self.style = style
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
