"""How JavaScript holds each type of number, as source text for the table of operations and for its writer."""

from oracles import arithmetic
from oracles.types import TypeRow


def is_big(row: TypeRow) -> bool:
    """Whether JavaScript holds it as a `BigInt`."""
    return row.kind == "integer" and row.size > 4


def js_normalized(row: TypeRow, text: str) -> str:
    """JavaScript that brings a number into the range of this type."""
    spare = 32 - 8 * row.size
    if row.kind == "float":
        return f"Math.fround({text})" if row.size == 4 else text
    if is_big(row):
        return f"BigInt.asIntN({8 * row.size}, {text})"
    return f"({text}) << {spare} {'>>' if row.is_signed else '>>>'} {spare}" if spare else f"({text}) | 0"


def js_name(row: TypeRow) -> str:
    """As in `Int32Array` and `DataView.getInt32`."""
    kind = "Float" if row.kind == "float" else "Int" if row.is_signed else "Uint"
    return f"{'Big' if is_big(row) else ''}{kind}{8 * row.size}"


def js_store(row: TypeRow, view: str, offset: str, value: str) -> str:
    """An engine may store any NaN, so ours is written as bits."""
    store = f"{view}.set{js_name(row)}({offset}, {value}, true)"
    if row.kind != "float":
        return store
    nan = arithmetic.bits(row, float("nan"))
    as_bits = f"setInt32({offset}, {nan}, true)" if row.size == 4 else f"setBigInt64({offset}, {nan}n, true)"
    return f"{value} === {value} ? {store} : {view}.{as_bits}"


def js_converted(source: TypeRow, target: TypeRow, x: str) -> str:
    """As `arithmetic.conversion`."""
    if source.kind == "float" and target.kind == "integer":
        limit, n = 2 ** (8 * target.size - 1), "n" if is_big(target) else ""
        truncated = f"BigInt(Math.trunc({x}))" if is_big(target) else f"{x} | 0"
        return f"{x} !== {x} ? 0{n} : {x} >= {limit} ? {limit - 1}{n} : {x} < -{limit} ? -{limit}{n} : {truncated}"
    if not is_big(source):
        return f"BigInt({x})" if is_big(target) else js_normalized(target, x)
    if target.kind == "integer":
        return f"Number(BigInt.asIntN({8 * target.size}, {x}))"
    if target.size == 4:
        is_inexact = f"({x} > 2n ** 53n || {x} < -(2n ** 53n)) && {x} & 2047n"
        return f"Math.fround(Number({is_inexact} ? {x} & -2048n | 2048n : {x}))"
    return f"Number({x})"
