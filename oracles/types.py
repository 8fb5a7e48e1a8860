"""The one table of types. A program or a graph names a type by a string, and whatever depends on the type asks its row.

A row for a number brings its array type, its operations and its source in each language with it.
"""

import math
from collections.abc import Callable
from ctypes import c_float
from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct

#: An `int` for an integer or a reference, a `float`, or a `str`. Each use knows which.
Value = Any
Feature = Literal[
    "objects", "allocation", "arrays", "copy", "volatile", "monitors", "exceptions", "checks", "counted", "helpers",
    "wide", "references", "classes", "views", "intrinsics",
]  # fmt: skip

INT: Final = "int"
LONG: Final = "long"
OBJECT: Final = "object"
STRING: Final = "string"


class TypeRow(Struct, frozen=True):
    name: str
    kind: Literal["integer", "float", "string", "object", "array"]
    #: The feature that brings it, if it is newer than `objects` and `arrays`.
    feature: Feature | None = None
    #: For a number: its size in bytes, its code for `struct`, and how a Python number is brought into its range.
    size: int = 0
    code: str = ""
    normalize: Callable[[Value], Value] = lambda value: value
    #: What ends a constant of this type, as in `5L`.
    suffix: str = ""
    #: Memory starts with ints, and calls add ints to it. Times this they reach the high bytes or the fraction too.
    scale: Value = 1
    #: The values at which operations behave specially.
    edge_values: tuple[Value, ...] = ()
    element: str | None = None

    @property
    def promoted(self) -> str:
        """The type of a value that is loaded from memory of this type."""
        return INT if self.kind == "integer" and self.size < 4 else self.name

    @property
    def is_signed(self) -> bool:
        return self.code.islower()


def _integer(name: str, size: int, code: str, **rest: Any) -> TypeRow:
    mask, bias = 256**size - 1, 256**size // 2 if code.islower() else 0
    edges = (0, 1, -1 if bias else 2, -bias, mask - bias, mask >> size * 4, (mask >> size * 4) + 1)
    return TypeRow(
        name, "integer", size=size, code=code, normalize=lambda x: (x + bias & mask) - bias, edge_values=edges, **rest
    )


def _float(name: str, size: int, code: str, normalize: Callable[[float], float], **rest: Any) -> TypeRow:
    edges = tuple(map(normalize, (0.0, -0.0, 1.0, -1.5, 0.1, 2.0**31, -1e30, 1e-40, math.inf, -math.inf, math.nan)))
    return TypeRow(name, "float", size=size, code=code, normalize=normalize, scale=0.5, edge_values=edges, **rest)


# The order of the rows is that of the pools in the digest, so a new one comes last.
_ELEMENTS: Final = (
    _integer(INT, 4, "i"),
    _integer("byte", 1, "b"),
    _integer("short", 2, "h"),
    _integer("char", 2, "H"),
    _integer(LONG, 8, "q", feature="wide", suffix="L", scale=2**32 + 1),
    _float("float", 4, "f", lambda value: c_float(value).value, feature="wide", suffix="F"),
    _float("double", 8, "d", float, feature="wide", suffix="D"),
)
TYPES: Final = {
    row.name: row
    for row in (
        TypeRow(OBJECT, "object"),
        TypeRow(STRING, "string", "intrinsics", edge_values=("", "a", "memory")),
        *_ELEMENTS,
        *(TypeRow(f"{each.name}[]", "array", each.feature, element=each.name) for each in _ELEMENTS),
        TypeRow(f"{OBJECT}[]", "array", "references", element=OBJECT),
    )
}

#: The numbers that a local, a field or a term can have. The narrow ones are only elements.
NUMBER_TYPES: Final = tuple([row.name for row in _ELEMENTS if row.promoted == row.name])
ARRAY_TYPES: Final = tuple([name for name, row in TYPES.items() if row.kind == "array"])
REFERENCE_TYPES: Final = (OBJECT, *ARRAY_TYPES)
VALUE_TYPES: Final = (*NUMBER_TYPES, *REFERENCE_TYPES, STRING)

Type = Annotated[str, Meta(pattern="^(" + "|".join(VALUE_TYPES).replace("[]", r"\[\]") + ")$")]
#: For each type of array, the row of its elements.
ELEMENTS: Final = {name: TYPES[row.element] for name, row in TYPES.items() if row.element}

is_int: Final = INT.__eq__
is_number: Final = frozenset(NUMBER_TYPES).__contains__
is_array: Final = frozenset(ARRAY_TYPES).__contains__
is_reference: Final = frozenset(REFERENCE_TYPES).__contains__


def element_of(array: Type) -> Type:
    """The type of a value that is loaded from such an array."""
    return ELEMENTS[array].promoted


def scaled(row: TypeRow, number: int) -> Value:
    """What stands for an int in memory of this type."""
    return row.normalize(row.normalize(number) * row.scale)


def observable(value: Value) -> int | str:
    """A form that is equal just for equal values. All NaNs are one value, and -0.0 is not 0.0."""
    return value if isinstance(value, int) else repr(value)


def to_text(type: Type, value: Value) -> str:
    """The one text of a constant. A float has the fewest digits that give it back."""
    row = TYPES[type]
    if row.kind != "float":
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    for digits in range(1, 10):
        short = float(f"{value:.{digits}g}")
        # Java rounds digits once, but Python and JavaScript go by way of a double. They agree unless that is a tie.
        around = [math.nextafter(short, side) for side in (-math.inf, math.inf)]
        if all(row.normalize(each) == value for each in around):
            return repr(short)
    return repr(float(value))


def from_text(type: Type, text: str) -> Value:
    """Raises `ValueError` if the text is no number of that kind."""
    row = TYPES[type]
    return row.normalize(int(text) if row.kind == "integer" else float(text) if row.kind == "float" else text)
