"""The one table of operations: each one's signature, checks, effect, meaning, and source in each language.

The syntax, the evaluator, the graphs, the generator and the writers all follow from a row. The rows come in families,
each of which is made for every type that it suits.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Final, Literal

from msgspec import Struct

from oracles import arithmetic
from oracles.js_numbers import is_big, js_converted, js_name, js_normalized, js_store
from oracles.preconditions import Bytes, Index, NonNegative, NonNull, NonZero, Precondition, Range
from oracles.types import (
    ELEMENTS,
    INT,
    NUMBER_TYPES,
    STRING,
    TYPES,
    Feature,
    Type,
    TypeRow,
    Value,
    is_int,
    is_number,
)
from oracles.values import Thrown


class Operation(Struct, frozen=True, eq=False):
    #: As a program writes it, in `name(operands)`. Rows of one name differ in their first parameter.
    name: str
    parameters: tuple[Type, ...]
    result: Type | None
    #: Those that it needs, with the features of its types.
    features: frozenset[Feature]
    #: A pure function, which gets an array as a list and null as None. If the operation writes, it gives the index of
    #: the first element to store, and the elements.
    run: Callable[..., Value]
    #: By language, with `{0}` for the first operand. The last line gives the result. JavaScript gets the checks
    #: written ahead of it, and Java must make them itself. In a language without source the operation is unsupported.
    source: Mapping[str, str]
    #: The infix operator that stands for it, if any.
    sign: str = ""
    checks: tuple[Precondition, ...] = ()
    #: What it does with the elements of its arrays. One that `allocates` may read them too.
    effect: Literal["pure", "reads", "allocates", "writes"] = "pure"
    #: For a view, the type that it reads or writes at the byte offset in operand 1. Other rows use every element.
    access: str | None = None

    @property
    def key(self) -> str:
        return f"{self.parameters[0]}.{self.name}"

    def apply(self, *operands: Value) -> Value:
        """Makes the checks, and runs it. Raises `Thrown`."""
        for check in self.checks:
            if not check.holds(operands):
                raise Thrown(check.code)
        return self.run(*operands)


def _row(
    name: str,
    parameters: Sequence[Type],
    result: Type | None,
    feature: Feature | None,
    run: Callable[..., Value],
    *,
    java: str,
    js: str,
    **rest: Any,
) -> Operation:
    features = {feature, *(TYPES[type].feature for type in (*parameters, result or INT))}
    needed = frozenset(each for each in features if each)
    return Operation(name, tuple(parameters), result, needed, run, {"java": java, "js": js}, **rest)


def _normalizing(row: TypeRow, run: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    normalize = row.normalize
    return lambda x, y: normalize(run(x, y))


def _operators(row: TypeRow) -> Iterator[Operation]:
    type, is_float, width = row.name, row.kind == "float", 8 * row.size

    def infix(name: str, sign: str, run: Any, feature: Feature | None, js: str = "", **rest: Any) -> Operation:
        plain = f"{{0}} {sign} {{1}}"
        parameters = type, INT if sign in ("<<", ">>", ">>>") else type
        # A wide type brings all its operators with it.
        feature = row.feature or feature
        js = js or js_normalized(row, plain)
        return _row(name, parameters, type, feature, _normalizing(row, run), java=plain, js=js, sign=sign, **rest)

    yield infix("add", "+", operator.add, None)
    yield infix("sub", "-", operator.sub, None)
    # The product of two ints does not fit a double.
    yield infix("mul", "*", operator.mul, None, "" if is_float or is_big(row) else "Math.imul({0}, {1})")
    if is_float:
        yield infix("div", "/", arithmetic.float_quotient, None)
        yield infix("rem", "%", arithmetic.float_remainder, None)
        return
    yield infix("div", "/", arithmetic.quotient, "counted", checks=(NonZero(1),))
    yield infix("rem", "%", arithmetic.remainder, "counted", checks=(NonZero(1),))
    yield infix("xor", "^", operator.xor, None, "{0} ^ {1}")
    yield infix("and", "&", operator.and_, "counted", "{0} & {1}")
    yield infix("or", "|", operator.or_, "counted", "{0} | {1}")
    left, right, unsigned = "{0} << {1}", "{0} >> {1}", ""
    if is_big(row):
        by = f"BigInt({{1}} & {width - 1})"
        left, right = js_normalized(row, f"{{0}} << {by}"), f"{{0}} >> {by}"
        unsigned = js_normalized(row, f"BigInt.asUintN({width}, {{0}}) >> {by}")
    yield infix("shl", "<<", lambda x, y: x << y % width, "counted", left)
    yield infix("shr", ">>", lambda x, y: x >> y % width, "counted", right)
    yield infix("ushr", ">>>", lambda x, y: x % 2**width >> y % width, "counted", unsigned)


def _conversion(source: TypeRow, target: TypeRow) -> Operation:
    run, java = arithmetic.conversion(source, target), f"({target.name}) {{0}}"
    js = js_converted(source, target, "{0}")
    return _row(f"to_{target.name}", [source.name], target.promoted, "wide", run, java=java, js=js)


def _mathematics(row: TypeRow) -> Iterator[Operation]:
    type, normalize, big = row.name, row.normalize, is_big(row)
    for name, run, sign in (("min", arithmetic.minimum, "<"), ("max", arithmetic.maximum, ">")):
        call = f"Math.{name}({{0}}, {{1}})"
        js = f"{{0}} {sign} {{1}} ? {{0}} : {{1}}" if big else call
        yield _row(name, [type, type], type, "intrinsics", run, java=call, js=js)
    js = js_normalized(row, "{0} < 0n ? -{0} : {0}" if big else "Math.abs({0})")
    yield _row("abs", [type], type, "intrinsics", lambda x: normalize(abs(x)), java="Math.abs({0})", js=js)
    if row.kind == "float":
        java, js = f"({type}) Math.sqrt({{0}})", js_normalized(row, "Math.sqrt({0})")
        yield _row("sqrt", [type], type, "intrinsics", lambda x: normalize(arithmetic.square_root(x)), java=java, js=js)
        yield _row("neg", [type], type, None, operator.neg, java="-{0}", js="-{0}")
        integer = next(each for each in ELEMENTS.values() if each.kind == "integer" and each.size == row.size)
        java = f"{type.title()}.{type}To{integer.name.title()}Bits({{0}})"
        js = f"{js_store(row, 'SCRATCH', '0', '{0}')};\nSCRATCH.get{js_name(integer)}(0, true)"
        yield _row("bits", [type], integer.name, None, lambda x: arithmetic.bits(row, x), java=java, js=js)


def _views(array: Type, element: TypeRow, access: TypeRow) -> Iterator[Operation]:
    """Java reaches a `byte[]` through a `VarHandle`, and any other array through `Unsafe`."""
    size, width, type = element.size, access.size, access.name

    def covered(elements: list[int], offset: int) -> tuple[int, bytearray]:
        first, last = offset // size, (offset + width - 1) // size
        return first, bytearray(arithmetic.to_bytes(element, elements[first : last + 1]))

    def get(elements: list[int], offset: int) -> Value:
        return arithmetic.from_bytes(access, bytes(covered(elements, offset)[1][offset % size :][:width]))[0]

    def put(elements: list[int], offset: int, value: Value) -> tuple[int, list[int]]:
        first, data = covered(elements, offset)
        data[offset % size : offset % size + width] = arithmetic.to_bytes(access, [access.normalize(value)])
        return first, arithmetic.from_bytes(element, bytes(data))

    stored = f"{{2}} == {{2}} ? {{2}} : {type.title()}.NaN" if access.kind == "float" else f"({type}) {{2}}"
    if size > 1:
        # A JIT knows `checkIndex` as a range check. It may keep any other check as a call.
        offset = f"java.util.Objects.checkIndex({{1}}, {{0}}.length * {size} - {width - 1})"
        address = f"{{0}}, UNSAFE_BASE_{element.name.upper()} + {offset}"
        load, store = f"UNSAFE.get{type.title()}({address})", f"UNSAFE.put{type.title()}({address}, {stored})"
    elif width > 1:
        handle = f"VIEW_{type.upper()}"
        load, store = f"({type}) {handle}.get({{0}}, {{1}})", f"{handle}.set({{0}}, {{1}}, {stored})"
    else:
        load, store = "{0}[{1}]", f"{{0}}[{{1}}] = {stored}"
    view = "new DataView({0}.buffer)"
    both = {"access": type, "checks": (NonNull(0), Bytes(0, 1, width, size))}
    js = f"{view}.get{js_name(access)}({{1}}, true)"
    yield _row(f"get_{type}", [array, INT], access.promoted, "views", get, java=load, js=js, effect="reads", **both)
    js, parameters = js_store(access, view, "{1}", "{2}"), [array, INT, access.promoted]
    yield _row(f"put_{type}", parameters, None, "views", put, java=store, js=js, effect="writes", **both)


def _hash(start: int, values: Sequence[int]) -> int:
    return reduce(lambda sum, value: TYPES[INT].normalize(31 * sum + value), values, start)


def _whole_arrays(array: Type, element: TypeRow) -> Iterator[Operation]:
    def copy_of(elements: list[Value], length: int) -> list[Value]:
        return elements[:length] + [element.normalize(0)] * (length - len(elements))

    # Whether null or the length is checked first depends on the JDK.
    java = "java.util.Objects.requireNonNull({0});\njava.util.Arrays.copyOf({0}, {1})"
    zero = "null" if element.kind == "object" else "0n" if is_big(element) else "0"
    js = f"{{0}}.constructor.from(Array({{1}}), (_, i) => i < {{0}}.length ? {{0}}[i] : {zero})"
    rest = {"checks": (NonNull(0), NonNegative(1)), "effect": "allocates"}
    yield _row("copy_of", [array, INT], array, "intrinsics", copy_of, java=java, js=js, **rest)
    if element.kind != "integer":
        return

    def hash(elements: list[int] | None) -> int:
        return 0 if elements is None else _hash(1, [x ^ x >> 32 for x in elements] if is_big(element) else elements)

    word = "Number(BigInt.asIntN(32, x ^ x >> 32n))" if is_big(element) else "x"
    js = f"{{0}} === null ? 0 : {{0}}.reduce((sum, x) => (31 * sum + {word}) | 0, 1)"
    yield _row("hash", [array], INT, "intrinsics", hash, java="java.util.Arrays.hashCode({0})", js=js, effect="reads")
    java = "java.util.Arrays.equals({0}, {1}) ? 1 : 0"
    is_same = "{0}.length === {1}.length && {0}.every((x, i) => x === {1}[i])"
    js = f"{{0}} === {{1}} || {{0}} !== null && {{1}} !== null && {is_same} ? 1 : 0"
    yield _row("equals", [array, array], INT, "intrinsics", lambda x, y: int(x == y), java=java, js=js, effect="reads")


def _strings() -> Iterator[Operation]:
    """A character is a UTF-16 code unit, and a byte is one of Latin-1."""

    def row(name: str, parameters: list[Type], result: Type, run: Any, java: str, js: str, **rest: Any) -> Operation:
        return _row(name, parameters, result, "intrinsics", run, java=java, js=js, **rest)

    for array, mask, high_byte in (("byte[]", 0xFF, " 0,"), ("char[]", 0xFFFF, "")):
        yield row(
            "string", [array, INT, INT], STRING,
            lambda units, start, stop, mask=mask: "".join([chr(unit & mask) for unit in units[start:stop]]),
            f"new String({{0}},{high_byte} {{1}}, {{2}} - {{1}})",
            f'Array.from({{0}}.slice({{1}}, {{2}}), (x) => String.fromCharCode(x & {mask})).join("")',
            checks=(NonNull(0), Range(0, 1, 2)), effect="reads",
        )  # fmt: skip
    yield row("length", [STRING], INT, len, "{0}.length()", "{0}.length")
    yield row(
        "char_at", [STRING, INT], INT, lambda text, index: ord(text[index]),
        "{0}.charAt({1})", "{0}.charCodeAt({1})", checks=(Index(0, 1),),
    )  # fmt: skip
    yield row(
        "substring", [STRING, INT, INT], STRING, lambda text, start, stop: text[start:stop],
        "{0}.substring({1}, {2})", "{0}.substring({1}, {2})", checks=(Range(0, 1, 2),),
    )  # fmt: skip
    yield row(
        "index_of", [STRING, INT], INT, lambda text, unit: text.find(chr(unit & 0xFFFF)),
        "{0}.indexOf((char) {1})", "{0}.indexOf(String.fromCharCode({1}))",
    )  # fmt: skip
    yield row(
        "hash", [STRING], INT, lambda text: _hash(0, [*map(ord, text)]),
        "{0}.hashCode()", '{0}.split("").reduce((sum, x) => (31 * sum + x.charCodeAt(0)) | 0, 0)',
    )  # fmt: skip
    yield row(
        "equals", [STRING, STRING], INT, lambda x, y: int(x == y), "{0}.equals({1}) ? 1 : 0", "{0} === {1} ? 1 : 0"
    )
    yield row(
        "chars", [STRING], "char[]", lambda text: [*map(ord, text)],
        "{0}.toCharArray()", 'Uint16Array.from({0}.split(""), (x) => x.charCodeAt(0))', effect="allocates",
    )  # fmt: skip


def _rows() -> Iterator[Operation]:
    stored = [row for row in ELEMENTS.values() if row.size]
    for row in map(TYPES.__getitem__, NUMBER_TYPES):
        yield from _operators(row)
        yield from _mathematics(row)
        # As in the JVM, only an int is narrowed.
        targets = [each for each in stored if each is not row and (is_int(row.name) or is_number(each.name))]
        yield from (_conversion(row, target) for target in targets)
    for array, element in ELEMENTS.items():
        yield from _whole_arrays(array, element)
        # In an array of floats a view would show the bits of a NaN, which differ from machine to machine.
        for access in stored if element.kind == "integer" else ():
            yield from _views(array, element, access)
    yield from _strings()


OPERATIONS: Final = {row.key: row for row in _rows()}
#: The rows of the operators of ints, by the name that `Binary` and a graph's op have.
INT_OPERATORS: Final = {row.name: row for row in OPERATIONS.values() if row.sign and is_int(row.parameters[0])}
#: What those and the comparisons compute.
ARITHMETIC: Final[dict[str, Callable[[Value, Value], Value]]] = {
    **{name: row.apply if row.checks else row.run for name, row in INT_OPERATORS.items()},
    "less": operator.lt,
    "equal": operator.eq,
}


def operation(type: Type, name: str) -> Operation:
    return OPERATIONS[f"{type}.{name}"]
